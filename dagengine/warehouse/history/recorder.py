"""Holds a session's entries, and stores those that have ended once a second and when the session closes."""

import atexit
import os
from collections import deque
from itertools import count
from threading import Event, Lock, Thread

from dagengine.warehouse import Warehouse
from dagengine.warehouse.history.entry import Entry
from dagengine.warehouse.history.store import History
from planner.settings import Settings
from planner.settings.history import HISTORY_DAYS

_FLUSH_SECONDS = 1.0
# Putting a plan into words costs more than a small query does. So it is done where nobody waits for it, which is for
# the last few statements of a session that is idle, and where it hardly shows, which is for a slow statement.
_DESCRIBED_WHEN_IDLE = 5
_SLOW_SECONDS = 1.0


class Recorder:
    def __init__(self, warehouse: Warehouse) -> None:
        self.interface = "python"
        self.store = History(warehouse.folders.state)
        self._is_rehearsal = warehouse.is_overlay
        self._prefix = os.urandom(5).hex()
        self._numbers = count(1)
        self._pending: deque[Entry] = deque()
        self._has_writer = False
        self._closed = Event()
        self._starting, self._flushing = Lock(), Lock()

    def begin(self, sql: str, user: str | None, database: str, settings: Settings) -> Entry:
        name = f"{self._prefix}_{next(self._numbers)}"
        entry = Entry(name, sql, user, database, tuple(settings), settings[HISTORY_DAYS])
        if entry.days and not self._is_rehearsal:
            with self._starting:
                self._pending.append(entry)
                if not self._has_writer:
                    self._has_writer = True
                    atexit.register(self.close)
                    Thread(target=self._write_while_needed, name="history", daemon=True).start()
        return entry

    def flush(self, hurried: bool = False) -> None:
        with self._flushing:
            ended: list[Entry] = []
            running: list[Entry] = []
            for _ in range(len(self._pending)):
                entry = self._pending.popleft()
                (running if entry.seconds is None else ended).append(entry)
            self._pending.extendleft(running)
            if ended:
                first_described = len(ended) - (0 if hurried or running else _DESCRIBED_WHEN_IDLE)
                slow = [(entry.seconds or 0) >= _SLOW_SECONDS for entry in ended]
                described = [is_slow or place >= first_described for place, is_slow in enumerate(slow)]
                self.store.add(zip(ended, described, strict=True), self.interface)

    def close(self) -> None:
        self._closed.set()
        self.flush(hurried=True)
        atexit.unregister(self.close)

    def _write_while_needed(self) -> None:
        """Ends when there is nothing to write, so that a session which nobody closes can be collected."""
        while not self._closed.wait(_FLUSH_SECONDS):
            self.flush()
            with self._starting:
                if not self._pending:
                    self._has_writer = False
                    atexit.unregister(self.close)
                    return
