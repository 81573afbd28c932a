"""Encodes the batches of one file on several cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

import polars as pl

from formats.interface import WriteOptions

T = TypeVar("T")

_COPIES = 3  # of a batch: its rows, their converted form and their encoded form


def encode_in_parallel(
    encode: Callable[[pl.DataFrame], T], batches: Iterable[pl.DataFrame], options: WriteOptions
) -> Iterator[T]:
    """Give each batch's result, in order. Later batches are made meanwhile, as far as there is room for them."""
    threads = options.threads or pl.thread_pool_size()
    if threads == 1:
        yield from map(encode, batches)
        return
    pending: deque[tuple[Future[T], float]] = deque()
    with ThreadPoolExecutor(threads, "encode") as pool:
        for batch in batches:
            pending.append((pool.submit(copy_context().run, encode, batch), batch.estimated_size() * _COPIES))
            del batch
            while len(pending) > threads or sum(size for _, size in pending) > options.room:
                yield pending.popleft()[0].result()
        while pending:
            yield pending.popleft()[0].result()
