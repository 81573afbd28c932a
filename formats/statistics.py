"""What is known of data without running a query on it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ColumnStatistics:
    """`low`, `high` and `nulls` are certain where set, since rules rely on them. `distinct` is an estimate."""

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
