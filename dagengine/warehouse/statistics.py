"""Statistics of a scan, put together from those of its partitions' present files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from formats.layout import DataFile
from formats.statistics import ColumnStatistics, Statistics
from formats.table import Partition, Table

# Past these, a sample stands for the rest, and nothing is certain.
_MAX_PARTITIONS = 32
_MAX_FILES = 256
_SAMPLED_PARTITIONS = 8
_SAMPLED_FILES = 4

T = TypeVar("T")
Listing = tuple[Partition, Sequence[DataFile]]


def gather(
    table: Table, listings: Sequence[Listing], columns: Sequence[str], counted: Callable[[Partition], int | None]
) -> Statistics:
    """`counted` gives a partition's number of rows, where it was taken for the files that are there now."""
    from formats.read import read_statistics

    listings = [(partition, files) for partition, files in listings if any(file.size for file in files)]
    if not listings:
        return Statistics(0, 0, exact=True)
    if len(listings) > _MAX_PARTITIONS or sum(len(files) for _, files in listings) > _MAX_FILES:
        sample = [
            read_statistics(table, partition, _spread([file for file in files if file.size], _SAMPLED_FILES), columns)
            for partition, files in _spread(listings, _SAMPLED_PARTITIONS)
        ]
        return _scaled(_merged(sample, columns), sum(file.size for _, files in listings for file in files))
    parts = []
    for partition, files in listings:
        part = read_statistics(table, partition, files, columns)
        # Still only an estimate: a value with a line break is one row when written, and two when read.
        if not part.exact and (rows := counted(partition)) is not None:
            part = replace(part, rows=rows)
        parts.append(part)
    return _merged(parts, columns)


def _merged(parts: Sequence[Statistics], columns: Sequence[str]) -> Statistics:
    if len(parts) == 1:
        return parts[0]
    rows = sum(part.rows for part in parts)
    with_rows = [part for part in parts if part.rows or not part.exact]
    merged = {
        name: _merged_column([part.columns[name] for part in with_rows], rows)
        for name in columns
        if with_rows and all(name in part.columns for part in with_rows)
    }
    return Statistics(rows, sum(part.file_bytes for part in parts), all(part.exact for part in parts), merged)


def _merged_column(parts: Sequence[ColumnStatistics], rows: float) -> ColumnStatistics:
    lows = [part.low for part in parts if part.low is not None]
    highs = [part.high for part in parts if part.high is not None]
    nulls = [part.nulls for part in parts if part.nulls is not None]
    counts = [part.distinct for part in parts if part.distinct is not None]
    low = min(lows) if len(lows) == len(parts) else None
    high = max(highs) if len(highs) == len(parts) else None
    distinct = None
    if counts:
        distinct = sum(counts) if _is_key_like(sum(counts), rows) else max(counts)
        if type(low) is int and type(high) is int:
            distinct = min(distinct, high - low + 1)
    ends = [end for part in parts for end in part.seen or ()]
    seen = (min(ends), max(ends)) if len(ends) == 2 * len(parts) else None
    clustered = (len(set(lows)) > 1 and len(set(highs)) > 1) or any(part.clustered for part in parts)
    return ColumnStatistics(low, high, sum(nulls) if len(nulls) == len(parts) else None, distinct, seen, clustered)


def _scaled(sample: Statistics, file_bytes: int) -> Statistics:
    factor = file_bytes / max(sample.file_bytes, 1)
    columns = {
        name: ColumnStatistics(distinct=column.distinct * (factor if _is_key_like(column.distinct, sample.rows) else 1))
        for name, column in sample.columns.items()
        if column.distinct is not None
    }
    return Statistics(sample.rows * factor, file_bytes, columns=columns)


def _is_key_like(distinct: float, rows: float) -> bool:
    """Guess whether more rows bring more values, or the same ones again."""
    return distinct > rows / 10


def _spread(items: Sequence[T], count: int) -> list[T]:
    return list(items) if len(items) <= count else [items[i * len(items) // count] for i in range(count)]
