"""Decodes Parquet with Arrow: the files that Polars cannot read, and row groups too large to decode at once."""

from collections.abc import Iterator, Sequence

import polars as pl

from formats.conversion.arrow import from_arrow
from formats.conversion.conform import conform_batch, type_of
from formats.interface import Request, Split
from formats.parquet.footer import arrow_reader, int96_columns, read_footer, read_schema
from formats.parquet.int96 import exact_timestamps
from formats.parquet.scanning import find_columns, int96_zone
from formats.parquet.sizes import wanted_size
from formats.scanning.streaming import with_offset


def decode_group(request: Request, split: Split, group: int) -> Iterator[pl.DataFrame]:
    """Give a row group in batches of a few megabytes."""
    file = split.file
    sources = find_columns(file, request.encoding, request.wanted)
    names = list(dict.fromkeys(sources.values()))
    times = [name for name in names if name in int96_columns(file)]
    timed = [column for column in request.wanted if sources.get(column.name) in times]
    others = [column for column in request.wanted if column not in timed]
    zone = int96_zone(file, request.encoding) if times else None
    fitting = int(request.tuning.parquet_batch_bytes / max(wanted_size(request, file).row, 1))
    rows = min(max(fitting, 1), request.tuning.parquet_batch_rows)
    nanos = _batches(split, group, times, rows, "ns")
    for batch in _batches(split, group, names, rows, "us"):
        done = conform_batch(batch, others, sources)
        if times:
            finer = next(nanos)
            for column in timed:
                name = sources[column.name]
                exact = exact_timestamps(batch[name], finer[name], type_of(read_schema(file)[name]), column.type, zone)
                done = done.with_columns(exact.alias(column.name))
            done = done[[column.name for column in request.wanted]]
        yield with_offset(request, done, split.start)


def _batches(split: Split, group: int, names: Sequence[str], rows: int, int96_unit: str) -> Iterator[pl.DataFrame]:
    if not names:
        yield pl.DataFrame(height=read_footer(split.file).group_rows[group])
        return
    with split.file.open() as source:
        reader = arrow_reader(split.file, source, int96_unit)
        # By number, since Arrow takes a dot in a name for a step into a struct.
        wanted = set(names)
        leaves = [place for place, path in enumerate(reader.column_paths) if path[0] in wanted]
        for batch in reader.iter_batches(rows, [group], leaves, use_threads=False):
            yield from_arrow(batch)
