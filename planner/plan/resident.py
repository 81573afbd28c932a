"""Table columns that are already in memory, each in the narrowest form that holds it exactly."""

from dataclasses import dataclass

import polars as pl

from formats.interface import Split
from formats.statistics import ColumnStatistics
from formats.types import HiveType

ZONE_ROWS = 1 << 15


@dataclass(frozen=True, eq=False)
class Shard:
    """A stretch of a table that one worker of a cluster holds and one task reads."""

    key: str  # the same for the same bytes, read in the same way
    splits: tuple[Split, ...]


@dataclass(frozen=True, eq=False)
class ResidentColumn:
    """A BIGINT may be held as an INT, a DECIMAL as its unscaled integer, and a string as its place in `dictionary`.

    On a cluster the planner gets `shards` and no `values`. A task gets one shard as if it were the whole.
    """

    values: pl.Series
    rows: int
    type: HiveType  # of `values`
    statistics: ColumnStatistics  # of `values`
    file_bytes: int  # of the files that it was read from
    dictionary: pl.Series | None = None  # distinct and sorted, so that codes compare as their strings do
    unique: bool = False  # no value repeats; False when that is not known
    zones: tuple[tuple[int, int], ...] = ()  # the least and greatest of each ZONE_ROWS values, if they are clustered
    shards: tuple[Shard, ...] = ()
    shard_bytes: int = 0  # that the values take in all the shards

    @property
    def bytes(self) -> int:
        dictionary = 0 if self.dictionary is None else self.dictionary.estimated_size()
        return int(self.values.estimated_size() + dictionary) + self.shard_bytes
