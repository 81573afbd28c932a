"""The columns that statements are using, kept for each set of partitions within the memory budget."""

import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock
from typing import NamedTuple

from dagengine.runtime.cache.column import CachedColumn, Columns, Shard
from dagengine.runtime.cache.index import INDEXES
from formats.layout import DataFile, Listing
from formats.read import external_dependencies
from formats.table import Table
from formats.types import HiveType
from planner.plan.operators import Scan

_MOST_SOURCES = 1024


@dataclass
class Source:
    """One version of some partitions of a table."""

    version: object
    reads: Counter[str] = field(default_factory=Counter)  # on a cluster
    columns: dict[str, CachedColumn] = field(default_factory=dict)
    too_large_for: dict[frozenset[str], int] = field(default_factory=dict)  # columns, and a budget that they exceed
    shards: tuple[Shard, ...] = ()  # on a cluster: cut once, so that the rows of its columns line up
    loading: Lock = field(default_factory=Lock)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the version that is the same in every process."""
        from hashlib import sha256

        return sha256(repr(self.version).encode()).hexdigest()


class Policy(NamedTuple):
    """What one statement may load."""

    budget: int
    largest: int  # the most bytes for one column, as decoded
    after_reads: int
    repeats: int = 0  # earlier statements of its shape
    will_run: bool = True  # if not, it is shown only what is cached already


@dataclass(frozen=True)
class LoadRequest:
    """Columns to load."""

    source: Source
    table: Table
    files: Sequence[Listing]
    types: Mapping[str, HiveType]  # as declared, by name
    max_bytes: int
    policy: Policy

    @cached_property
    def file_bytes(self) -> int:
        return sum(file.size for _, listed in self.files for file in listed)

    @property
    def may_fit(self) -> bool:
        """False if the files are empty, or their size alone shows that the columns are too large."""
        return 0 < self.file_bytes * len(self.types) / len(self.table.columns) <= self.max_bytes


Load = Callable[[LoadRequest], Columns | None]  # empty if they are not due; None if too large or unreadable
_Identity = tuple[str, tuple[tuple[str, tuple[str, ...]], ...]]  # a table, and its partitions' locations and values


class ColumnCache:
    """The cache of this process or of a cluster. `earlier_reads` are other processes' counts, by fingerprint."""

    def __init__(self, earlier_reads: dict[str, Counter[str]] | None = None) -> None:
        self._earlier_reads = earlier_reads
        self._lock = Lock()
        self._sources: OrderedDict[_Identity, Source] = OrderedDict()  # the least recently used first
        self._limit = 0  # the memory limit of the last statement

    @property
    def bytes(self) -> int:
        with self._lock:
            return sum(column.bytes for source in self._sources.values() for column in source.columns.values())

    def fetch(self, scan: Scan, files: Sequence[Listing], policy: Policy, load: Load) -> Columns | None:
        """Return all the scan's columns or none. Those that are not held are asked of `load`."""
        source, names = self._source(scan, files), _names(scan)
        with source.loading:
            found = {name: column for name in names if (column := source.columns.get(name)) and column.is_intact}
            if missing := names - found.keys():
                if source.too_large_for.get(names, -1) >= policy.budget:
                    return None
                declared = {c.name: c.type for c in scan.table.columns} | {c.name: c.type for c in scan.columns}
                types = {name: declared[name] for name in sorted(missing)}
                max_bytes = policy.budget - sum(column.bytes for column in found.values())
                if (loaded := load(LoadRequest(source, scan.table, files, types, max_bytes, policy))) is None:
                    source.too_large_for[names] = policy.budget
                if not loaded:
                    return None
                found |= loaded
            if policy.will_run:
                self._keep(source, found, policy.budget if missing else None)
        return found

    def forget(self, is_erased: Callable[[str], bool]) -> None:
        """Drop the columns of the partitions whose locations pass the test."""
        with self._lock:
            for identity in [each for each in self._sources if any(is_erased(location) for location, _ in each[1])]:
                del self._sources[identity]

    def note_reads(self, scans: Iterable[Scan]) -> list[tuple[Source, str]]:
        """Count one statement's reads, after its fetches, so that naming a table twice does not fill the cache."""
        noted = []
        with self._lock:
            for identity, name in {(_identity(scan), name) for scan in scans for name in _names(scan)}:
                if source := self._sources.get(identity):
                    source.reads[name] += 1
                    noted.append((source, name))
        return noted

    def follow_limit(self, limit: int, budget: int) -> None:
        """Evict down to the budget if the memory limit has been lowered."""
        lowered, self._limit = limit < self._limit, limit
        if lowered:
            self._keep(Source(None), {}, budget)

    def _source(self, scan: Scan, files: Sequence[Listing]) -> Source:
        version = _version(scan, files)
        with self._lock:
            source = self._sources.pop(identity := _identity(scan), None)
            if source is None or source.version != version:
                source = Source(version)
                if self._earlier_reads:
                    source.reads.update(self._earlier_reads.pop(source.fingerprint, ()))
            self._sources[identity] = source
            if len(self._sources) > _MOST_SOURCES:
                self._sources.popitem(last=False)
        return source

    def _keep(self, source: Source, used: dict[str, CachedColumn], budget: int | None) -> None:
        """Mark the columns as the most recently used, and with a budget, evict others until all fit."""
        with self._lock:
            source.columns = {name: c for name, c in source.columns.items() if name not in used} | used
            if budget is None:
                return
            held = [(each, name) for each in self._sources.values() for name in each.columns]
            excess = sum(each.columns[name].bytes for each, name in held) - budget
            for each, name in held:
                if excess > 0 and not (each is source and name in used):
                    excess -= each.columns.pop(name).bytes
                    del each.reads[name]  # reloading needs new reads, so an oversized working set does not thrash
            if not source.shards:  # a cluster's columns take no memory in this process
                INDEXES.fit(-excess)


def _version(scan: Scan, files: Sequence[Listing]) -> object:
    """Return everything that the columns' values depend on."""
    table = scan.table
    layouts = [(part.values, part.columns, part.storage, tuple(listed)) for part, listed in files]
    definition = table.columns, table.partition_columns, table.storage, table.properties
    return definition, layouts, external_dependencies(table, scan.partitions)


def _identity(scan: Scan) -> _Identity:
    return scan.table.full_name, tuple((partition.location, partition.values) for partition in scan.partitions)


def _names(scan: Scan) -> frozenset[str]:
    """A scan of no columns still needs one, to count its rows."""
    return frozenset(column.name for column in scan.columns or scan.table.columns[:1])


def are_settled(files: Iterable[DataFile], patience: float) -> bool:
    """Whether the file system's clock has moved on. Until it does, a file could change again and keep its version.

    This waits for it, if that takes no more than `patience` seconds.
    """
    changed = max((file.version[1] for file in files), default=0)
    tick = 2.0 if changed % 10**9 == 0 else 0.02
    remaining = changed / 1e9 + tick - time.time()
    if 0 < remaining <= min(tick, patience):
        time.sleep(remaining)
        return True
    return remaining <= 0
