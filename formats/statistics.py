"""Statistics of rows and columns, and how those of several partitions combine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ColumnStatistics:
    """`low`, `high` and `nulls` are exact where set, since rules rely on them. `distinct` is an estimate."""

    low: Any = None  # in the form of a literal of the column's type
    high: Any = None
    nulls: int | None = None
    distinct: float | None = None
    seen: tuple[float, float] | None = None  # the least and greatest number in a sample: for estimates only
    clustered: bool = False  # its blocks hold different ranges, so that a condition skips most


@dataclass(frozen=True)
class Statistics:
    rows: float  # an estimate, unless `exact`
    file_bytes: int
    exact: bool = False
    columns: Mapping[str, ColumnStatistics] = field(default_factory=dict)


def merged(parts: Sequence[Statistics], columns: Sequence[str]) -> Statistics:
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


def scaled(sample: Statistics, file_bytes: int) -> Statistics:
    factor = file_bytes / max(sample.file_bytes, 1)
    columns = {
        name: ColumnStatistics(distinct=column.distinct * (factor if _is_key_like(column.distinct, sample.rows) else 1))
        for name, column in sample.columns.items()
        if column.distinct is not None
    }
    return Statistics(sample.rows * factor, file_bytes, columns=columns)


def _is_key_like(distinct: float, rows: float) -> bool:
    """Guess whether the number of distinct values grows with the number of rows."""
    return distinct > rows / 10
