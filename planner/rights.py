"""What the planner asks before a statement may use a table, a variable or the machine."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from formats.errors import HiveError
from formats.table import Grant, Table


class AccessError(HiveError):
    label = "HiveAccessControlException"

    def __init__(self, reason: str) -> None:
        super().__init__(f"Permission denied: {reason}")


@dataclass(frozen=True)
class Rights:
    """These allow everything. A subclass raises `AccessError` where it allows less."""

    user: str | None = None  # None is the user who owns the process

    def check_read(self, table: Table) -> None:
        """May the statement read this table or view?"""

    def check_write(self, table: Table, overwrite: bool) -> None:
        """May the statement insert into this table?"""

    def check_outside(self, action: str) -> None:
        """May the statement reach past the warehouse? `action` completes 'only an administrator may ...'."""

    def sees_variable(self, name: str) -> bool:
        """May the user read this setting or variable? The name is as in `${...}`."""
        return True

    def in_force(self, grants: Iterable[Grant]) -> list[Grant]:
        """Leave out what was granted to a name before its present account was added."""
        return list(grants)

    def may_exist(self, user: str) -> bool:
        """Return False if there are accounts, and none has this name."""
        return True

    def inside(self, view: Table) -> Rights:
        """Return the rights with which a view's query runs: these same ones, unless it borrows its owner's."""
        return self


UNRESTRICTED = Rights()
