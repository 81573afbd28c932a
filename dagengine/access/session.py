"""The session of a user who logged in."""

from collections.abc import Mapping
from dataclasses import replace
from threading import Event
from typing import Any

from dagengine.access.accounts import User
from dagengine.access.commands import CommandCheck
from dagengine.access.logins import Logins
from dagengine.access.privileges import AccountRights, Privileges
from dagengine.commands import run_command
from dagengine.runtime.result import Result
from dagengine.session import Session
from dagengine.warehouse import Warehouse
from planner.hiveql.commands import Command
from planner.hiveql.commands.session import Set
from planner.settings import Settings
from planner.tuning import Tuning


class UserSession(Session):
    """Every statement passes `authorize`, and its warehouse lists only what the user may see."""

    def __init__(
        self,
        user: User,
        logins: Logins,
        settings: Mapping[str, str],
        variables: Mapping[str, str],
        tuning: Tuning | None = None,
    ) -> None:
        """`settings` and `variables` are the server's own. Give those that a client asks for to `set`."""
        self.user = user
        self._logins = logins
        self._privileges = Privileges(
            user=user.name,
            since=user.since,
            accounts=logins.accounts,
            find_database=lambda name: self.warehouse.database(name),
            private_settings=frozenset(settings),
        )
        super().__init__(settings, variables, tuning)
        self.rights = AccountRights(user.name, accounts=logins.accounts) if user.administrator else self._privileges
        self.history.interface = "server"

    def authorize(self, command: Command | None, shows_plan: bool = False) -> None:
        self._logins.check_current(self.user)
        if isinstance(self.rights, Privileges):
            self.rights = replace(self.rights, explaining=shows_plan)
            if command:
                with self.warehouse.using_stores():
                    CommandCheck(self, self.rights).check(command)

    def execute_plan(self, *arguments: Any, **named: Any) -> Result:
        """A plan that was not bound from HiveQL has passed none of the binder's checks."""
        self.rights.check_outside("run Pig, or any plan that is not HiveQL")
        return super().execute_plan(*arguments, **named)

    def set(self, name: str, value: str) -> None:
        """Do what `SET name=value` does, for text that did not come as a statement."""
        self.authorize(command := Set(name, value))
        run_command(command, self)

    def _new_warehouse(self) -> Warehouse:
        if self.user.administrator:
            return super()._new_warehouse()
        return _VisibleWarehouse(self.settings, self.cancelled, self._privileges)


class _VisibleWarehouse(Warehouse):
    """SHOW, the metadata calls, completion and the suggestions in errors all start from these two lists."""

    def __init__(self, settings: Settings, cancelled: Event, privileges: Privileges) -> None:
        super().__init__(settings, cancelled)
        self._privileges = privileges

    def databases(self) -> list[str]:
        return [name for name in super().databases() if name == "default" or self._sees_database(name)]

    def table_names(self, database: str) -> list[str]:
        tables = (self.table(database, name) for name in super().table_names(database))
        return [table.name for table in tables if table and self._privileges.sees(table)]

    def _sees_database(self, name: str) -> bool:
        database = self.database(name)
        return bool(database and (self._privileges.sees(database) or self.table_names(name)))
