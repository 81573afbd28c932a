"""One statement's stable view of the warehouse."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from operator import attrgetter
from typing import Self

import polars as pl

from dagengine.warehouse import row_counts, sharing
from dagengine.warehouse.errors import RestartStatement
from dagengine.warehouse.pending import PendingWrite, write_set
from dagengine.warehouse.warehouse import Warehouse
from formats import filesystem
from formats.layout import DataFile, Listing
from formats.read import first_rows
from formats.statistics import Statistics
from formats.table import Partition, Table
from formats.tables import format_of
from planner.plan.operators import WriteTarget
from planner.plan.partition_list import fetch_lazily

_key = attrgetter("values", "location")


class Snapshot:
    """A `Catalog`. From its first lookup until `close`, a table cannot change."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        self._locks: dict[str, ExitStack] = {}
        self._tables: dict[tuple[str, str], Table | None] = {}
        self._partitions: dict[str, Sequence[Partition]] = {}
        self._read: set[str] = set()  # the tables whose files the statement reads
        self._files: dict[str, dict[object, list[DataFile]]] = {}  # by table, then by partition

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with ExitStack() as held:  # all are released, even if one turns out to have been lost
            while self._locks:
                held.push(self._locks.popitem()[1])

    def views(self) -> list[Table]:
        """Return the views that the statement has looked up."""
        return [table for table in self._tables.values() if table and table.view_text]

    def database_names(self) -> Sequence[str]:
        return self._warehouse.databases()

    def table_names(self, database: str) -> Sequence[str]:
        return self._warehouse.table_names(database)

    def table(self, database: str, name: str) -> Table | None:
        if (database, name) not in self._tables:
            table = self._warehouse.table(database, name)
            if table and not table.temporary:
                self._lock(table.full_name)
                table = self._warehouse.table(database, name)
            self._tables[database, name] = table
        return self._tables[database, name]

    def partitions(self, table: Table) -> Sequence[Partition]:
        if table.full_name not in self._partitions:
            at_once = self._warehouse.settings.tuning.prefetched_partitions
            self._partitions[table.full_name] = fetch_lazily(partial(self._warehouse.partitions, table), at_once)
            sharers = sharing.to_read(self._warehouse, self._warehouse.folders, table)
            # Skip locks that no writer has created yet: a user with read-only access could not create them.
            for name in filter(self._warehouse.locks.knows, sorted(sharers - self._locks.keys())):
                self._lock(name)
            self._read |= {table.full_name, *sharers}
        return self._partitions[table.full_name]

    def files(self, table: Table, partitions: Sequence[Partition]) -> list[Listing]:
        """Pair each partition with its files. A partition is listed once in a statement; remote ones in parallel."""
        listed = self._files.setdefault(table.full_name, {})
        if new := [partition for partition in partitions if _key(partition) not in listed]:
            with self._warehouse.using_stores():
                found = filesystem.for_each(format_of(table).files, new, lambda partition: partition.location)
            listed.update(zip(map(_key, new), found, strict=True))
        return [(partition, listed[_key(partition)]) for partition in partitions]

    def statistics(self, table: Table, partitions: Sequence[Partition], columns: Sequence[str]) -> Statistics:
        counted = partial(row_counts.stored_rows, self._warehouse.store_of(table), table)
        return format_of(table).statistics(self.files(table, partitions), columns, counted)

    def first_rows(
        self, table: Table, partitions: Sequence[Partition], columns: Sequence[str], most: int
    ) -> pl.DataFrame:
        return first_rows(table, self.files(table, partitions), columns, most)

    def begin_write(self, targets: Sequence[WriteTarget]) -> PendingWrite:
        """Check the targets. A statement that reads what it writes keeps other writers out from here to its commit."""
        locks = self._warehouse.locks
        names = sharing.to_change(self._warehouse, self._warehouse.folders, (), *write_set(targets))
        with ExitStack() as held, self._warehouse.using_stores():
            if names.isdisjoint(self._read):
                # It does not read its targets, so others may write too. The commit checks that none was altered.
                for name in names & self._locks.keys():
                    self._locks.pop(name).close()
                names = set()
            elif reservation := locks.try_reserve(names):
                held.enter_context(reservation)
            else:
                # Our read locks block the other writer's commit, which then makes our plan out of date.
                self.close()
                locks.await_unreserved(names)
                raise RestartStatement(f"Another statement wrote to {', '.join(sorted(names))}. Run this one again.")
            pending = PendingWrite(self._warehouse, targets, names, release_reads=self.close)
            pending.push(held.pop_all())
        return pending

    def _lock(self, table: str) -> None:
        warehouse = self._warehouse
        give_way = not self._locks  # queueing behind a writer that waits for our locks would deadlock
        held = self._locks[table] = ExitStack()
        held.callback(warehouse.locks.read(table, give_way).close)
        if warehouse.is_overlay and warehouse.real_locks.knows(table):
            held.callback(warehouse.real_locks.read(table, give_way=False).close)
        warehouse.recover()
