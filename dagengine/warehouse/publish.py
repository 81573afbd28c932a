"""Putting finished files into a table: the last step of INSERT, CREATE TABLE AS SELECT and LOAD DATA."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from dagengine.warehouse import row_counts
from dagengine.warehouse.change import Change
from dagengine.warehouse.errors import WarehouseError
from dagengine.warehouse.row_counts import Totals
from formats import filesystem
from formats.layout import DataFile, data_file, partition_name
from formats.registry import what_differs
from formats.table import Partition, Table
from formats.tables import format_of
from formats.tables.interface import NewFile, Update
from formats.types import names_and_types


def require_unchanged(change: Change, table: Table) -> Table:
    """Return the table's current definition. Fail if it changed so that the files written for it no longer fit."""
    current = change.table(table.database, table.name)
    if not current or _write_schema(current) != _write_schema(table):
        raise WarehouseError(
            f"Table {table.full_name} was dropped or altered while this statement ran, so nothing was written."
        )
    return current


def publish(
    change: Change,
    table: Table,
    files: Mapping[tuple[str, ...], Sequence[NewFile]],
    overwrite: bool,
    loaded: bool = False,
) -> None:
    """Add files to the partitions with these values, which are created as needed. No other partition is touched.

    The files have the table's file format, unless they are `loaded` into a partition that has its own.
    """
    updates = [
        Update(change.partition(table, values) or change.new_partition(table, values), new)
        for values, new in files.items()
    ]
    # Where the totals are known, only the new files are looked at, so that an INSERT costs the same in a large table.
    known = [None if overwrite else _known_totals(change, table, partition, new) for partition, new, _ in updates]
    to_list = [update.partition for update, totals in zip(updates, known, strict=True) if totals is None]

    def listings() -> dict[tuple[str, ...], list[DataFile]]:
        found = filesystem.for_each(partial(change.list_files, table), to_list, lambda partition: partition.location)
        return {partition.values: listed for partition, listed in zip(to_list, found, strict=True)}

    before = {} if overwrite else listings()
    outcomes = []
    for (partition, new, _), totals in zip(updates, known, strict=True):
        old = before.get(partition.values, [])
        rows = totals.rows if totals else row_counts.stored_rows(change.store_of(table), table, partition, old)
        if overwrite or not loaded:
            partition = _with_table_storage(table, partition, has_files=bool(totals or old))
        is_counted = rows is not None and change.gathers_statistics and not loaded
        outcomes.append((partition, (rows or 0) + sum(file.rows for file in new) if is_counted else None))
    added = format_of(table).commit(updates, change, overwrite)
    after = listings()
    for (partition, rows), totals, paths in zip(outcomes, known, added, strict=True):
        present = list(map(data_file, paths)) if totals else after[partition.values]
        change.record_totals(table, partition, (totals or Totals()).plus(present, None)._replace(rows=rows))


def _known_totals(change: Change, table: Table, partition: Partition, new: Sequence[NewFile]) -> Totals | None:
    if any(filesystem.is_within(file.path, partition.location) for file in new):  # LOAD from inside: already counted
        return None
    return row_counts.stored_totals(change.store_of(table), table, partition)


def _with_table_storage(table: Table, partition: Partition, has_files: bool) -> Partition:
    """As in Hive, a partition that is written takes the table's format and buckets, and keeps its own columns."""
    if has_files and (difference := what_differs(partition.storage, table.storage)):
        raise WarehouseError(
            f"Partition {partition_name(table.partition_columns, partition.values)} has another {difference} than "
            f"table {table.full_name} now has, and their files cannot be mixed. Rewrite it with INSERT OVERWRITE."
        )
    mixed_buckets = has_files and partition.buckets != table.buckets
    return replace(partition, storage=table.storage, buckets=None if mixed_buckets else table.buckets)


def _write_schema(table: Table) -> object:
    columns = names_and_types((*table.columns, *table.partition_columns))
    return columns, table.storage, table.buckets, table.constraints, table.temporary
