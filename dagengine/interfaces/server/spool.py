"""A result's rows between the thread that makes them and the client that fetches them.

The query runs ahead of the client, so that a client that stops reading holds no table's lock. Rows that were
fetched are kept for FETCH_FIRST: the first in memory, and the rest on disk.
"""

import pickle
import shutil
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Condition

from dagengine.interfaces.server.columns import Batch, Slice
from dagengine.interfaces.server.failures import Failure

MEMORY_BYTES = 16 << 20  # of the first batches, which stay in memory, and of later ones until they are fetched
REWIND_BYTES = 4 << 30  # a larger result is not kept once fetched, so that a long export cannot fill the disk
UNREAD_BYTES = 1 << 30  # the query pauses this far ahead of its client
PAGE_BYTES = 32 << 20


@dataclass
class _Entry:
    batch: Batch | None
    height: int
    size: int
    path: Path | None = None


class Spool:
    def __init__(self, make_directory: Callable[[], str]) -> None:
        self.position = 0  # rows fetched
        self._make_directory = make_directory
        self._directory = ""
        self._changed = Condition()
        self._unread: deque[_Entry] = deque()
        self._fetched: list[_Entry] | None = []  # for `rewind`; None once the result is too large for that
        self._offset = 0  # in the first unread batch
        self._rows = self._bytes = self._unread_bytes = 0
        self._ended = self._hurried = False
        self._failure: Failure | None = None

    @property
    def has_more(self) -> bool:
        return bool(self._unread or self._failure) or not self._ended

    def add(self, batch: Batch) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._unread_bytes < UNREAD_BYTES or self._hurried)
            if self._ended:
                return
            entry = _Entry(batch, batch.height, batch.size)
            if self._bytes + entry.size > REWIND_BYTES:
                for fetched in self._fetched or ():
                    _delete(fetched)
                self._fetched = None
            must_wait = self._unread_bytes >= MEMORY_BYTES
            if must_wait or (self._bytes >= MEMORY_BYTES and self._fetched is not None):
                self._directory = self._directory or self._make_directory()
                entry.path = Path(self._directory, str(self._rows))
                entry.path.write_bytes(pickle.dumps(batch, pickle.HIGHEST_PROTOCOL))
                entry.batch = None if must_wait else batch
            self._unread.append(entry)
            self._rows += entry.height
            self._bytes += entry.size
            self._unread_bytes += entry.size
            self._changed.notify_all()

    def hurry(self) -> None:
        """Never pause again: the session has another statement to run."""
        with self._changed:
            self._hurried = True
            self._changed.notify_all()

    def end(self, failure: Failure | None = None) -> None:
        """A failure takes the place of the rows that are still unread."""
        with self._changed:
            self._ended = self._hurried = True
            if failure and not self._failure:
                self._failure, self._fetched = failure, None
                self._unread.clear()
                if self._directory:
                    shutil.rmtree(self._directory, ignore_errors=True)
            self._changed.notify_all()

    def wait(self, rows: int, seconds: float) -> bool:
        """Say whether a full page is there, or no more will come."""
        with self._changed:
            return self._changed.wait_for(
                lambda: self._ended or self._rows - self.position >= rows or self._unread_bytes >= 2 * PAGE_BYTES,
                seconds,
            )

    def take(self, rows: int) -> list[Slice]:
        slices, bytes_left = [], PAGE_BYTES
        with self._changed:
            if self._failure:
                raise Failure(str(self._failure), self._failure.sql_state, self._failure.code)
            while self._unread and rows > 0 and bytes_left > 0:
                entry, start = self._unread[0], self._offset
                if entry.batch is None:
                    assert entry.path
                    entry.batch = pickle.loads(entry.path.read_bytes())
                count = min(rows, entry.height - start)
                slices.append((entry.batch, start, start + count))
                rows, bytes_left = rows - count, bytes_left - entry.size * count // entry.height
                self.position += count
                self._offset = (start + count) % entry.height
                if not self._offset:
                    self._unread_bytes -= self._unread.popleft().size
                    if self._fetched is None:
                        _delete(entry)
                    else:
                        self._fetched.append(entry)
                        entry.batch = None if entry.path else entry.batch
            self._changed.notify_all()
        return slices

    def rewind(self) -> None:
        with self._changed:
            if not self.position or self._failure:
                return
            if self._fetched is None:
                raise Failure(
                    f"A result of over {REWIND_BYTES >> 30} GB cannot be fetched twice. Run the query again.", "HY106"
                )
            self._unread.extendleft(reversed(self._fetched))
            self._fetched, self._unread_bytes, self._offset, self.position = [], self._bytes, 0, 0


def _delete(entry: _Entry) -> None:
    if entry.path:
        entry.path.unlink()
