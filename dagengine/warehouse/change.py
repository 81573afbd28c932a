"""Everything that can be done to the warehouse. A `Change` happens as a whole or not at all."""

import getpass
import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

from dagengine.warehouse import guards, row_counts
from dagengine.warehouse.errors import TableExistsError, WarehouseError
from dagengine.warehouse.files import FileChanges
from dagengine.warehouse.folders import Folders
from dagengine.warehouse.metastore import Database, Metastore
from dagengine.warehouse.metastore.lookup import COLUMN_STATISTICS, Lookup, default_partition_location, whole
from dagengine.warehouse.name_clashes import NameClashes
from dagengine.warehouse.row_counts import Totals
from dagengine.warehouse.sharing import DirectoryUsers
from formats import filesystem
from formats.layout import DataFile, partition_name
from formats.table import DEFAULT_PARTITION, Partition, Table, TableKind
from formats.tables import format_of
from formats.tables.interface import NewFile, Update
from planner.settings import Settings
from planner.settings.warehouse import GATHER_STATISTICS


class Change(Lookup):
    """Made by `Warehouse.change`. Its lookups see what it has done so far."""

    def __init__(
        self,
        lookup: Lookup,
        files: FileChanges,
        folders: Folders,
        settings: Settings,
        new_scratch: Callable[[], str],
        open_temporary_tables: Callable[[], Metastore],
    ) -> None:
        self.files = files
        self.notices: list[str] = []
        self.vacated: set[str] = set()  # the files and directories whose rows have left their table
        self._metastore, self.temporary_tables = lookup.metastore, lookup.temporary_tables
        self._open_temporary_tables = open_temporary_tables
        self._folders = folders
        self._new_scratch = new_scratch
        self.gathers_statistics = settings[GATHER_STATISTICS]
        self._now = int(time.time())
        self._name_clashes = NameClashes(files.make_directory)

    @property
    def metastore(self) -> Metastore:
        return self._metastore

    def create_database(self, database: Database) -> None:
        guards.check_name("database", database.name)
        if self.database(database.name):
            raise WarehouseError(f"Database {database.name} already exists.")
        location = database.location or self._folders.absolute(f"{database.name}.db")
        self.files.make_directory(location)
        self.metastore.put_database(replace(database, location=location, owner=database.owner or process_user()))

    def alter_database(self, database: Database) -> None:
        guards.check_location(self._folders, database.location)
        self.metastore.put_database(database)

    def drop_database(self, name: str) -> None:
        """Drop a database that has no tables. Files that no managed table owned stay, and its directory with them."""
        database = self._existing_database(name)
        if name == "default":
            raise WarehouseError("Can not drop default database.")
        if self.table_names(name):
            raise WarehouseError(f"Database {name} is not empty. One or more tables exist.")
        self.metastore.delete_database(name)
        self.files.remove_if_left_empty([database.location])

    def create_table(self, table: Table) -> Table:
        check_creatable(self, table)
        if table.temporary:
            self.temporary_tables = self._open_temporary_tables()
        table = replace(
            table,
            location=self._place(table),
            owner=table.owner or process_user(),
            created=self._now,
            properties=self._stamped(table.properties),
        )
        if table.location:
            self.files.make_directory(table.location)
            if table.kind is TableKind.MANAGED and not table.partition_columns:
                table = replace(table, properties=self._with_empty_statistics(table.properties, table.location))
        self.store_of(table).put_table(table)
        return table

    def check_unused(self, table: Table) -> None:
        """Refuse to fill a new table whose directory has files that another table reads."""
        users = self._other_users(table, [table.location]).inside(table.location)
        if users and self.list_files(table, whole(table)):
            raise WarehouseError(
                f"Cannot create {table.full_name} in {table.location}: it holds the files of table "
                f"{users[0].full_name}. Give the new table a LOCATION."
            )

    def alter_table(self, table: Table) -> None:
        if table.location:
            guards.check_location(self._folders, table.location)
        self.store_of(table).put_table(replace(table, properties=self._stamped(table.properties)))

    def rename_table(self, table: Table, database: str, name: str) -> Table:
        """Rename a table. A managed table's directory follows, unless it was given a LOCATION."""
        renamed = replace(table, database=database, name=name, properties=self._stamped(table.properties))
        check_creatable(self, renamed)
        store = self.store_of(table)
        store.rename_table(table, database, name)
        if table.kind is TableKind.MANAGED and table.location == self._default_location(table):
            renamed = replace(renamed, location=self._default_location(renamed))
            self._check_unshared(renamed, [table.location], "move")
            source = self._folders.writable(table.location)
            self._move_directory(source, renamed.location)
            for partition in store.partitions(renamed):
                if filesystem.is_within(partition.location, source):
                    location = renamed.location + partition.location.removeprefix(source)
                    store.put_partition(renamed, replace(partition, location=location))
        store.put_table(renamed)
        return renamed

    def drop_table(self, table: Table, purge: bool = False) -> None:
        store = self.store_of(table)
        directories = store.directories(table)
        store.delete_table(table)
        self._drop_files(table, directories, purge)

    def add_partition(self, table: Table, values: Sequence[str], location: str = "") -> Partition:
        partition = self.new_partition(table, values, location)
        if partition.location:
            self.files.make_directory(partition.location)
            if table.kind is TableKind.MANAGED and not location:
                properties = self._with_empty_statistics(partition.properties, partition.location)
                partition = replace(partition, properties=properties)
        self.store_of(table).put_partition(table, partition)
        return partition

    def new_partition(self, table: Table, values: Sequence[str], location: str = "") -> Partition:
        """Describe a partition that is not there yet, without adding it."""
        values = tuple(value or DEFAULT_PARTITION for value in values)
        guards.check_partition_values(table, values)
        name = partition_name(table.partition_columns, values)
        if self.partition(table, values):
            raise WarehouseError(f"Partition {name} of table {table.full_name} already exists.")
        if table.location and not location:
            self._name_clashes.claim(self._folders.readable(table.location), name)
        location = location or default_partition_location(table, values)
        return replace(whole(table), values=values, location=location, properties=self._stamped({}), created=self._now)

    def alter_partition(self, table: Table, partition: Partition) -> None:
        """Store a partition. For an unpartitioned table, only the properties are stored."""
        properties = self._stamped(partition.properties)
        store = self.store_of(table)
        if table.partition_columns:
            store.put_partition(table, replace(partition, properties=properties))
        else:
            store.put_table(replace(store.table(table.database, table.name) or table, properties=properties))

    def move_partition(self, table: Table, partition: Partition, target: Table, values: Sequence[str]) -> None:
        """Give a partition other values, or to another table. A rename leaves files that are external or shared."""
        new = self.new_partition(target, values)
        moved = replace(partition, values=new.values)
        is_rename = table.full_name == target.full_name
        is_shared = self._shares_directory(table, partition)
        # If the files stayed in the default directory, a later partition with the old values would get their rows.
        is_in_default = partition.location == default_partition_location(table, partition.values)
        if is_shared and (not is_rename or (is_in_default and table.kind is TableKind.MANAGED)):
            raise WarehouseError(
                f"Cannot move {partition.location}: table {table.full_name} or another of its partitions needs it too. "
                "Give the partition a LOCATION of its own first."
            )
        if not is_rename or (table.kind is TableKind.MANAGED and not is_shared):
            moved = replace(moved, location=new.location)
            self._check_unshared(table, [partition.location], "move")
            self._move_directory(partition.location, moved.location)
            self._tidy_above(table, [partition])
        column_statistics = self.column_statistics(table, partition)
        self.store_of(table).delete_partition(table, partition.values)
        self.alter_partition(target, moved)
        self.set_column_statistics(target, moved, column_statistics)

    def drop_partitions(self, table: Table, partitions: Sequence[Partition], purge: bool = False) -> None:
        """Drop partitions. A directory stays if the table or another of its partitions still needs it."""
        for partition in partitions:
            self.store_of(table).delete_partition(table, partition.values)
        needed = {table.location, *(partition.location for partition in self.partitions(table))}
        needed |= {parent for location in needed for parent in filesystem.parents(location)}
        self._drop_files(table, [p.location for p in partitions if p.location not in needed], purge)
        if table.kind is TableKind.MANAGED:
            self._tidy_above(table, partitions)

    def truncate(self, table: Table, *partitions: Partition) -> None:
        """A directory that is missing stays so, although a commit would create it."""
        exist = filesystem.for_each(filesystem.exists, [self._folders.readable(each.location) for each in partitions])
        format_of(table).commit(list(map(Update, compress(partitions, exist))), self, overwrite=True)
        for partition in partitions:
            self.record_statistics(table, partition, 0)

    def empty(self, table: Table, partitions: Sequence[Partition], sparing: Sequence[str]) -> None:
        """Remove the partitions' files, leaving those of any other partition that lies inside one."""
        locations = {partition.location for partition in partitions}
        self._check_unshared(table, locations, "empty", or_shared=False)
        self.vacated |= locations
        if table.partition_columns and any(filesystem.for_each(filesystem.subdirectories, locations)):
            emptied = {partition.values for partition in partitions}
            sparing = [*sparing, *(p.location for p in self.partitions(table) if p.values not in emptied)]
        self.files.empty(locations, self._purges(table), sparing)

    def add_files(self, additions: Iterable[tuple[str, Sequence[NewFile]]]) -> list[list[str]]:
        return self.files.add(additions)

    def remove_files(self, table: Table, partitions: Sequence[Partition], paths: Sequence[str]) -> None:
        locations = {partition.location for partition in partitions}
        self._check_unshared(table, locations, "rewrite", or_shared=False)
        for location in locations:
            self._folders.writable(location)  # an overlay shadows a directory as a whole
        self.vacated.update(paths)
        self.files.remove_all(paths, self._purges(table))

    def list_files(self, table: Table, partition: Partition) -> list[DataFile]:
        return format_of(table).files(replace(partition, location=self._folders.readable(partition.location)))

    def record_statistics(self, table: Table, partition: Partition, rows: int | None) -> None:
        """Record the number and size of a partition's present files and, if known, of the rows in them."""
        files = self.list_files(table, partition)
        if rows is None:  # a count that was taken for these files still holds
            properties = row_counts.with_statistics(partition.properties, Totals().plus(files, None))
            self.alter_partition(table, replace(partition, properties=properties))
        else:
            self.record_totals(table, partition, Totals().plus(files, rows))

    def record_totals(self, table: Table, partition: Partition, totals: Totals) -> None:
        row_counts.save_totals(self.store_of(table), table, partition, totals)
        properties = row_counts.with_statistics(partition.properties, totals)
        self.alter_partition(table, replace(partition, properties=properties))

    def set_column_statistics(self, table: Table, partition: Partition, columns: Mapping[str, Any]) -> None:
        merged = self.column_statistics(table, partition) | dict(columns)
        self.store_of(table).put_fact(table, partition.values, COLUMN_STATISTICS, merged)

    def _existing_database(self, name: str) -> Database:
        if not (database := self.database(name)):
            raise WarehouseError(f"Database {name} does not exist.")
        return database

    def _place(self, table: Table) -> str:
        if table.kind is TableKind.VIEW or table.location:
            return table.location
        return self._new_scratch() if table.temporary else self._default_location(table)

    def _default_location(self, table: Table) -> str:
        return self._folders.readable(os.path.join(self._existing_database(table.database).location, table.name))

    def _shares_directory(self, table: Table, partition: Partition) -> bool:
        own = partition.location
        others = (each.location for each in self.partitions(table) if each.values != partition.values)
        overlaps = (filesystem.is_within(other, own) or filesystem.is_within(own, other) for other in others)
        return filesystem.is_within(table.location, own) or any(overlaps)

    def _move_directory(self, source: str, target: str) -> None:
        self.vacated.add(source)
        if not filesystem.exists(source):
            self.files.make_directory(target)
        elif source != target:
            self.files.move(source, target)

    def _drop_files(self, table: Table, locations: Sequence[str], purge: bool) -> None:
        """Keep the files that an external table reads, unless they are in the dropped table's default directory.

        A later table of the same name would get those, so they are removed as in Hive, but always to the trash.
        """
        self.vacated.update(filter(None, locations))
        if table.kind is not TableKind.MANAGED:
            return
        others = self._other_users(table, locations)
        unread, read = set(), set()
        for path in dict.fromkeys(locations):
            why = guards.why_kept(self._folders, path) or others.why_kept(path)
            readers = ", ".join(sorted({other.full_name for other in others.inside(path)}))
            if readers and not why and not self._is_in_default_location(table, path):
                why = f"the external table {readers} reads them"
            if why:
                self.notices.append(f"The files in {path} were kept, because {why}.")
            elif readers:
                read.add(path)
                self.notices.append(f"The external table {readers} read files in {path}, which go to the trash.")
            else:
                unread.add(path)
        if read:
            self.files.remove_all(read, purge=False)
        self.files.remove_all(unread, purge or self._purges(table))

    def _other_users(self, table: Table, locations: Collection[str]) -> DirectoryUsers:
        # With the table's own directory among the paths, one lookup serves all the partitions inside it.
        own = [] if table.temporary else [(table.database, table.name)]
        return DirectoryUsers(self.metastore, self._folders, [table.location, *locations], own)

    def _is_in_default_location(self, table: Table, path: str) -> bool:
        return not table.temporary and filesystem.is_within(path, self._default_location(table))

    def _check_unshared(self, table: Table, locations: Collection[str], action: str, or_shared: bool = True) -> None:
        others = self._other_users(table, locations)
        for location in locations:
            if reason := others.why_kept(location, or_shared):
                raise WarehouseError(f"Cannot {action} {location}: {reason}. Give that table another LOCATION first.")

    def _tidy_above(self, table: Table, partitions: Sequence[Partition]) -> None:
        parents = {
            default_partition_location(table, partition.values[:depth])
            for partition in partitions
            for depth in range(1, len(partition.values))
        }
        self.files.remove_if_left_empty(sorted(parents, reverse=True))

    def _purges(self, table: Table) -> bool:
        in_scratch = filesystem.is_within(table.location, self._folders.scratch)
        return in_scratch or table.properties.get("auto.purge", "").lower() == "true"

    def _stamped(self, properties: Mapping[str, str]) -> dict[str, str]:
        return {**properties, "transient_lastDdlTime": str(self._now)}

    def _with_empty_statistics(self, properties: Mapping[str, str], location: str) -> Mapping[str, str]:
        if not self.gathers_statistics or filesystem.list_names(location):
            return properties
        return row_counts.with_statistics(properties, Totals())


def check_creatable(lookup: Lookup, table: Table) -> None:
    guards.check_name("table", table.name)
    if not lookup.database(table.database):
        raise WarehouseError(f"Database {table.database} does not exist.")
    store = lookup.temporary_tables if table.temporary else lookup.metastore
    if store and store.table(table.database, table.name):
        raise TableExistsError(f"Table {table.full_name} already exists.")


def process_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return str(os.getuid())
