"""When filling the cache is worth its time. A script that runs once should hardly pay for it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from time import process_time

from planner.tuning import Tuning

_MOST_SHAPES = 4096


class Pace:
    """Filling may take a share of the CPU time that the process has used. Work that repeats gets a larger share."""

    def __init__(self) -> None:
        self._spent = 0.0
        self._seen: Counter[Hashable] = Counter()
        self._last: Hashable = None

    def repeats(self, shape: Hashable) -> int:
        """Note a statement, and count the earlier ones of its shape. Two repeats in a row count as a second repeat."""
        if len(self._seen) > _MOST_SHAPES:
            self._seen.clear()
        earlier, last, self._last = self._seen[shape], self._last, shape
        self._seen[shape] += 1
        return earlier + (earlier > 0 and self._seen[last] > 1)

    def allows(self, repeats: int, seconds: Callable[[], float], tuning: Tuning) -> bool:
        """`repeats` is how often this work has been done before, and `seconds` estimates the cost of filling."""
        if repeats > 1:
            return True
        if repeats:
            return self._spent < tuning.repeated_fill_share * process_time()
        credit = tuning.first_fill_share * process_time() - self._spent
        return credit > 0 and seconds() <= credit

    @contextmanager
    def charged(self) -> Iterator[None]:
        began = process_time()
        try:
            yield
        finally:
            self._spent += process_time() - began


PACE = Pace()
