"""Who may log in, and what each user may do. Every interface with a login shares it."""

from dagengine.access.accounts import AccountError, Accounts, User
from dagengine.access.logins import LoginError, Logins
from dagengine.access.network import tls_context
from dagengine.access.session import UserSession
from planner.rights import AccessError

__all__ = ["AccessError", "AccountError", "Accounts", "LoginError", "Logins", "User", "UserSession", "tls_context"]
