"""Reads Parquet a row group at a time, where Polars cannot scan the files in place.

Of a remote file, only the row groups and columns that a scan needs are fetched, each with a ranged request.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from formats.interface import Request, Split
from formats.parquet.footer import POLARS_FAILURES, leave_to_arrow, needs_arrow, read_footer, read_frame
from formats.parquet.scanning import find_columns, scan_copy
from formats.parquet.sizes import is_too_large, wanted_size
from formats.parquet.statistics import group_offsets, read_groups
from formats.scanning.blocks import may_match
from formats.scanning.streaming import Piece, stream_splits
from formats.stores.store import reporting
from formats.stores.temporary import temporary_folder

_GAP_BYTES = 1 << 20  # less than this arrives sooner than the answer to another request
_SHORT_COLUMN_BYTES = 1 << 18


def scan(request: Request) -> pl.LazyFrame:
    return stream_splits(request, _pieces, expands=True)


def _pieces(request: Request, split: Split) -> Iterator[Piece]:
    names = {condition.column for condition in request.conditions}
    tested = [column for column in request.encoding.columns if column.name in names]
    sources = find_columns(split.file, request.encoding, tested)
    groups = read_groups(split.file, frozenset(sources.values()))
    described = {
        column.name: groups.columns[name]
        for column in tested
        if (name := sources.get(column.name)) and groups.describes(name, column.type)
    }
    for group, (offset, rows) in enumerate(zip(group_offsets(split.file), groups.rows, strict=True)):
        known = {name: parts[group] for name, parts in described.items()}
        if rows and split.start <= offset < split.end and may_match(known, rows, request.conditions):
            if needs_arrow(split.file) or is_too_large(request, split.file):
                # A piece is held whole, so each batch is one.
                yield from (iter([batch]) for batch in _in_batches(request, split, group))
            else:
                yield _read_group(request, split, group)


def _in_batches(request: Request, split: Split, group: int) -> Iterator[pl.DataFrame]:
    """Arrow holds a page and a dictionary of every column, which is more than the whole of many short columns."""
    if needs_arrow(split.file) or wanted_size(request, split.file).group > len(request.wanted) * _SHORT_COLUMN_BYTES:
        return _decode_with_arrow(request, split, group)
    return (part for rows in _read_group(request, split, group) for part in rows.iter_slices(rows.height // 32 + 1))


def _decode_with_arrow(request: Request, split: Split, group: int) -> Iterator[pl.DataFrame]:
    from formats.parquet.decoding import decode_group

    return decode_group(request, split, group)


def _read_group(request: Request, split: Split, group: int) -> Piece:
    """Polars decodes a sparse copy of the file, which has holes for all that is not needed."""
    file, footer = split.file, read_footer(split.file)
    wanted = find_columns(file, request.encoding, request.wanted).values()
    if not request.schema.keys() - request.constants.columns:
        yield pl.DataFrame(height=footer.group_rows[group])
        return
    with (
        reporting("buffer", file.path),
        temporary_folder() as folder,
        open(f"{folder}/copy", "wb") as copy,
        file.open() as source,
    ):
        frame = read_frame(file)
        copy.write(frame[:4])
        copy.seek(file.size - len(frame[4:]))
        copy.write(frame[4:])
        for start, end in _joined(footer.chunk_ranges(group, wanted)):
            source.seek(copy.seek(start))
            copy.write(source.read(end - start))
        copy.flush()
        try:
            rows = iter([scan_copy(replace(request, constants=pl.DataFrame()), split, group, copy.name).collect()])
        except POLARS_FAILURES:
            leave_to_arrow(file)
            rows = _decode_with_arrow(request, split, group)
    yield from rows


def _joined(ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if joined and start - joined[-1][1] < _GAP_BYTES:
            start = joined.pop()[0]
        joined.append((start, end))
    return joined
