"""Decodes one stripe."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice, starmap
from math import ceil
from typing import Any

import polars as pl
import pyarrow as pa
from pyarrow import orc

from formats import types
from formats.conversion.arrow import for_polars, frame_of_arrays
from formats.conversion.conform import Origin, conform_batch, contains, evolve, named, project
from formats.conversion.objects import from_python
from formats.layout import DataFile
from formats.orc.batching import Batching, choose_batching
from formats.orc.footer import open_rows, read_footer
from formats.orc.statistics import may_have_null_keys
from formats.orc.timestamps import correct, offset_in_1970
from formats.scanning.streaming import Piece
from formats.scanning.zones import machine_zone
from formats.tuning import FormatTuning
from formats.types import CharType, Field

Part = tuple[dict[str, Any], int]  # some of a batch's arrays, and its height

# Arrow's allocator keeps its pages by thread, so threads that outlive a scan spare the next one from faulting them in.
_DECODERS = ThreadPoolExecutor(pl.thread_pool_size(), "orc")


def read_stripe(
    file: DataFile, stripe: int, wanted: Sequence[Field], sources: Mapping[str, str], batching: Batching
) -> Piece:
    """Threads that share the columns start now, before a batch is asked for."""
    if read_footer(file).bare:
        return _read_bare(file, stripe, wanted, sources, batching.rows)
    stored = read_footer(file).columns
    used = set(sources.values())
    names = [name for name in stored if name in used]
    if keyless := [name for name in names if may_have_null_keys(file, name)]:  # on which Arrow aborts the process
        return _read_rows(file, stripe, wanted, sources, keyless, batching.rows)
    padded = [name for name in names if isinstance(stored[name], CharType)]

    def conformed(frames: Piece) -> Piece:
        done = 0
        try:
            for frame in frames:
                if padded:
                    frame = frame.with_columns(pl.selectors.by_name(padded).as_expr().str.strip_chars_end(" "))
                yield conform_batch(frame, wanted, sources, origin=Origin.ORC)
                done += frame.height
        except pa.ArrowCapacityError:  # a run of values far longer than the file's average
            if batching.rows == 1:
                raise
            yield from _after(done, read_stripe(file, stripe, wanted, sources, Batching(ceil(batching.rows / 64))))
        except pa.ArrowException:
            if not (timed := [name for name in names if contains(stored[name], types.TIMESTAMP)]):
                raise
            # Arrow refuses timestamps outside 1677 to 2262.
            yield from _read_rows(file, stripe, wanted, sources, timed, batching.rows, done)

    return conformed(_read_columns(file, stripe, names, batching))


def read_whole(file: DataFile, columns: Sequence[Field], tuning: FormatTuning) -> Piece:
    """Read every row of columns that are named as in the file."""
    names = {column.name: column.name for column in columns}
    for stripe in range(len(read_footer(file).stripe_rows)):
        yield from read_stripe(file, stripe, columns, names, choose_batching(file, stripe, frozenset(names), tuning))


def arrow_batches(file: DataFile, stripe: int, names: Sequence[str], rows: int) -> Iterator[Any]:
    wanted = set(names)
    places = [place for place, name in enumerate(read_footer(file).columns) if name in wanted]
    with pa.OSFile(file.path) if file.store.is_local else file.open() as source:
        yield from orc.ORCFile(source).iter_batches(rows, [stripe], places)


def _after(skip: int, batches: Piece) -> Piece:
    for batch in batches:
        if skip < batch.height:
            yield batch.slice(skip)
        skip = max(0, skip - batch.height)


def _read_columns(file: DataFile, stripe: int, names: Sequence[str], batching: Batching) -> Piece:
    """Arrow decodes on one thread, so each group of columns gets a reader. Few columns also stay in a core's cache."""
    if not batching.groups:
        return starmap(frame_of_arrays, _read_group(file, stripe, names, batching))
    groups = [_read_group(file, stripe, group, batching) for group in batching.groups]

    def start(group: Iterator[Part]) -> Future[list[Part]]:
        # A reader that runs to its end frees its buffers at once, and the next finds them in the processor's cache.
        return _DECODERS.submit(list, islice(group, 1) if batching.streamed else group)

    def joined(ahead: list[Future[list[Part]]]) -> Piece:
        left = read_footer(file).stripe_rows[stripe]
        while ahead:
            awaited, ahead, runs = ahead, [], []
            for group, future in zip(groups, awaited, strict=True):
                runs.append(future.result())
                if 0 < (rows := sum(height for _, height in runs[-1])) < left:
                    ahead.append(start(group))  # without waiting for the other groups
            left -= rows
            for parts in zip(*runs, strict=True):
                yield frame_of_arrays(dict(chain.from_iterable(arrays.items() for arrays, _ in parts)), parts[0][1])

    return joined([start(group) for group in groups])


def _read_group(file: DataFile, stripe: int, names: Sequence[str], batching: Batching) -> Iterator[Part]:
    for batch in arrow_batches(file, stripe, names, batching.rows):
        arrays = (for_polars(array, partial(_correct_array, file, stripe)) for array in batch.columns)
        yield dict(zip(batch.schema.names, arrays, strict=True)), batch.num_rows


def _correct_array(file: DataFile, stripe: int, times: Any) -> Any:
    if times.type.tz or not (offset := offset_in_1970(read_footer(file).stripe_zones[stripe] or machine_zone())):
        return times
    nanos = correct(times.view(pa.int64()).fill_null(0).to_numpy(), offset)
    return pa.array(nanos, times.type, mask=times.is_null().to_numpy(zero_copy_only=False))


def _read_bare(file: DataFile, stripe: int, wanted: Sequence[Field], sources: Mapping[str, str], size: int) -> Piece:
    """Arrow reads only files whose rows are structs."""
    ((name, stored),) = read_footer(file).columns.items()
    columns = {
        column.name: evolve(pl.col(name), stored, column.type, Origin.ORC)
        if column.name in sources
        else pl.lit(None, column.type.dtype)
        for column in wanted
    }
    with open_rows(file) as reader:
        rows = reader.read_stripe(stripe)
        while values := rows.read(size):
            yield project(from_python(values, stored).to_frame(name), columns, list(columns))


def _read_rows(
    file: DataFile,
    stripe: int,
    wanted: Sequence[Field],
    sources: Mapping[str, str],
    names: Sequence[str],
    size: int,
    skip: int = 0,
) -> Piece:
    """Have pyorc read the named columns, and Arrow the others."""
    stored = read_footer(file).columns
    slow = [column for column in wanted if sources.get(column.name) in names]
    quick = [column for column in wanted if column not in slow]
    quick_sources = {column.name: sources[column.name] for column in quick if column.name in sources}
    converted = {
        column.name: evolve(named(sources[column.name]), stored[sources[column.name]], column.type, Origin.ORC)
        for column in slow
    }
    with open_rows(file, names) as reader:
        rows = islice(reader.read_stripe(stripe), skip, None)
        for batch in _after(skip, read_stripe(file, stripe, quick, quick_sources, Batching(size))):
            values = zip(names, zip(*islice(rows, batch.height), strict=True), strict=True)
            frame = pl.DataFrame([from_python(each, stored[name]).alias(name) for name, each in values])
            frame = project(frame, converted, list(converted))
            yield pl.DataFrame([*batch, *frame])[[column.name for column in wanted]]
