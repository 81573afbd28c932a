"""Gets a scan's columns for this process: from the cache on disk, and from the table's files where that is due."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from math import inf
from threading import Event

from dagengine.errors import CancelledError
from dagengine.runtime.cache.column import CachedColumn, Columns
from dagengine.runtime.cache.disk import DiskCache, Segment, SourceFile, lies_in
from dagengine.runtime.cache.keys import file_keys
from dagengine.runtime.cache.pacing import PACE
from dagengine.runtime.cache.reads import READS
from dagengine.runtime.cache.store import LoadRequest, Policy, Source, are_settled
from dagengine.runtime.memory import Budget
from formats import filesystem
from formats.interface import Split
from formats.layout import Listing
from formats.read import decoded_bytes, whole_files
from formats.stores.store import in_parallel
from formats.table import Table
from formats.types import Field, HiveType
from planner.settings import Settings

_Piece = tuple[Segment, int, int]  # some rows of a segment: where they start and end
_TICK_SECONDS = 0.02  # worth waiting for a new file to settle, if the others are cached


def load_columns(request: LoadRequest, settings: Settings, stop: Event) -> Columns | None:
    """Return the columns: none if they are not due yet, and None if they do not fit or cannot be read."""
    return _Load(request, settings, stop).columns() if request.file_bytes else None


def store_columns(
    table: Table, files: Sequence[Listing], columns: Sequence[Field], settings: Settings, stop: Event
) -> list[str]:
    """Put the columns on disk now. Return the names of those that could not be."""
    budget = Budget.of(settings)
    policy = Policy(budget.cache, budget.largest_cached_column, after_reads=0)

    def load(types: Mapping[str, HiveType]) -> _Load:
        return _Load(LoadRequest(Source(None), table, files, types, budget.cache, policy), settings, stop)

    types = {column.name: column.type for column in columns}
    if load(types).columns() is None:  # they may fit one at a time
        for name, declared in types.items():
            load({name: declared}).columns()
    return [name for names in load(types).missing().values() for name in names]


class _Load:
    def __init__(self, request: LoadRequest, settings: Settings, stop: Event) -> None:
        self._request, self._table, self._policy = request, request.table, request.policy
        self._tuning, self._stop = settings.tuning, stop
        files = whole_files(request.files)
        self._files = dict(zip(file_keys(self._table, files), files, strict=True))
        self._is_small = request.file_bytes <= self._tuning.small_table_bytes
        self._disk = DiskCache.of(settings)
        uses_disk = self._disk.asked_bytes != 0 and not self._table.temporary
        self._stores = uses_disk and not (self._is_small and self._policy.after_reads)
        self._segments = self._current(self._disk.segments(self._table)) if uses_disk else []
        self._held: dict[tuple[Segment, str], CachedColumn] = {}
        self._having = {name: [each for each in self._segments if each.has(name)] for name in request.types}

    def columns(self) -> Columns | None:
        while True:  # again if an entry proves damaged
            if missing := self.missing():
                if not self._policy.will_run or not self._is_due(missing):
                    return {}
                if not self._fill(missing):
                    return None
            pieces = {name: self._pieces(name) for name in self._request.types}
            if self._is_sliver(pieces):
                return {}
            if all(self._map(segment, name) for name, own in pieces.items() for segment, _, _ in own):
                return self._merged(pieces)

    def _current(self, segments: list[Segment]) -> list[Segment]:
        """Erase the segments with remote files that have changed, since only a scan has the credentials to tell."""
        locations = {each.location for each, _ in self._request.files if not filesystem.is_local(each.location)}
        if not locations:
            return segments
        listed = {each.file.path: list(each.file.version) for each in self._files.values()}
        for segment in (current := list(segments))[:]:
            if any(listed.get(path) != version and lies_in(path, locations) for _, path, version, _ in segment.files):
                segment.erase()
                current.remove(segment)
        return current

    def missing(self) -> dict[tuple[str, ...], list[str]]:
        """Return the columns that some files have not given yet, by the keys of those files."""
        missing = defaultdict(list)
        for name, segments in self._having.items():
            cached = set().union(*(segment.spans for segment in segments))
            if keys := tuple(key for key in self._files if key not in cached):
                missing[keys].append(name)
        return missing

    def _is_due(self, missing: Mapping[tuple[str, ...], Sequence[str]]) -> bool:
        """Decide whether to fill the cache now. If not, count the read."""
        after_reads, tuning = self._policy.after_reads, self._tuning
        files = [self._files[key].file for key in set().union(*missing)]
        if not after_reads:
            return are_settled(files, inf)
        # Where most files are cached, reading the few others is quicker than reading them all.
        most = self._request.file_bytes * tuning.top_up_share
        wanted = {keys: names for keys, names in missing.items() if self._size(keys) > most}
        if not wanted:
            return are_settled(files, _TICK_SECONDS)
        log = self._disk.reads_path(self._table) if self._stores else None
        reads = [(name, keys) for keys, names in wanted.items() for name in names]
        counts = [READS.count(log, name, keys) for name, keys in reads]
        extra = min(map(sum, counts)) - after_reads
        repeats = max(self._policy.repeats, min(processes for _, processes in counts))
        if not self._is_parquet:  # a scan of these takes nearly as long as filling does
            repeats = max(repeats, extra + bool(extra))
        is_due = extra >= 0 and (self._is_small or PACE.allows(repeats, lambda: self._seconds(wanted), tuning))
        is_due = is_due and are_settled(files, 0)
        for name, keys in reads:
            (READS.forget if is_due else READS.add)(log, name, keys)
        return is_due

    @property
    def _is_parquet(self) -> bool:
        return "parquet" in self._table.storage.input_format

    def _size(self, keys: Sequence[str]) -> int:
        return sum(self._files[key].length for key in keys)

    def _seconds(self, missing: Mapping[tuple[str, ...], Sequence[str]]) -> float:
        """Estimate the CPU time that filling would add."""
        from dagengine.runtime.cache.decode import UNREADABLE

        size = 0.0
        for keys, names in missing.items():
            try:
                told = decoded_bytes(self._table, [self._files[key] for key in keys], names)
            except UNREADABLE:
                return inf
            size += told or self._size(keys) * len(names) / len(self._table.columns)
        return size * self._tuning.fill_seconds_per_byte

    def _fill(self, missing: Mapping[tuple[str, ...], Sequence[str]]) -> bool:
        from dagengine.runtime.cache.decode import UNREADABLE, read_files
        from dagengine.runtime.cache.narrow import encode

        request, tuning = self._request, self._tuning
        if not request.may_fit:
            return False
        for keys, names in missing.items():
            files = [self._files[key] for key in keys]
            room = request.max_bytes - sum(column.bytes for column in self._held.values())
            try:
                with PACE.charged() if self._is_parquet else nullcontext():
                    read = read_files(self._table, files, names, room, self._policy.largest, self._stop, tuning)
            except CancelledError:
                raise
            except UNREADABLE:
                return False
            if read is None:
                return False
            decoded, rows = read
            with PACE.charged():
                columns = {name: encode(decoded.pop(name), request.types[name], tuning) for name in names}
                segment = self._store(keys, rows, columns)
            for name, column in columns.items():
                self._held[segment, name] = column
                self._having[name].append(segment)
        return True

    def _store(self, keys: Sequence[str], rows: Sequence[int], columns: Columns) -> Segment:
        """Make a segment of these files. If it cannot be written, it serves this process alone."""
        files = [
            SourceFile(key, self._files[key].file.path, list(self._files[key].file.version), count)
            for key, count in zip(keys, rows, strict=True)
        ]
        if self._stores:
            from dagengine.runtime.cache.entry import UNWRITABLE, write_entry

            try:
                segment = self._disk.add_segment(self._table, files, sum(each.bytes for each in columns.values()))
                for name, column in columns.items():
                    write_entry(segment.path(name), column)
                return segment
            except UNWRITABLE:
                self._disk.forget_reads(self._table)  # or every later process would fill in vain
        return Segment("", self._table.full_name, (), files)

    def _pieces(self, name: str) -> list[_Piece]:
        """Return the runs of rows that make up a column, in the order of the files. Larger segments are preferred."""
        segments = sorted(self._having[name], key=lambda each: len(each.spans.keys() & self._files.keys()))
        places = {key: (segment, *span) for segment in segments for key, span in segment.spans.items()}
        pieces: list[_Piece] = []
        for segment, start, end in map(places.__getitem__, self._files):
            if pieces and pieces[-1][0] is segment and pieces[-1][2] == start:
                pieces[-1] = segment, pieces[-1][1], end
            elif end > start:
                pieces.append((segment, start, end))
        return pieces

    def _is_sliver(self, pieces: Mapping[str, Sequence[_Piece]]) -> bool:
        """Whether so few rows of large segments are wanted that their files are quicker to read than the checksums."""
        own = next(iter(pieces.values()))
        held = sum(file.rows for segment in {each for each, _, _ in own} for file in segment.files)
        wanted = sum(end - start for _, start, end in own)
        return held > self._tuning.large_segment_rows and wanted < held * self._tuning.segment_min_share

    def _map(self, segment: Segment, name: str) -> bool:
        if (segment, name) not in self._held:
            from dagengine.runtime.cache.entry import read_entry

            if not (column := read_entry(segment.path(name), self._request.types[name])):
                self._having[name].remove(segment)
                return False
            self._held[segment, name] = column
        return True

    def _merged(self, pieces: Mapping[str, Sequence[_Piece]]) -> Columns | None:
        from dagengine.runtime.cache.merge import merge

        request = self._request
        heights = {sum(end - start for _, start, end in own) for own in pieces.values()}
        runs = {name: [(self._held[s, name], start, end) for s, start, end in own] for name, own in pieces.items()}
        size = sum(each.bytes * (end - start) / each.info.rows for own in runs.values() for each, start, end in own)
        if len(heights) > 1 or 0 in heights or size > request.max_bytes:
            return None
        if any(column.mapped for column in self._held.values()) and not self._may_read():
            return {}
        columns = {name: merge(own, request.types[name], request.file_bytes) for name, own in runs.items()}
        for name, own in pieces.items():
            segments = {segment for segment, _, _ in own}
            # A dictionary must hold no string of a file outside its segment, or erasing that file would miss it.
            are_whole = all(each.spans.keys() <= self._files.keys() for each in segments)
            if (
                len(segments) > self._tuning.max_merged_segments
                and are_whole
                and self._stores
                and self._policy.will_run
            ):
                self._compact(name, columns[name], segments)
        return columns

    def _may_read(self) -> bool:
        """Whether this session could read the files themselves. If not, the ordinary scan says why."""
        from dagengine.runtime.cache.decode import UNREADABLE

        files = list(self._files.values())
        with suppress(OSError, *UNREADABLE):
            in_parallel(_read_a_byte, [each for each in files if not each.file.store.is_local])
            return all(os.access(each.file.path, os.R_OK) for each in files if each.file.store.is_local)
        return False

    def _compact(self, name: str, column: CachedColumn, segments: set[Segment]) -> None:
        """Store a column that came from many segments as one, in place of those that it makes needless."""
        rows = {file.key: file.rows for segment in self._having[name] for file in segment.files}
        whole = replace(column, values=column.values.rechunk())
        if self._store(list(self._files), [rows[key] for key in self._files], {name: whole}).folder:
            for segment in segments:
                if segment.folder:
                    segment.remove(name)


def _read_a_byte(file: Split) -> None:
    with file.file.open() as opened:
        opened.read(1)
