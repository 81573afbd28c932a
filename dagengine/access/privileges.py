"""What a user who logged in holds: everything as an administrator, and otherwise by ownership or by GRANT."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from dagengine.access.accounts import Accounts
from dagengine.access.safe import is_safe_property, is_safe_setting
from dagengine.warehouse import Database
from formats.table import PUBLIC, Grant, Table
from planner.rights import AccessError, Rights
from planner.settings import KNOWN

Subject = Table | Database


@dataclass(frozen=True, kw_only=True)
class AccountRights(Rights):
    """An administrator's."""

    accounts: Accounts | None

    def in_force(self, grants: Iterable[Grant]) -> list[Grant]:
        return list(filter(None, (grant.since(self._since(grant.principal)) for grant in grants)))

    def may_exist(self, user: str) -> bool:
        return self.accounts is None or user in self.accounts.users()

    def _since(self, user: str) -> float:
        return self.accounts.since(user) if self.accounts else 0


@dataclass(frozen=True, kw_only=True)
class Privileges(AccountRights):
    user: str
    since: float  # as in `User`
    find_database: Callable[[str], Database | None]
    private_settings: frozenset[str]  # those that the server was started with
    view: Table | None = None  # the view being expanded, if it is another user's
    explaining: bool = False  # a plan shows what is behind a view, so it borrows no rights

    def is_owner(self, subject: Subject) -> bool:
        """Whether it names this account as its owner, and not an earlier one of the same name."""
        return subject.owner == self.user and subject.owned_since >= self.since

    def is_grantor(self, grant: Grant) -> bool:
        return grant.grantor == self.user and grant.time >= self.since

    def owns(self, subject: Subject) -> bool:
        """A database's owner owns all that is in it."""
        if isinstance(subject, Database):
            return subject.owner_type == "USER" and self.is_owner(subject)
        database = self.find_database(subject.database)
        return subject.temporary or self.is_owner(subject) or bool(database and self.owns(database))

    def holds(self, privilege: str, subject: Subject, to_grant: bool = False) -> bool:
        grants = self._grants(subject)
        return any(g.privilege == privilege and g.grant_option >= to_grant for g in grants) or self.owns(subject)

    def sees(self, subject: Subject) -> bool:
        return bool(self._grants(subject)) or self.owns(subject)

    def require(self, privilege: str, subject: Subject, to_grant: bool = False) -> None:
        if not self.holds(privilege, subject, to_grant):
            wanted = privilege + " WITH GRANT OPTION" * to_grant
            raise AccessError(f"{self.user} does not have {wanted} on {describe(subject)}. Its owner can GRANT it.")

    def require_owner(self, subject: Subject) -> None:
        if not self.owns(subject):
            raise AccessError(f"{self.user} does not own {describe(subject)}.")

    def check_read(self, table: Table) -> None:
        if self.view is None:
            self.require("SELECT", table)
        elif table.temporary:
            raise AccessError(f"the temporary table {table.name} hides one that {describe(self.view)} reads.")
        elif not (self.holds("SELECT", table) or self._lends(self.view, table)):
            needs = "EXPLAIN needs SELECT on" if self.explaining else "its owner needs SELECT WITH GRANT OPTION on"
            raise AccessError(f"to read {describe(self.view)} like this, {needs} all that it reads.")

    def check_write(self, table: Table, overwrite: bool) -> None:
        self.require("INSERT", table)
        if overwrite:
            self.require("DELETE", table)

    def check_outside(self, action: str) -> None:
        """Not even in an administrator's view, since the reader's settings become a script's environment."""
        raise AccessError(f"only an administrator may {action}.")

    def check_properties(self, names: list[str]) -> None:
        for name in names:
            if not is_safe_property(name):
                self.check_outside(f"give the property '{name}'")

    def sees_variable(self, name: str) -> bool:
        bare = name.removeprefix("hiveconf:")
        return is_safe_setting(name) and (bare in KNOWN or bare not in self.private_settings)

    def inside(self, view: Table) -> Rights:
        return self if self.is_owner(view) and self.view is None else replace(self, view=view)

    def _lends(self, view: Table, table: Table) -> bool:
        """A view passes on only what its owner could grant, and for as long as the owner could."""
        owner = replace(self, user=view.owner, since=self._since(view.owner))
        if self.explaining or not owner.is_owner(view):
            return False
        account = self.accounts and self.accounts.users().get(view.owner)
        return bool(account and account.administrator) or owner.holds("SELECT", table, True)

    def _grants(self, subject: Subject) -> list[Grant]:
        database = self.find_database(subject.database) if isinstance(subject, Table) else None
        inherited = [grant for grant in database.grants if grant.privilege != "CREATE"] if database else []
        starts = {self.user: self.since, PUBLIC: 0}
        own = (grant for grant in (*subject.grants, *inherited) if grant.principal in starts)
        return list(filter(None, (grant.since(starts[grant.principal]) for grant in own)))


def describe(subject: Subject) -> str:
    if isinstance(subject, Database):
        return f"the database {subject.name}"
    return f"the {'view' if subject.view_text else 'table'} {subject.full_name}"
