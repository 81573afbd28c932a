"""A scan's partitions as rows that conditions can test."""

from collections.abc import Sequence

import polars as pl

from formats.conform import named
from formats.read import partition_values
from planner.plan.expressions import Column
from planner.plan.operators import Scan


def partition_columns(scan: Scan) -> list[Column]:
    names = {field.name for field in scan.table.partition_columns}
    return [column for column in scan.columns if column.name in names]


def partition_frame(scan: Scan, columns: Sequence[Column]) -> pl.LazyFrame:
    """Return a row for each of the scan's partitions: these of its columns, and its position as `index`."""
    values = partition_values(scan.table.partition_columns, scan.partitions)
    return values.lazy().select(named(column.name).alias(column.key) for column in columns).with_row_index()
