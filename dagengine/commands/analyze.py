"""ANALYZE TABLE, and the column statistics that DESCRIBE FORMATTED shows."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from dagengine.commands import handler
from dagengine.commands.context import Context
from dagengine.commands.lookup import changing, find_column, find_partitions, find_table, refuse_view
from formats.conversion.conform import named
from formats.errors import RereadError
from formats.layout import DataFile
from formats.read import explain_failure, read_splits, whole_files
from formats.table import Partition, Table
from formats.types import BINARY, BOOLEAN, DOUBLE, STRING, Field, is_complex, is_numeric, is_text
from formats.values.convert import convert
from planner.errors import SemanticError
from planner.hiveql.commands.analyze import Analyze
from planner.settings.storage import as_read

COLUMN_MEASURES = ("min", "max", "num_nulls", "distinct_count", "avg_col_len", "max_col_len", "num_trues", "num_falses")


@handler.register
def analyze(command: Analyze, session: Context) -> None:
    table = find_table(command.table, session)
    refuse_view(table, "ANALYZE TABLE")
    columns = _columns(command, table)
    with session.snapshot() as snapshot:
        table = snapshot.table(table.database, table.name) or table
        partitions = find_partitions(command.partition, table, session, required=True)
        pairs = snapshot.files(table, partitions)
        measures = [
            _measure(as_read(table, session.settings), *pair, columns) if command.scan else {"": None} for pair in pairs
        ]
    with changing(command.table, session) as (change, table):
        for (old, measured_files), measured in zip(pairs, measures, strict=True):
            partition = change.partition(table, old.values)
            if partition and change.list_files(table, partition) == measured_files:  # else a write came between
                rows = measured.pop("")
                if columns:
                    change.set_column_statistics(table, partition, measured)
                change.record_statistics(table, partition, rows)


def _columns(command: Analyze, table: Table) -> list[Field]:
    if not command.columns:
        return [column for column in table.columns if command.columns == () and not is_complex(column.type)]
    columns = [find_column(name, table.columns) for name in dict.fromkeys(command.columns)]
    if nested := [column for column in columns if is_complex(column.type)]:
        raise SemanticError(f"Only primitive columns have statistics, and {nested[0].name} is {nested[0].type}.")
    return columns


def _measure(table: Table, partition: Partition, files: Sequence[DataFile], columns: Sequence[Field]) -> dict[str, Any]:
    """Return each column's measures, and under the empty name the number of rows."""
    splits = whole_files([(partition, files)])
    rows = read_splits(table, splits, [column.name for column in columns])
    measures = [
        pl.struct(each.alias(name) for name, each in _column_measures(column).items()).alias(column.name)
        for column in columns
    ]
    try:
        return rows.select(pl.len().alias(""), *measures).collect().row(0, named=True)
    except pl.exceptions.PolarsError as error:
        failure = explain_failure(table, splits, error)
        if not isinstance(failure, RereadError):
            raise failure or error from None
    return _measure(table, partition, files, columns)


def _column_measures(column: Field) -> dict[str, pl.Expr]:
    values = named(column.name)
    measures = {"num_nulls": values.null_count()}
    if column.type == BOOLEAN:
        return measures | {"num_trues": values.sum(), "num_falses": values.not_().sum()}
    if column.type != BINARY:
        measures["distinct_count"] = values.drop_nulls().n_unique()
    if column.type == BINARY or is_text(column.type):
        lengths = values.bin.size() if column.type == BINARY else values.str.len_chars()
        mean = convert(lengths.mean().fill_null(0), DOUBLE, STRING)
        return measures | {"avg_col_len": mean, "max_col_len": lengths.max().fill_null(0)}
    return measures | {
        "min": convert(values.min(), column.type, STRING),
        "max": convert(values.max(), column.type, STRING),
    }


def column_summary(table: Table, partitions: Sequence[Partition], column: Field, session: Context) -> Mapping[str, Any]:
    """Merge the partitions' measures of a column. As in Hive, the merged distinct count is only an estimate."""
    stored = [session.warehouse.column_statistics(table, partition).get(column.name, {}) for partition in partitions]
    summary = {}
    for name in COLUMN_MEASURES:
        if values := [each[name] for each in stored if each.get(name) is not None]:
            textual = name in ("min", "max") and not is_numeric(column.type)
            ordered = sorted(values, key=None if textual else float)
            summary[name] = sum(values) if name.startswith("num_") else ordered[0 if name == "min" else -1]
    return summary
