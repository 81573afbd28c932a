"""Keeping rows for later: in memory while the budget for edges lasts, and after that on disk.

A spill file has no name, so no other user can open it, and the system frees it however the process ends.
"""

import errno
import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from threading import RLock
from traceback import clear_frames
from typing import Protocol

import polars as pl

from dagengine.runtime.memory import Budget
from formats.errors import FileError, OutageError, is_outage
from formats.values.sizes import size_of
from planner.physical.record import Counters
from planner.settings.capacity import SPILL_DIRECTORY

_FILE_BYTES = 1 << 30  # tasks share files, so that few are open; a file goes when its last block does


# In Arrow's newer form, a nested string is written with all the text that it shares a buffer with.
_PLAIN_STRINGS = pl.CompatLevel.oldest()
_lock = RLock()  # a collection of garbage may free a piece while this is held
_filling: "weakref.WeakValueDictionary[str, _SpillFile]" = weakref.WeakValueDictionary()  # by directory


class Piece(Protocol):
    """Some rows. Dropping the last reference frees their memory or their place on disk."""

    @property
    def bytes(self) -> int: ...

    def read(self, work: Counters) -> pl.DataFrame: ...


class MemoryPiece:
    total = 0  # bytes, in the whole process

    def __init__(self, frame: pl.DataFrame, size: int) -> None:
        self._frame, self.bytes = frame, size
        with _lock:
            MemoryPiece.total += size

    def __del__(self) -> None:
        with _lock:
            type(self).total -= self.bytes

    def read(self, work: Counters) -> pl.DataFrame:
        return self._frame


class _SpillFile:
    def __init__(self, directory: str) -> None:
        from tempfile import TemporaryFile

        os.makedirs(directory, 0o700, exist_ok=True)
        file = TemporaryFile(buffering=0, dir=directory)  # noqa: SIM115
        weakref.finalize(self, file.close)
        self.descriptor, self.size = file.fileno(), 0


@dataclass(frozen=True)
class _SpilledPiece:
    file: _SpillFile
    start: int
    length: int
    bytes: int  # in memory

    def read(self, work: Counters) -> pl.DataFrame:
        work.scratch_bytes_read += self.length
        return pl.read_ipc_stream(os.pread(self.file.descriptor, self.length, self.start))


@dataclass(frozen=True)
class NamedFile:
    """Map output on mr, which people may want to look at. It lies in the session's private directory."""

    path: str
    bytes: int

    def read(self, work: Counters) -> pl.DataFrame:
        work.scratch_bytes_read += self.bytes
        return pl.scan_ipc(self.path, glob=False, hive_partitioning=False).collect()


def slices(frame: pl.DataFrame, size: int, most: int) -> Iterator[tuple[pl.DataFrame, int]]:
    """Cut a frame of `size` bytes into parts of about `most`, and yield each with its size."""
    if size <= most:
        yield frame, size
    else:
        for part in frame.iter_slices(max(1, frame.height * most // size)):
            yield part, size * part.height // frame.height


def as_arrow(frame: pl.DataFrame) -> BytesIO:
    # Writing locks the frame and then waits for the interpreter, which deadlocks if another thread reads that frame.
    return frame.clone().write_ipc_stream(None, compat_level=_PLAIN_STRINGS)


def compacted(frame: pl.DataFrame) -> pl.DataFrame:
    """Copy the strings. A few rows picked from many keep the text of all of them in memory."""
    frame = frame.with_columns(texts + "" for texts in frame if texts.dtype == pl.String)
    names = [name for name, dtype in frame.schema.items() if dtype.is_nested() or dtype == pl.Binary]
    return frame.with_columns(pl.read_ipc_stream(as_arrow(frame[names]).getvalue())) if names else frame


def keep(frame: pl.DataFrame, budget: Budget, work: Counters, compact: bool = False) -> list[Piece]:
    size = size_of(frame)
    if size and MemoryPiece.total + size > budget.edges:
        return spill(frame, budget, work)
    return [MemoryPiece(compacted(frame) if compact else frame, size)]


def spill(frame: pl.DataFrame, budget: Budget, work: Counters) -> list[Piece]:
    directory = budget.directory
    blocks: list[Piece] = []
    for part, size in slices(frame, size_of(frame), min(budget.tuning.spill_piece_bytes, budget.task_bytes)):
        data = as_arrow(part).getbuffer()
        with _writing_to(directory, f"Free some space there, or set {SPILL_DIRECTORY.name} to a directory with more"):
            with _lock:
                if (file := _filling.get(directory)) is None or file.size > _FILE_BYTES:
                    file = _filling[directory] = _SpillFile(directory)
                block = _SpilledPiece(file, file.size, len(data), size)
                file.size += block.length
            written = 0
            while written < block.length:
                written += os.pwrite(file.descriptor, data[written:], block.start + written)
        blocks.append(block)
        work.scratch_bytes_written += block.length
    work.spills += 1
    return blocks


def write_named(frame: pl.DataFrame, path: str, work: Counters) -> NamedFile:
    with _writing_to(os.path.dirname(path), "Free some space there"):
        frame.write_ipc(path, compat_level=_PLAIN_STRINGS)
    file = NamedFile(path, Path(path).stat().st_size)
    work.scratch_bytes_written += file.bytes
    work.spills += 1
    return file


def clear_tracebacks(error: BaseException | None) -> None:
    """Free the rows that an error's traceback refers to, since a caller may keep the error for long."""
    while error:
        clear_frames(error.__traceback__)
        error = error.__context__


@contextmanager
def _writing_to(directory: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror or str(error)
        kind = OutageError if is_outage(error) else FileError
        raise kind(f"Cannot write to the scratch directory {directory}: {cause}. {remedy}.") from error
