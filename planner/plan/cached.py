"""What the planner knows of a column that the cache holds. The rows stay with the runtime."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from formats.statistics import ColumnStatistics
from formats.types import HiveType
from planner.plan.operators import Scan


@dataclass(frozen=True, eq=False)
class ColumnInfo:
    """A BIGINT may be held as an INT, a DECIMAL as its unscaled integer, and a string as its place in `dictionary`.

    The dictionary describes the encoding, as an enum type's labels do: it lists the possible values, and says nothing
    of which row has which. Rules need it to turn `name = 'x'` into a comparison of codes.
    """

    rows: int
    type: HiveType  # as it is held
    statistics: ColumnStatistics  # of the held values
    file_bytes: int  # of the files that it was read from
    dictionary: pl.Series | None = None  # distinct and sorted, so that codes compare as their strings do
    unique: bool = False  # no value repeats; False when that is not known


@dataclass(frozen=True, eq=False, kw_only=True)
class CachedScan(Scan):
    """A scan that reads the column cache instead of the files."""

    cached: Mapping[str, ColumnInfo]  # by name

    @property
    def rows(self) -> int:
        return next(iter(self.cached.values())).rows
