"""Checks passwords, and slows down anyone who guesses."""

import hmac
import secrets
import threading
import time
from collections import deque

from dagengine.access.accounts import Accounts, User, hash_password, password_matches
from formats.errors import HiveError

FAILURE_SECONDS = 60
MAX_FAILURES = 5  # for one name from one address
MAX_ADDRESS_FAILURES = 100  # for all names from one address


class LoginError(HiveError):
    label = "AuthenticationException"


class Logins:
    """One for a process, shared by its threads. Without accounts, everyone is an administrator."""

    def __init__(self, accounts: Accounts | None) -> None:
        self.accounts = accounts
        self._failures: deque[tuple[float, str, str]] = deque()  # time, address, name
        self._lock = threading.Lock()  # one guess at a time, so that none gets past the count
        # Hashing is slow on purpose, and clients log in often. So a password that was right is remembered by its HMAC.
        self._key = secrets.token_bytes()
        self._accepted: dict[User, bytes] = {}

    def log_in(self, name: str, password: str, address: str) -> User:
        """`address` is the client's host."""
        if self.accounts is None:
            return User(name or "anonymous", administrator=True)
        name = name[:256]
        user = self.accounts.users().get(name)
        proof = hmac.digest(self._key, password.encode(errors="replace"), "sha256")
        with self._lock:
            self._check_failures(name, address)
            if user and hmac.compare_digest(self._accepted.get(user, b""), proof):
                return user
            if user is None:
                hash_password(password)  # a refusal takes as long for every name
            elif password_matches(password, user.password_hash):
                self._accepted[user] = proof
                return user
            self._failures.append((time.monotonic(), address, name))
        raise LoginError("Error validating the login: the user name or password is wrong.")

    def check_current(self, user: User) -> None:
        """A login ends when its account is removed or gets a new password."""
        if self.accounts and self.accounts.users().get(user.name) != user:
            raise LoginError(f"The account of {user.name} has changed. Log in again.")

    def _check_failures(self, name: str, address: str) -> None:
        while self._failures and self._failures[0][0] < time.monotonic() - FAILURE_SECONDS:
            self._failures.popleft()
        names = [tried for _, source, tried in self._failures if source == address]
        if names.count(name) >= MAX_FAILURES or len(names) >= MAX_ADDRESS_FAILURES:
            raise LoginError(f"Too many failed logins. Try again in {FAILURE_SECONDS} seconds.")
