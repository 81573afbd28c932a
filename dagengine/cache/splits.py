"""A Dask worker's cache: the columns of the splits that it has read.

The driver plans without knowing what a worker holds, so these keep their declared types and are not narrowed.
"""

from collections import OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from threading import Event, Lock

import polars as pl

from dagengine.cache.store import are_settled
from dagengine.errors import CancelledError
from dagengine.runtime.spill import size_of
from formats.read import Condition, read_splits
from formats.splits import Split
from formats.table import Table

_MOST_ENTRIES = 65_536
_DECODED_PER_FILE_BYTE = 3


@dataclass
class _Entry:
    layout: object  # all that decides how the files' bytes are read
    reads: int = 0
    values: pl.Series | None = None
    bytes: int = 0  # that the values take, or are known to exceed


class SplitCache:
    def __init__(self) -> None:
        self._lock = Lock()
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()  # the least recently used first

    def read(
        self,
        table: Table,
        splits: Sequence[Split],
        names: Sequence[str],
        conditions: Sequence[Condition],
        *,
        budget: int,
        after_reads: int,
        stop: Event,
    ) -> pl.LazyFrame:
        """As `read_splits`, but from memory if the columns have been read before and fit."""
        if budget and names and splits:
            entries = self._entries_of(table, splits, names)
            found = {name: entry.values for name, entry in entries.items() if entry.values is not None}
            missing = {name: entry for name, entry in entries.items() if name not in found}
            if missing and min(entry.reads for entry in missing.values()) > after_reads:
                found |= self._load(table, splits, missing, budget - sum(entries[name].bytes for name in found), stop)
            self._evict(budget)
            if len(found) == len(names):
                return pl.DataFrame([found[name] for name in names]).lazy()
        return read_splits(table, splits, names, conditions)

    def _entries_of(self, table: Table, splits: Sequence[Split], names: Sequence[str]) -> dict[str, _Entry]:
        ranges = frozenset(enumerate((s.file.path, s.file.version, s.start, s.length) for s in splits))
        partitions = [(split.partition.values, split.partition.columns, split.partition.storage) for split in splits]
        layout = table.columns, table.partition_columns, table.storage, table.properties, partitions
        entries = {}
        with self._lock:
            for name in names:
                entry = self._entries.pop((ranges, name), None)
                entry = entry if entry and entry.layout == layout else _Entry(layout)
                entry.reads += 1
                entries[name] = self._entries[ranges, name] = entry
            while len(self._entries) > _MOST_ENTRIES:
                self._entries.popitem(last=False)
        return entries

    def _load(
        self, table: Table, splits: Sequence[Split], entries: dict[str, _Entry], room: int, stop: Event
    ) -> dict[str, pl.Series]:
        guess = sum(split.length for split in splits) * _DECODED_PER_FILE_BYTE * len(entries) // len(table.columns)
        if max(guess, sum(entry.bytes for entry in entries.values())) > room:
            return {}
        if not are_settled([(split.partition, [split.file]) for split in splits], wait=False):
            return {}
        self._evict(room - guess)
        batches, size = [], 0
        for batch in read_splits(table, splits, list(entries)).collect_batches():
            if stop.is_set():
                raise CancelledError
            batches.append(batch)
            if (size := size + size_of(batch)) > room:
                break
        if not batches:
            return {}
        columns = pl.concat(batches).to_dict()
        for name, entry in entries.items():
            entry.values, entry.bytes = None if size > room else columns[name], size_of(columns[name].to_frame())
        return {} if size > room else columns

    def _evict(self, budget: int) -> None:
        with self._lock:
            held = [(key, entry.bytes) for key, entry in self._entries.items() if entry.values is not None]
            excess = sum(size for _, size in held) - budget
            for key, size in held:
                if excess > 0:
                    excess -= size
                    del self._entries[key]  # it must earn its place again, so a working set too large does not thrash
