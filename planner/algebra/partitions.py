"""A scan's partitions as rows that conditions can test."""

from collections.abc import Sequence

import polars as pl

from formats.conversion.conform import named
from formats.read import partition_values
from planner.plan.expressions import Column
from planner.plan.operators import Scan


def partition_columns(scan: Scan) -> list[Column]:
    names = {field.name for field in scan.table.partition_columns}
    return [column for column in scan.columns if column.name in names]


def partition_frame(scan: Scan, texts: Sequence[Sequence[str]] | None = None) -> pl.LazyFrame:
    """Return a row, with its position as `index`, for each of the scan's partitions or for these columns of values."""
    fields = scan.table.partition_columns
    texts = texts or [[each.values[place] for each in scan.partitions] for place in range(len(fields))]
    keyed = (named(column.name).alias(column.key) for column in partition_columns(scan))
    return partition_values(fields, texts).lazy().select(keyed).with_row_index()
