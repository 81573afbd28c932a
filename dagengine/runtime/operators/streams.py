"""Between a lazy frame and a stream of batches, for rows that may be too many to hold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import polars as pl
from polars.io.plugins import register_io_source

from dagengine.runtime.edges import concatenate, no_rows
from dagengine.runtime.spill import slices
from formats.values.sizes import expanded_size, size_of
from planner.plan.expressions import Column

Batches = Iterator[pl.DataFrame]

BATCH_ROWS = 100_000
_MOST_BATCH_BYTES = 8 << 20


def lazy(read: Callable[[], Batches], columns: Sequence[Column]) -> pl.LazyFrame:
    return lazy_frame(read, no_rows(columns).schema)


def lazy_frame(read: Callable[[], Batches], schema: pl.Schema) -> pl.LazyFrame:
    names = schema.names()

    def source(*_hints: object) -> Batches:
        for batch in read():
            batch = batch[names] if names else pl.DataFrame([pl.Series("_").clear(batch.height)])
            yield from batch.iter_slices(BATCH_ROWS)

    frame = register_io_source(source, schema=schema or {"_": pl.Null()})
    # This keeps filters, projections and limits away from the source, which would have to apply them.
    frame = frame.map_batches(
        lambda batch: batch, predicate_pushdown=False, projection_pushdown=False, slice_pushdown=False, streamable=True
    )
    return frame if names else frame.drop("_")


def whole_if_fits(batches: Batches, max_bytes: int, rows: int = 0) -> pl.DataFrame | Batches:
    """Join one or more batches if they fit in `max_bytes` or have at most `rows` rows. If not, give them all back."""
    held: list[pl.DataFrame] = []
    for batch in batches:
        held.append(batch)
        max_bytes, rows = max_bytes - size_of(batch), rows - batch.height
        if max_bytes < 0 and rows < 0:
            return chain((held.pop(0) for _ in range(len(held))), batches)
    return concatenate(held)


def regrouped(batches: Iterable[pl.DataFrame], most: int) -> Batches:
    """Join and cut batches, in order, into frames of about `most` bytes. None is empty."""
    waiting: list[pl.DataFrame] = []
    filled = 0
    for batch in batches:
        for part, size in slices(batch, expanded_size(batch), most):
            if waiting and filled + size > most:
                yield concatenate(waiting)
                waiting, filled = [], 0
            waiting += [part] if part.height else []
            filled += size
    if waiting:
        yield concatenate(waiting)


def batch_bytes(max_bytes: int) -> int:
    """The size for batches of multiplied rows, of which Polars has several under way at once."""
    return max(min(max_bytes // 4, _MOST_BATCH_BYTES), 1)


def value_sizes(values: pl.Series) -> pl.Series:
    """Guess each value's bytes."""
    if values.dtype == pl.List:
        lengths = values.list.len()
    elif values.dtype in (pl.String, pl.Binary):
        lengths = values.cast(pl.Binary).bin.size()
    else:
        lengths = pl.zeros(len(values), pl.Int64, eager=True)
    lengths = lengths.cast(pl.Int64).fill_null(0) + 1
    return lengths * (size_of(values.to_frame()) // max(int(lengths.sum()), 1) + 1)


def cuts(sizes: pl.Series, most: int) -> Iterator[tuple[int, int]]:
    """Yield the start and length of each run of items that take about `most` bytes together."""
    start = 0
    for count in (sizes.cum_sum() // most).rle().struct.field("len"):
        yield start, count
        start += count
