"""Makes a lazy frame of batches that Python decodes, several pieces at a time and in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice, takewhile

import polars as pl
from polars.io.plugins import register_io_source

from formats.cancellation import checked, current_check
from formats.errors import reading
from formats.interface import OFFSET, Demand, Request, Split

Piece = Iterator[pl.DataFrame]  # does its work when iterated, on any thread, unless it has set others to do it
Reader = Callable[[Request], Iterator[Piece]]

# Polars takes a few batches before a LIMIT stops it. Slices of the first spare it the wait for larger ones.
_FIRST_SLICES, _LEAST_SLICE_ROWS = 5, 20


def stream(request: Request, reader: Reader, at_once: bool = False, expands: bool = False) -> pl.LazyFrame:
    """With `at_once` the batches are decoded now, which spares a source's planning and its thread.

    So are those of small files, unless they may be large once decoded, which `expands` says.
    """
    schema = request.schema
    if at_once or (not expands and sum(split.length for split in request.splits) <= request.tuning.eager_scan_bytes):
        pieces = list(reader(request))  # so that those which start when they are made all work together
        batches = list(chain.from_iterable(pieces)) or [pl.DataFrame(schema=schema)]
        return (batches[0] if len(batches) == 1 else pl.concat(batches)).lazy()

    check = current_check()

    def source(names: list[str] | None, predicate: object, limit: int | None, batch_size: object) -> Piece:
        narrowed = request if names is None else _narrow(request, names)
        if limit is not None:
            narrowed = replace(narrowed, demand=Demand.FIRST_ROWS)
        pieces = (checked(piece, check) for piece in reader(narrowed))
        for batch in first_rows(_in_order(pieces, narrowed.demand), limit):
            yield batch[names] if names else batch

    # Polars would pickle a filter to hand it to the source, which fails if the filter calls Python. This holds it back.
    return register_io_source(source, schema=schema, is_pure=True).map_batches(
        lambda batch: batch,
        predicate_pushdown=False,
        projection_pushdown=True,
        slice_pushdown=True,
        streamable=True,
        validate_output_schema=False,
    )


def stream_splits(
    request: Request, pieces: Callable[[Request, Split], Iterator[Piece]], at_once: bool = False, expands: bool = False
) -> pl.LazyFrame:
    """Stream a format that reads one split at a time, adding the split's constants and naming its file in errors."""

    def labelled(request: Request, piece: Piece, place: int) -> Piece:
        with reading(request.splits[place].file.path):
            for batch in piece:
                yield add_columns(batch, [column.new_from_index(place, batch.height) for column in request.constants])

    def reader(request: Request) -> Iterator[Piece]:
        for place, split in enumerate(request.splits):
            with reading(split.file.path):
                for piece in pieces(request, split):
                    yield labelled(request, piece, place)

    return stream(request, reader, at_once, expands)


def first_rows(batches: Iterator[pl.DataFrame], limit: int | None) -> Iterator[pl.DataFrame]:
    """Keep to the limit that Polars gives a source, and ask for no batch beyond it."""
    for batch in batches:
        if limit is not None:
            batch = batch.head(limit)
            limit -= batch.height
        yield batch
        if limit == 0:
            return


def add_columns(batch: pl.DataFrame, columns: list[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame([*batch, *columns]) if columns else batch


def with_offset(request: Request, batch: pl.DataFrame, offset: int) -> pl.DataFrame:
    """Add the offset of the block that a batch came from, if it is asked for."""
    return batch.with_columns(pl.lit(offset, pl.Int64).alias(OFFSET)) if request.offsets else batch


def _narrow(request: Request, names: list[str]) -> Request:
    return replace(
        request,
        wanted=tuple(column for column in request.wanted if column.name in names),
        constants=pl.DataFrame([column for column in request.constants if column.name in names]),
        offsets=OFFSET in names,
    )


def _in_order(pieces: Iterator[Piece], demand: Demand) -> Piece:
    """Give every piece's batches. Where the first may be all that is wanted, reading ahead waits for it."""
    first: Piece = next(pieces, iter(()))
    if demand is Demand.FIRST_ROWS and (batch := next(first, None)) is not None:
        is_cut = batch.width and batch.height >= _FIRST_SLICES * _LEAST_SLICE_ROWS
        yield from batch.iter_slices(-(-batch.height // _FIRST_SLICES)) if is_cut else [batch]
    second = next(pieces, None)
    yield from first if second is None else _side_by_side(first, second, pieces)


def _side_by_side(first: Piece, second: Piece, others: Iterator[Piece]) -> Piece:
    from concurrent.futures import ThreadPoolExecutor

    stopped = threading.Event()
    workers = pl.thread_pool_size()

    def drain(piece: Piece) -> list[pl.DataFrame]:
        return list(takewhile(lambda _: not stopped.is_set(), piece))

    pool = ThreadPoolExecutor(workers, "scan")
    try:
        ahead = deque([pool.submit(drain, second)])
        opening = list(islice(first, 1))  # which does not wait for the rest of its piece
        ahead.appendleft(pool.submit(drain, first))
        yield from opening
        while ahead:
            ahead.extend(pool.submit(drain, piece) for piece in islice(others, workers + 1 - len(ahead)))
            yield from ahead.popleft().result()
    finally:
        stopped.set()
        pool.shutdown(wait=False, cancel_futures=True)
