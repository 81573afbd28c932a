"""Which columns of which files were wanted and not cached: by this process's statements, and by earlier processes."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from threading import Lock

from dagengine.runtime.cache.disk import open_private

_MOST_COUNTS = 500_000
_MOST_LOG_BYTES = 1 << 20  # a longer log starts again
_KEY_LENGTH = 8  # a mistaken count costs time only

Read = tuple[str, str]  # a column's name and the start of a file's key


class Reads:
    def __init__(self) -> None:
        self._lock = Lock()
        self._statements: Counter[Read] = Counter()
        self._pending: defaultdict[str | None, set[Read]] = defaultdict(set)  # by the table's log
        self._processes: dict[str, Counter[Read]] = {}  # by the log, as it was when this process first needed it
        self._logged: set[Read] = set()

    def count(self, log: str | None, name: str, keys: Sequence[str]) -> tuple[int, int]:
        """Return how many statements of this process, and how many earlier processes, read most of these files."""
        reads = [(name, key[:_KEY_LENGTH]) for key in keys]
        with self._lock:
            if log and log not in self._processes:
                self._processes[log] = _read_log(log)
            earlier = self._processes[log] if log else Counter()
            return _median(self._statements, reads), _median(earlier, reads)

    def add(self, log: str | None, name: str, keys: Sequence[str]) -> None:
        """Note a read. It counts from the next `commit` on, so a statement that names a table twice reads it once."""
        with self._lock:
            self._pending[log].update((name, key[:_KEY_LENGTH]) for key in keys)

    def commit(self) -> None:
        with self._lock:
            if len(self._statements) + len(self._logged) > _MOST_COUNTS:
                self._statements, self._processes, self._logged = Counter(), {}, set()
            while self._pending:
                log, reads = self._pending.popitem()
                self._statements.update(reads)
                if log and (new := reads - self._logged):
                    self._logged |= new
                    _append(log, new)

    def forget(self, log: str | None, name: str, keys: Sequence[str]) -> None:
        """A column that has been loaded needs new reads to be loaded again, so that too many do not thrash."""
        with self._lock:
            for key in keys:
                for counts in (self._statements, self._processes.get(log or "", Counter())):
                    del counts[name, key[:_KEY_LENGTH]]


def _median(counts: Counter[Read], reads: Sequence[Read]) -> int:
    return sorted(counts[each] for each in reads)[len(reads) // 2]


def _append(log: str, reads: Collection[Read]) -> None:
    by_name = defaultdict(list)
    for name, key in reads:
        by_name[name].append(key)
    with suppress(OSError), open(log, "a", encoding="ascii", opener=open_private) as file:
        file.write(f"{json.dumps(by_name)}\n")


def _read_log(log: str) -> Counter[Read]:
    counts: Counter[Read] = Counter()
    with suppress(OSError), open(log, "rb") as file:
        for line in file:
            with suppress(ValueError, TypeError, AttributeError):
                counts.update((name, key) for name, keys in json.loads(line).items() for key in keys)
        if file.tell() > _MOST_LOG_BYTES:
            os.unlink(log)
    return counts


READS = Reads()
