"""Locks that die with their process. Each holder opens its own file, so threads exclude each other as processes do.

Readers share a table's lock, and a change holds it alone. A change waits with no table in hand, so nothing deadlocks.
"""

import fcntl
import hashlib
import os
import threading
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack
from typing import BinaryIO, TypeVar

from dagengine.errors import CancelledError
from dagengine.warehouse.errors import LockTimeoutError
from formats import filesystem
from planner.settings import Settings
from planner.settings.warehouse import LOCK_TIMEOUT

T = TypeVar("T")

# How long a new reader stands back for a waiting change, which a steady stream of readers would otherwise starve.
_COURTESY_SECONDS = 1.0


def try_lock(path: str, shared: bool = False) -> BinaryIO | None:
    """Return an open file that holds the lock until it is closed, or None if the lock is taken."""
    with filesystem.reporting("lock", path):
        file = os.fdopen(os.open(path, os.O_RDONLY | os.O_CREAT, 0o666), "rb", buffering=0)
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            return None
    return file


class Locks:
    """Tables go by their full names. Closing what a method returns releases it."""

    def __init__(self, directory: str, settings: Settings, cancelled: threading.Event) -> None:
        self._directory = directory
        self._settings = settings
        self._cancelled = cancelled

    def read(self, table: str, give_way: bool) -> BinaryIO:
        path = self._path(table)
        has_queue = give_way and filesystem.exists(f"{path}.queue")
        if has_queue and (queue := self._poll(lambda: try_lock(f"{path}.queue", shared=True), _COURTESY_SECONDS)):
            queue.close()
        return self._wait(lambda: try_lock(f"{path}.use", shared=True), f"table {table}, which is being changed")

    def knows(self, table: str) -> bool:
        """Say whether the table has a lock file already, as every table does that was created here."""
        return filesystem.exists(f"{self._path(table)}.use")

    def change(self, tables: Collection[str], reserved: Collection[str] = ()) -> ExitStack:
        """Lock tables against everyone. `reserved` are those that the caller has reserved already."""
        paths = [f"{self._path(table)}.use" for table in sorted(tables)]
        paths += self._reservations(table for table in tables if table not in reserved)
        queues = {f"{self._path(table)}.queue" for table in tables}
        with ExitStack() as places_in_queue:

            def attempt() -> ExitStack | None:
                if not (held := _try_all(paths)):
                    for path in list(queues):
                        if place := try_lock(path):
                            places_in_queue.enter_context(place)
                            queues.remove(path)
                return held

            return self._wait(attempt, f"{_listed(tables)}, which a running statement or an unread result is using")

    def try_reserve(self, tables: Collection[str]) -> ExitStack | None:
        """Keep other changes out of tables while still letting readers in."""
        return _try_all(self._reservations(tables))

    def await_unreserved(self, tables: Collection[str]) -> None:
        self._wait(lambda: self.try_reserve(tables), f"{_listed(tables)}, which another statement is writing").close()

    def try_commit(self) -> BinaryIO | None:
        """Take the one lock under which the warehouse changes. Its holder waits for no other."""
        return try_lock(os.path.join(self._directory, "commit"))

    def commit(self) -> BinaryIO:
        return self._wait(self.try_commit, "another statement to commit")

    def _reservations(self, tables: Iterable[str]) -> list[str]:
        return [f"{self._path(table)}.reserve" for table in sorted(tables)]

    def _path(self, table: str) -> str:
        return os.path.join(self._directory, hashlib.md5(ascii(table).encode(), usedforsecurity=False).hexdigest())

    def _wait(self, attempt: Callable[[], T | None], what: str) -> T:
        seconds = self._settings[LOCK_TIMEOUT]
        if (held := self._poll(attempt, seconds)) is None:
            raise LockTimeoutError(
                f"Waited {seconds:g} seconds for {what}. Nothing was changed. Try again, or raise {LOCK_TIMEOUT.name}."
            )
        return held

    def _poll(self, attempt: Callable[[], T | None], seconds: float) -> T | None:
        deadline, pause = time.monotonic() + seconds, 0.001
        while (held := attempt()) is None and time.monotonic() < deadline:
            if self._cancelled.wait(pause):
                raise CancelledError
            pause = min(pause * 1.5, 0.02)
        return held


def _try_all(paths: Iterable[str]) -> ExitStack | None:
    with ExitStack() as held:
        for path in paths:
            if not (lock := try_lock(path)):
                return None
            held.enter_context(lock)
        return held.pop_all()


def _listed(tables: Collection[str]) -> str:
    return "table " + " or ".join(sorted(tables))
