"""The order in which the threads of one process try for tables' locks: first come, first served.

Locks alone go to whoever happens to try at the right moment, which starves some of a server's many sessions. A turn
only orders the tries. It is the locks that keep statements apart.
"""

import threading
from collections.abc import Iterable
from itertools import count
from time import monotonic
from weakref import WeakSet

# How long a change holds up those behind it while no reader ends, so that a long query does not block short ones.
_PATIENCE_SECONDS = 1.0

_line: "WeakSet[Turn]" = WeakSet()  # weak, since a result that is garbage frees its locks
_places = count()
_guard = threading.RLock()


class Turn:
    """A place in the line, from asking for the tables until `close`."""

    def __init__(self, tables: Iterable[str], changes: bool, gives_way: bool) -> None:
        self.due = threading.Event()
        self._tables, self._changes, self._gives_way = frozenset(tables), changes, gives_way
        self._holding = self._stalled = False
        self._patience = _PATIENCE_SECONDS
        self._deadline = 0.0
        self._awaited: set[int] = set()  # the readers in a change's way
        with _guard:
            self._number = self._place = next(_places)
            _line.add(self)
            self._admit()

    def wait(self, seconds: float) -> bool:
        """Say whether it is time to try for the locks."""
        if not self.due.wait(seconds):
            self._admit()
        return self.due.is_set()

    def succeeded(self) -> None:
        """A reader takes along those that wait for its table, or reads and changes would alternate one by one."""
        with _guard:
            self._holding, self._stalled = True, False
            if self._gives_way and not self._changes:
                for turn in _line:
                    if turn._tables == self._tables and not (turn._changes or turn.due.is_set()):
                        turn._place, turn._gives_way = min(turn._place, self._place), False
            self._admit()

    def failed(self) -> None:
        """A change that runs out of patience lets others pass until the readers that it waited for have ended.

        Then it holds the line again with twice the patience, so that it outlasts any steady stream of readers.
        """
        with _guard:
            readers = {t._number for t in _line if t._holding and not t._changes and t._tables & self._tables}
            left = self._awaited & readers
            if not self._deadline:
                self._hold_line(readers)
            elif self._stalled:
                if self._awaited and not left:  # with none to await, it is another process that is in the way
                    self._patience *= 2
                    self._hold_line(readers)
            elif left != self._awaited:
                self._hold_line(left)
            elif monotonic() > self._deadline:
                self._stalled, self._awaited = True, readers
            self._admit()

    def close(self) -> None:
        with _guard:
            _line.discard(self)
            self._admit()

    def _hold_line(self, awaited: set[int]) -> None:
        self._stalled, self._awaited, self._deadline = False, awaited, monotonic() + self._patience

    @staticmethod
    def _admit() -> None:
        changing: set[str] = set()
        wanted: set[str] = set()  # by readers that have yet to take their lock
        passable: set[str] = set()
        with _guard:
            for turn in sorted(_line, key=lambda turn: turn._place):
                if turn._gives_way and (turn._tables & changing or (turn._changes and turn._tables & wanted)):
                    turn.due.clear()
                elif not turn.due.is_set():
                    turn.due.set()
                if turn._stalled and turn.due.is_set():
                    passable |= turn._tables
                elif turn._changes:
                    changing |= turn._tables - passable
                elif not turn._holding:
                    wanted |= turn._tables
