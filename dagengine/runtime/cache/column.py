"""What the cache hands to a running statement."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from formats.interface import Split
from planner.plan.cached import ColumnInfo

ZONE_ROWS = 1 << 15


class Stamp(NamedTuple):
    """A file of the cache, as it was when it was checked."""

    path: str
    inode: int
    size: int
    modified: int

    @classmethod
    def of(cls, path: str) -> "Stamp":
        status = os.stat(path)
        return cls(path, status.st_ino, status.st_size, status.st_mtime_ns)


@dataclass(frozen=True, eq=False)
class Shard:
    """A part of a table that one worker of a cluster holds and one task reads."""

    key: str  # the same for the same bytes, read in the same way
    place: int  # among the table's shards
    splits: tuple[Split, ...]


@dataclass(frozen=True, eq=False)
class CachedColumn:
    """On a cluster the driver has `shards` and no `values`. A task gets one shard as if it were the whole."""

    info: ColumnInfo
    values: pl.Series
    zones: tuple[tuple[int, int], ...] = ()  # the least and greatest of each ZONE_ROWS values, if they are clustered
    shards: tuple[Shard, ...] = ()
    shard_bytes: int = 0  # that the values take in all the shards
    mapped: tuple[Stamp, ...] = ()  # the files that hold the values

    @property
    def is_intact(self) -> bool:
        with suppress(OSError):
            return all(Stamp.of(stamp.path) == stamp for stamp in self.mapped)
        return False

    @property
    def bytes(self) -> int:
        dictionary = 0 if self.info.dictionary is None else self.info.dictionary.estimated_size()
        return int(self.values.estimated_size() + dictionary) + self.shard_bytes


Columns = Mapping[str, CachedColumn]  # of one scan, by name
