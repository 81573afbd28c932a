"""A remote file that fetches the ranges it is asked for, and reads further ahead the longer it is read in order."""

import io
import os
from collections.abc import Callable
from typing import Any

_LEAST_BYTES = 1 << 16
_MOST_AHEAD_BYTES = 1 << 23


class RangedFile(io.RawIOBase):
    def __init__(self, fetch: Callable[[int, int], bytes], size: int) -> None:
        self._fetch = fetch
        self._size = size
        self._position = 0
        self._start, self._held = 0, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        if not 0 <= self._position - self._start < len(self._held):
            in_order = self._position == self._start + len(self._held)
            ahead = min(2 * len(self._held), _MOST_AHEAD_BYTES) if in_order else 0
            end = min(self._position + max(len(buffer), ahead, _LEAST_BYTES), self._size)
            # Footers are read backwards from the end, so a short range there grows towards the start.
            start = min(self._position, max(end - _LEAST_BYTES, 0))
            self._start, self._held = start, self._fetch(start, end)
        data = memoryview(self._held)[self._position - self._start :][: len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
