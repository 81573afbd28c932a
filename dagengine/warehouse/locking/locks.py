"""Table locks, which are released when their process dies.

Readers share a table's lock, and a change holds it alone. A waiting change holds none, so nothing deadlocks.
"""

import hashlib
import threading
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, closing
from typing import TypeVar

from dagengine.errors import CancelledError
from dagengine.warehouse.errors import LockTimeoutError
from dagengine.warehouse.locking.queue import LockRequest
from dagengine.warehouse.locking.state import Lock, State
from planner.settings import Settings
from planner.settings.warehouse import LOCK_TIMEOUT

T = TypeVar("T")

# How long a new reader waits behind a change of another process. Without this wait, readers could starve the change.
_YIELD_SECONDS = 1.0
_POLL_SECONDS = 0.1  # how often a queued request checks whether its statement was cancelled


class Locks:
    """Tables go by their full names. Closing what a method returns releases it."""

    def __init__(self, state: State, warehouse: str, settings: Settings, cancelled: threading.Event) -> None:
        self._state = state
        self._warehouse = warehouse  # one process may use several, and they share the queue
        self._settings = settings
        self._cancelled = cancelled

    def read(self, table: str, give_way: bool) -> ExitStack:
        name, what = self._name(table), f"table {table}, which is being changed"
        with ExitStack() as held:
            # A reader queues even if it holds other tables: a change that waits for it soon lets it pass.
            request = held.enter_context(closing(self._request([table], changes=False, gives_way=True)))
            self.wait(lambda: request.wait(_POLL_SECONDS) or None, what)
            has_queue = give_way and self._state.may_be_locked(f"{name}.queue")
            if has_queue and (
                queue := self._poll(lambda: self._state.try_lock(f"{name}.queue", shared=True), _YIELD_SECONDS)
            ):
                queue.close()
            held.callback(self.wait(lambda: self._state.try_lock(f"{name}.use", shared=True), what).close)
            request.succeeded()
            return held.pop_all()

    def knows(self, table: str) -> bool:
        """Say whether the table can be locked without creating a file, as every table can that was created here."""
        return self._state.may_be_locked(f"{self._name(table)}.use")

    def change(self, tables: Collection[str], reserved: Collection[str] = ()) -> ExitStack:
        """Lock tables against everyone. `reserved` are those that the caller has reserved already."""
        names = [f"{self._name(table)}.use" for table in sorted(tables)]
        names += self._reservations(table for table in tables if table not in reserved)
        queues = {f"{self._name(table)}.queue" for table in tables}
        with ExitStack() as held, ExitStack() as places_in_queue:
            # Those ahead may be waiting for the caller's reservation.
            request = held.enter_context(closing(self._request(tables, changes=True, gives_way=not reserved)))

            def attempt() -> ExitStack | None:
                if not request.wait(_POLL_SECONDS):
                    return None
                if not (locks := self._try_all(names)):
                    request.failed()
                    for name in list(queues):
                        if place := self._state.try_lock(name):
                            places_in_queue.enter_context(closing(place))
                            queues.remove(name)
                return locks

            held.push(self.wait(attempt, f"{_listed(tables)}, which a running statement or an unread result is using"))
            request.succeeded()
            return held.pop_all()

    def try_reserve(self, tables: Collection[str]) -> ExitStack | None:
        """Keep other changes out of tables while still letting readers in."""
        return self._try_all(self._reservations(tables))

    def await_unreserved(self, tables: Collection[str]) -> None:
        self.wait(lambda: self.try_reserve(tables), f"{_listed(tables)}, which another statement is writing").close()

    def try_commit(self) -> Lock | None:
        """Take the one lock under which the warehouse changes. Its holder waits for no other."""
        return self._state.try_lock("locks/commit")

    def commit(self) -> Lock:
        return self.wait(self.try_commit, "another statement to commit")

    def own(self, name: str) -> Lock:
        """Take a lock that marks its owner as alive. Others take it only for a moment, to test that."""
        return self.wait(lambda: self._state.try_lock(name), f"the lock {name}")

    def wait(self, attempt: Callable[[], T | None], what: str, extra_seconds: float = 0) -> T:
        """Repeat an attempt until it gives something, the lock timeout passes or the statement is cancelled."""
        seconds = self._settings[LOCK_TIMEOUT] + extra_seconds
        if (held := self._poll(attempt, seconds)) is None:
            raise LockTimeoutError(
                f"Waited {seconds:g} seconds for {what}. Nothing was changed. Try again, or raise {LOCK_TIMEOUT.name}."
            )
        return held

    def _request(self, tables: Iterable[str], changes: bool, gives_way: bool) -> LockRequest:
        return LockRequest((f"{self._warehouse}/{table}" for table in tables), changes, gives_way)

    def _try_all(self, names: Iterable[str]) -> ExitStack | None:
        with ExitStack() as held:
            for name in names:
                if not (lock := self._state.try_lock(name)):
                    return None
                held.callback(lock.close)
            return held.pop_all()

    def _reservations(self, tables: Iterable[str]) -> list[str]:
        return [f"{self._name(table)}.reserve" for table in sorted(tables)]

    def _name(self, table: str) -> str:
        return "locks/" + hashlib.md5(ascii(table).encode(), usedforsecurity=False).hexdigest()

    def _poll(self, attempt: Callable[[], T | None], seconds: float) -> T | None:
        deadline, pause = time.monotonic() + seconds, 0.001
        while (held := attempt()) is None and time.monotonic() < deadline:
            if self._cancelled.wait(pause):
                raise CancelledError
            pause = min(pause * 1.5, 0.02)
        return held


def _listed(tables: Collection[str]) -> str:
    return "table " + " or ".join(sorted(tables))
