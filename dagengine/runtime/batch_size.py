"""Polars has one batch size for the whole process, so tasks that want different sizes take turns."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition

import polars as pl


class _BatchSizeLock:
    def __init__(self) -> None:
        self._changed = Condition()
        self._size: int | None = None
        self._users = 0
        self._former: int | None = None  # the size that the program had set

    @contextmanager
    def using(self, size: int | None) -> Iterator[None]:
        """Run the block with batches of this many rows; None is Polars' own choice."""
        with self._changed:
            self._changed.wait_for(lambda: not self._users or self._size == size)
            self._users += 1
            self._set(size)
        try:
            yield
        finally:
            with self._changed:
                self._users -= 1
                if not self._users:
                    self._set(None)
                    self._changed.notify_all()

    def _set(self, size: int | None) -> None:
        if size != self._size:
            if self._size is None:
                self._former = int(os.environ.get("POLARS_IDEAL_MORSEL_SIZE") or 0) or None
            self._size = size
            pl.Config.set_streaming_chunk_size(size or self._former)


batches_of = _BatchSizeLock().using
