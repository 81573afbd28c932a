"""Replacing some of a partition's files with others that have the same rows."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from threading import Event

from dagengine.errors import CancelledError
from dagengine.warehouse import row_counts, sharing
from dagengine.warehouse.errors import WarehouseError
from dagengine.warehouse.metastore.lookup import Lookup
from dagengine.warehouse.snapshot import Snapshot
from dagengine.warehouse.warehouse import Warehouse
from formats import filesystem
from formats.layout import DataFile
from formats.rewrite import Rewrite
from formats.table import Partition, Table
from formats.tables import format_of
from formats.tables.interface import NewFile, Update


def rewrite_files(
    warehouse: Warehouse,
    table: Table,
    partition: Partition,
    plan: Callable[[Sequence[DataFile]], Iterable[Rewrite]],
    cancelled: Event,
) -> None:
    """Run the rewrites that `plan` gives for the partition's files. Others may read meanwhile, and writers wait."""

    def cancellable(files: Sequence[DataFile]) -> Iterator[DataFile]:
        for file in files:
            if cancelled.is_set():
                raise CancelledError
            yield file

    with ExitStack() as held, warehouse.using_stores():
        with _reserving(warehouse, table, partition, held) as reserved:
            staging = held.enter_context(warehouse.staging_directory(partition.location))
            held.callback(filesystem.remove, scratch := warehouse.scratch_directory())  # writers need a local file
            files = format_of(table).files(partition)
            rows = row_counts.stored_rows(warehouse.store_of(table), table, partition, files)
            updates = []
            for number, rewrite in enumerate(plan(files)):
                rewrite.write(cancellable(rewrite.files), path := os.path.join(scratch, str(number)))
                filesystem.sync(path)
                if not filesystem.is_local(staging):
                    filesystem.copy(local := path, path := os.path.join(staging, str(number)))
                    filesystem.remove(local)
                new = NewFile(path, os.path.basename(rewrite.files[0].path))
                updates.append(Update(partition, [new], rewrite.files))
        if updates:
            with warehouse.change(written=[(table, partition.values)], reserved=reserved) as change:
                table, partition = _current(change, table, partition)
                format_of(table).commit(updates, change, overwrite=False)
                change.record_statistics(table, partition, rows if change.gathers_statistics else None)


@contextmanager
def _reserving(warehouse: Warehouse, table: Table, partition: Partition, held: ExitStack) -> Iterator[set[str]]:
    """Hold a read lock, and give the names of the locks that keep other writers out until `held` closes."""
    while True:
        with Snapshot(warehouse) as snapshot:
            snapshot.table(table.database, table.name)
            snapshot.partitions(_current(warehouse, table, partition)[0])
            names = sharing.to_change(warehouse, warehouse.folders, (), (), [(table, partition.values)])
            if reservation := warehouse.locks.try_reserve(names):
                held.enter_context(reservation)
                yield names
                return
        warehouse.locks.await_unreserved(names)  # with no read lock held, or the other writer could not commit


def _current(lookup: Lookup, table: Table, partition: Partition) -> tuple[Table, Partition]:
    """Return the current definitions. Fail if either was altered in a way that affects the rewrite."""
    now = lookup.table(table.database, table.name)
    part = lookup.partition(now, partition.values) if now else None
    if not (now and part) or _shape(now, part) != _shape(table, partition):
        raise WarehouseError(f"Table {table.full_name} was altered while this statement ran. Run it again.")
    return now, part


def _shape(table: Table, partition: Partition) -> object:
    return table.kind, table.columns, table.buckets, partition.location, partition.storage, partition.buckets
