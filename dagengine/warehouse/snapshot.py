"""One statement's stable view of the warehouse."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Self

from dagengine.warehouse import row_counts, sharing
from dagengine.warehouse.errors import RestartStatement
from dagengine.warehouse.partition_list import fetch_lazily
from dagengine.warehouse.pending import PendingWrite, at_stake
from dagengine.warehouse.statistics import gather
from formats import filesystem
from formats.layout import DataFile, list_files
from formats.statistics import Statistics
from formats.stores.store import in_parallel
from formats.table import Partition, Table
from planner.plan.operators import WriteTarget

if TYPE_CHECKING:
    import polars as pl

    from dagengine.warehouse.warehouse import Warehouse


class Snapshot:
    """A `Catalog`. From its first lookup until `close`, a table cannot change."""

    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        self._locks: dict[str, ExitStack] = {}
        self._tables: dict[tuple[str, str], Table | None] = {}
        self._partitions: dict[str, Sequence[Partition]] = {}
        self._read: set[str] = set()  # the tables whose files the statement reads
        self._files: dict[str, list[DataFile]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with ExitStack() as held:  # all are released, even if one turns out to have been lost
            while self._locks:
                held.push(self._locks.popitem()[1])

    def views(self) -> list[Table]:
        """Return those that the statement has looked up."""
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
            self._partitions[table.full_name] = fetch_lazily(partial(self._warehouse.partitions, table))
            lenders = sharing.to_read(self._warehouse, self._warehouse.places, table)
            # A user who may only read the warehouse cannot make the lock of a directory that nobody has written.
            for name in filter(self._warehouse.locks.knows, sorted(lenders - self._locks.keys())):
                self._lock(name)
            self._read |= {table.full_name, *lenders}
        return self._partitions[table.full_name]

    def files(self, partition: Partition) -> list[DataFile]:
        if partition.location not in self._files:
            with self._warehouse.reaching():
                self._files[partition.location] = list_files(partition.location)
        return self._files[partition.location]

    def statistics(self, table: Table, partitions: Sequence[Partition], columns: Sequence[str]) -> Statistics:
        store = self._warehouse.store_of(table)
        self._list_ahead(partitions)

        def counted(partition: Partition) -> int | None:
            return row_counts.recall(store, table, partition, self.files(partition))

        return gather(table, [(partition, self.files(partition)) for partition in partitions], columns, counted)

    def first_rows(
        self, table: Table, partitions: Sequence[Partition], columns: Sequence[str], most: int
    ) -> pl.DataFrame:
        from formats.splits import first_rows, make_splits

        self._list_ahead(partitions)
        splits = [split for each in partitions for split in make_splits(table, each, self.files(each), sys.maxsize)]
        return first_rows(table, splits, columns, most)

    def begin_write(self, targets: Sequence[WriteTarget]) -> PendingWrite:
        """Check the targets. A statement that reads what it writes keeps other writers out from here to its commit."""
        locks = self._warehouse.locks
        names = sharing.to_change(self._warehouse, self._warehouse.places, (), *at_stake(targets))
        with ExitStack() as held, self._warehouse.reaching():
            if names.isdisjoint(self._read):
                # It only writes them, so others may too. The commit checks that their definitions still hold.
                for name in names & self._locks.keys():
                    self._locks.pop(name).close()
                names = set()
            elif reservation := locks.try_reserve(names):
                held.enter_context(reservation)
            else:
                # The holder cannot commit while we read, and once it has, our plan is out of date.
                self.close()
                locks.await_unreserved(names)
                raise RestartStatement(f"Another statement wrote to {', '.join(sorted(names))}. Run this one again.")
            pending = PendingWrite(self._warehouse, targets, names, release_reads=self.close)
            pending.push(held.pop_all())
        return pending

    def _list_ahead(self, partitions: Sequence[Partition]) -> None:
        with self._warehouse.reaching():
            in_parallel(self.files, [each for each in partitions if filesystem.store_of(each.location).is_slow])

    def _lock(self, table: str) -> None:
        warehouse = self._warehouse
        give_way = not self._locks  # a change may be waiting for the very locks that we hold
        held = self._locks[table] = ExitStack()
        held.callback(warehouse.locks.read(table, give_way).close)
        if warehouse.is_overlay and warehouse.real_locks.knows(table):
            held.callback(warehouse.real_locks.read(table, give_way=False).close)
        warehouse.recover()
