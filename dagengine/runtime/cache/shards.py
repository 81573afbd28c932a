"""A cluster worker's cache: the columns of its shards, in the encoding that the driver chose for the whole table."""

from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf
from threading import Event, Lock

import polars as pl

from dagengine.errors import ExecutionError
from dagengine.runtime.cache.column import CachedColumn, Shard
from dagengine.runtime.cache.decode import UNREADABLE, read_columns
from dagengine.runtime.cache.index import INDEXES
from dagengine.runtime.cache.narrow import Profile, fill, profile_of
from dagengine.runtime.memory import Budget
from formats.table import Table
from formats.types import HiveType
from formats.values.ranges import Range
from planner.plan.cached import ColumnInfo


@dataclass(frozen=True)
class _Entry:
    profile: Profile | None  # kept for the next driver
    held: pl.Series | CachedColumn  # the raw values, until a task brings the encoding that the driver chose

    @property
    def bytes(self) -> float:
        values = self.held if isinstance(self.held, pl.Series) else self.held.values
        dictionary = self.profile.dictionary if self.profile else None
        return values.estimated_size() + (0 if dictionary is None else dictionary.estimated_size())


class ShardCache:
    def __init__(self) -> None:
        self._lock = Lock()
        self._entries: OrderedDict[tuple[str, str], _Entry] = OrderedDict()  # the least recently used first

    def profile_of(
        self, table: Table, shard: Shard, types: Mapping[str, HiveType], shards: int, budget: Budget, stop: Event
    ) -> dict[str, Profile] | None:
        """Load the columns and return their profiles, or None if they do not fit or cannot be read."""
        entries = {name: entry for name in types if (entry := self._entries.get((shard.key, name))) and entry.profile}
        if missing := types.keys() - entries.keys():
            try:
                read = read_columns(table, shard.splits, missing, budget.cache, stop, budget.tuning)
            except UNREADABLE:
                return None
            if read is None:
                return None
            for name, values in read.items():
                entries[name] = _Entry(profile_of(values, types[name], budget.tuning, shards), values)
        self._keep(shard, entries, budget.cache)
        return {name: entry.profile for name, entry in entries.items() if entry.profile}

    def columns(
        self, table: Table, shard: Shard, described: Mapping[str, ColumnInfo], budget: Budget, stop: Event
    ) -> dict[str, CachedColumn]:
        """Return the shard's part of each column. One that was evicted, or held by another worker, is read again."""
        found = {name: self._entries.get((shard.key, name)) for name in described}
        entries = {name: entry for name, entry in found.items() if entry and _has_same_type(entry, described[name])}
        if missing := described.keys() - entries.keys():
            read = read_columns(table, shard.splits, missing, inf, stop, budget.tuning)
            assert read is not None
            entries |= {name: _Entry(None, read.pop(name)) for name in missing}
        columns = {}
        for name, whole in described.items():
            if isinstance(part := entries[name].held, pl.Series):
                entries[name] = replace(entries[name], held=(part := _narrowed(table, whole, part)))
            columns[name] = replace(part, info=replace(part.info, dictionary=whole.dictionary))
        self._keep(shard, entries, budget.cache)
        return columns

    def _keep(self, shard: Shard, entries: Mapping[str, _Entry], budget: int) -> None:
        with self._lock:
            grew = False
            for name, entry in entries.items():
                grew |= self._entries.pop((shard.key, name), None) is not entry
                self._entries[shard.key, name] = entry
            excess = sum(entry.bytes for entry in self._entries.values()) - budget if grew else 0
            while excess > 0 and self._entries:
                excess -= self._entries.popitem(last=False)[1].bytes
            if grew:
                INDEXES.fit(-excess)


def _has_same_type(entry: _Entry, whole: ColumnInfo) -> bool:
    """Estimates decide whether there is a dictionary, so another driver may have chosen otherwise."""
    return isinstance(entry.held, pl.Series) or entry.held.info.type == whole.type


def _narrowed(table: Table, whole: ColumnInfo, values: pl.Series) -> CachedColumn:
    """Encode a shard. Fail if a changed file has values outside the bounds that the plan relies on."""
    changed = ExecutionError(f"A file of {table.full_name} changed while the statement ran. Run it again.")
    try:
        part = fill(whole, values)
    except pl.exceptions.InvalidOperationError:
        raise changed from None
    known, nulls = whole.statistics, part.values.null_count()
    if known.nulls == 0 and nulls:
        raise changed
    if known.low is not None and known.high is not None and nulls < len(values):
        own = Range.of(part.values)
        if own.low < known.low or own.high > known.high:
            raise changed
        known = replace(known, low=own.low, high=own.high, distinct=min(known.distinct or own.span, own.span))
    known = replace(known, nulls=nulls, distinct=known.distinct and min(known.distinct, len(values)))
    return replace(part, info=replace(part.info, statistics=known, dictionary=None))  # each task brings the dictionary
