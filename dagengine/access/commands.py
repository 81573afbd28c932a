"""What each command needs. One that is not named here needs an administrator.

The queries inside commands, like all others, are checked as they are bound: see `Privileges`.
"""

import os
import re
from collections.abc import Iterable

from dagengine.access.privileges import Privileges, Subject, describe
from dagengine.access.safe import is_safe_setting
from dagengine.commands.lookup import find_database, find_table, qualify
from dagengine.session import Session
from formats import filesystem
from formats.table import PUBLIC, Constraint
from planner.hiveql.commands import Command, Explain, alter, analyze, create, drop, grants, msck, partitions, show
from planner.hiveql.commands import describe as describing
from planner.hiveql.commands import session as plain
from planner.hiveql.cursor import TableName
from planner.rights import AccessError

# These list only what the session's warehouse shows, or touch only the session.
_FREE = (
    *(show.ShowDatabases, show.ShowTables, show.ShowFunctions, show.ShowConf, describing.DescribeFunction),
    *(plain.Quit, create.CreateMacro, drop.DropMacro, drop.DropMaterializedView),
)
_OWNER_COMMANDS = (
    *(partitions.DropPartitions, partitions.RenamePartition, partitions.ChangePartitionColumn),
    *(partitions.Touch, partitions.Concatenate),
)
_PLAIN_CHANGES = (
    *(alter.AddColumns, alter.UpdateColumns, alter.SetFileFormat, alter.SetBuckets, alter.SetBucketCount),
    *(alter.NotSorted, alter.UnsetProperties, alter.SetSkew, alter.NotStoredAsDirectories, alter.DropConstraint),
)


class CommandCheck:
    def __init__(self, session: Session, privileges: Privileges) -> None:
        self._session = session
        self._user = privileges

    def check(self, command: Command) -> None:
        if not (type(command) in _FREE or self._reads(command) or self._defines(command) or self._alters(command)):
            self._refuse(command)

    def _reads(self, command: Command) -> bool:
        """Check a command of the kinds known here, and say whether it was one. The next two do the same."""
        match command:
            case Explain(command=inner):
                if inner:
                    self.check(inner)
            case plain.Use(name) | describing.DescribeDatabase(name=name) | show.ShowCreateDatabase(name):
                self._sees_database(name)
            case (
                describing.DescribeTable(table=table)
                | show.ShowColumns(table)
                | show.ShowProperties(table)
                | show.ShowCreateTable(table)
            ):
                self._sees_table(table)
                if isinstance(command, describing.DescribeTable) and (command.column_path or command.partition):
                    self._requires(table, "SELECT")  # statistics and partition names are data
            case show.ShowPartitions(table):
                self._requires(table, "SELECT")
            case show.ShowTableStatus(database, pattern, partition):
                if partition:
                    self._requires(TableName(database, (pattern or "").lower()), "SELECT")
            case grants.ShowGrants(principal, subject):
                if principal not in (self._user.user, PUBLIC):
                    if subject is None:
                        raise AccessError(f"name a table or database that you own, or USER `{self._user.user}`.")
                    self._user.require_owner(self._find(subject))
            case plain.Set(name):
                self._may_set([name])
            case plain.Reset(names, to_default) if names or not to_default:
                self._may_set(names)
            case plain.ShowSettings(name):
                if name is not None and not self._user.sees_variable(name):
                    self._user.check_outside(f"read {name}")
            case _:
                return False
        return True

    def _defines(self, command: Command) -> bool:
        session, user = self._session, self._user
        match command:
            case create.CreateDatabase(name, if_not_exists=True) if name in session.warehouse.databases():
                pass
            case create.CreateTable(location=location):
                if location is not None:
                    user.check_outside("give a LOCATION")
                user.check_properties([*command.properties, *command.storage.properties])
                self._sees_parents(command.constraints)
                if command.like:
                    self._requires(command.like, "SELECT")
                if command.temporary:
                    self._sees_database(command.table.database)
                else:
                    self._may_place(command.table)
            case create.CreateView():
                user.check_properties([*command.properties])
                old = session.warehouse.table(*qualify(command.table, session))
                if not (old and command.replace):
                    user.require("CREATE", find_database(command.table.database, session))
                elif not user.is_owner(old):  # not even the database's owner: it would run with the old owner's rights
                    raise AccessError(f"{user.user} does not own {describe(old)}.")
            case drop.DropTable(name):
                if table := session.warehouse.table(*qualify(name, session)):
                    user.require_owner(table)
            case drop.DropDatabase(name):
                if database := session.warehouse.database(name):
                    user.require_owner(database)
            case drop.Truncate(name):
                self._owns(name)
            case analyze.Analyze(name):
                self._requires(name, "SELECT", "INSERT")
            case grants.ChangeGrants(revoke, privileges, subject, principals):
                found = self._find(subject)
                for privilege in privileges:
                    user.require(privilege, found, to_grant=True)
                taken = [g for g in found.grants if revoke and g.principal in principals and g.privilege in privileges]
                if not all(map(user.is_grantor, taken)):
                    user.require_owner(found)
            case _:
                return False
        return True

    def _alters(self, command: Command) -> bool:
        match command:
            case alter.AlterDatabase(name, owner=None, location=None):
                self._user.require_owner(find_database(name, self._session))
            case alter.RenameTable(target, new_name):
                self._owns(target.table)
                if not find_table(target.table, self._session).temporary:
                    self._may_place(new_name)
            case alter.AlterTable(target, change):
                self._owns(target.table)
                self._may_change(change)
            case partitions.AddPartitions(target, partitions=added):
                if any(location is not None for _, location in added):
                    self._user.check_outside("give a LOCATION")
                self._requires(target.table, "INSERT")
            case partitions.ExchangePartition(target, source):
                self._owns(target.table, source)
            case msck.Msck(name):
                self._owns(name)
            case _ if isinstance(command, _OWNER_COMMANDS):
                self._owns(command.target.table)
            case _:
                return False
        return True

    def _may_change(self, change: alter.Change) -> None:
        match change:
            case alter.SetProperties(properties) | alter.SetSerde(properties=properties):
                self._user.check_properties([*properties])
            case alter.AddConstraint(constraint):
                self._sees_parents([constraint])
            case alter.ChangeColumn(constraints=constraints):
                self._sees_parents(constraints)
            case _ if type(change) not in _PLAIN_CHANGES:
                self._refuse(change)

    def _may_place(self, name: TableName) -> None:
        """A new table reads whatever is in its directory, so that must be no one else's and empty."""
        warehouse = self._session.warehouse
        database = find_database(name.database, self._session)
        self._user.require("CREATE", database)
        if re.fullmatch(r"\w+", name.name) and not warehouse.metastore.table(database.name, name.name):
            directory = os.path.join(database.location, name.name)
            if filesystem.list_names(directory) or warehouse.metastore.tables_touching([directory]):
                self._user.check_outside(f"name a table {name.name} here, since its directory is in use")

    def _may_set(self, names: Iterable[str]) -> None:
        for name in names:
            if not is_safe_setting(name):
                self._user.check_outside(f"change {name}")

    def _find(self, subject: grants.Subject) -> Subject:
        return find_database(subject, self._session) if isinstance(subject, str) else find_table(subject, self._session)

    def _owns(self, *names: TableName) -> None:
        for name in names:
            self._user.require_owner(find_table(name, self._session))

    def _requires(self, name: TableName, *privileges: str) -> None:
        for privilege in privileges:
            self._user.require(privilege, find_table(name, self._session))

    def _sees_table(self, name: TableName) -> None:
        if not self._user.sees(table := find_table(name, self._session)):
            self._user.require("SELECT", table)

    def _sees_database(self, name: str | None) -> None:
        database = find_database(name, self._session)
        if database.name not in self._session.warehouse.databases():
            raise AccessError(f"{self._user.user} has no privilege in {describe(database)}.")

    def _sees_parents(self, constraints: Iterable[Constraint]) -> None:
        for constraint in constraints:
            database, _, name = (constraint.parent_table or "").rpartition(".")
            if self._session.warehouse.table(database or self._session.database, name):
                self._sees_table(TableName(database or None, name))

    def _refuse(self, what: Command | alter.Change) -> None:
        name = " ".join(re.findall("[A-Z][a-z]*", type(what).__name__)).upper()
        self._user.check_outside(f"run this statement ({name}), which may name a path, run code or affect others")
