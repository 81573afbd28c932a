"""A query's rows on their way to the client."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import polars as pl

from dagengine.runtime.spill import clear_tracebacks
from formats.errors import HiveError

_SPOOLED_IN_MEMORY = 16 << 20


class Cursor:
    """Iterates over batches, and releases the query's locks and files when they end or it is closed."""

    def __init__(self, batches: Iterator[pl.DataFrame], held: ExitStack) -> None:
        self._batches = batches
        self._held = held
        self._rows = 0
        self.on_end: Callable[[BaseException | None, int], None] | None = None  # told any error, and the rows given

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> pl.DataFrame:
        try:
            batch = next(self._batches)
        except BaseException as error:
            self.close(None if isinstance(error, StopIteration) else error)
            clear_tracebacks(error)
            raise
        self._rows += batch.height
        return batch

    def close(self, error: BaseException | None = None) -> None:
        self._batches = iter(())
        on_end, self.on_end = self.on_end, None
        try:
            self._held.close()
        finally:
            if on_end:
                on_end(error, self._rows)

    def __del__(self) -> None:
        self.close()

    def spool(self, make_directory: Callable[[], str]) -> None:
        """Finish the query now and keep its unread rows, so that its locks do not hold up the next statement."""
        kept: list[pl.DataFrame | Path | HiveError] = []
        size, directory = 0.0, ""
        try:
            for batch in self:
                size += batch.estimated_size()
                if size < _SPOOLED_IN_MEMORY:
                    kept.append(batch)
                else:
                    directory = directory or make_directory()
                    batch.write_ipc(path := Path(directory, str(len(kept))))
                    kept.append(path)
        except HiveError as error:
            kept.append(error)
        self._batches = map(_restore, kept)


def _restore(item: pl.DataFrame | Path | HiveError) -> pl.DataFrame:
    if isinstance(item, HiveError):
        raise item
    if isinstance(item, pl.DataFrame):
        return item
    batch = pl.read_ipc(item.read_bytes())
    item.unlink()
    return batch
