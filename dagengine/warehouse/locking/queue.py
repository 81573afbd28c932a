"""A first-come, first-served queue for the table locks that the threads of one process ask for.

Without it, a lock goes to whichever thread happens to try at the right moment, and some of a server's sessions starve.
The queue only orders the attempts. The locks themselves keep statements apart.
"""

import threading
from collections.abc import Iterable
from itertools import count
from time import monotonic
from weakref import WeakSet

# If no reader ends for this long, a waiting change lets later requests pass, so a long query does not block short ones.
_BLOCK_SECONDS = 1.0

_requests: "WeakSet[LockRequest]" = WeakSet()  # weak, so that a result that is garbage collected leaves the queue
_numbers = count()
_mutex = threading.RLock()


class LockRequest:
    """Stays in the queue until `close`. Unless it `gives_way`, it does not wait for the requests ahead of it."""

    def __init__(self, tables: Iterable[str], changes: bool, gives_way: bool) -> None:
        self.admitted = threading.Event()
        self._tables, self._changes, self._gives_way = frozenset(tables), changes, gives_way
        self._holding = self._lets_pass = False
        self._block_seconds = _BLOCK_SECONDS
        self._deadline = 0.0
        self._awaited: set[int] = set()  # the readers that a change is waiting for
        with _mutex:
            self._number = self._position = next(_numbers)
            _requests.add(self)
            self._admit()

    def wait(self, seconds: float) -> bool:
        """Say whether it is time to try for the locks."""
        if not self.admitted.wait(seconds):
            self._admit()
        return self.admitted.is_set()

    def succeeded(self) -> None:
        """Admit a reader's fellow readers of the table with it. Otherwise reads and changes alternate one by one."""
        with _mutex:
            self._holding, self._lets_pass = True, False
            if self._gives_way and not self._changes:
                for other in _requests:
                    if other._tables == self._tables and not (other._changes or other.admitted.is_set()):
                        other._position, other._gives_way = min(other._position, self._position), False
            self._admit()

    def failed(self) -> None:
        """A change that has blocked the queue too long lets others pass, until the readers it waited for have ended.

        Then it blocks the queue again for twice as long, so that a steady stream of readers cannot starve it.
        """
        with _mutex:
            readers = {r._number for r in _requests if r._holding and not r._changes and r._tables & self._tables}
            left = self._awaited & readers
            if not self._deadline:
                self._block_queue(readers)
            elif self._lets_pass:
                if self._awaited and not left:  # if it awaits no reader here, another process holds the lock
                    self._block_seconds *= 2
                    self._block_queue(readers)
            elif left != self._awaited:
                self._block_queue(left)
            elif monotonic() > self._deadline:
                self._lets_pass, self._awaited = True, readers
            self._admit()

    def close(self) -> None:
        with _mutex:
            _requests.discard(self)
            self._admit()

    def _block_queue(self, awaited: set[int]) -> None:
        self._lets_pass, self._awaited, self._deadline = False, awaited, monotonic() + self._block_seconds

    @staticmethod
    def _admit() -> None:
        changing: set[str] = set()
        wanted: set[str] = set()  # by readers that have yet to take their lock
        passable: set[str] = set()
        with _mutex:
            for each in sorted(_requests, key=lambda request: request._position):
                if each._gives_way and (each._tables & changing or (each._changes and each._tables & wanted)):
                    each.admitted.clear()
                elif not each.admitted.is_set():
                    each.admitted.set()
                if each._lets_pass and each.admitted.is_set():
                    passable |= each._tables
                elif each._changes:
                    changing |= each._tables - passable
                elif not each._holding:
                    wanted |= each._tables
