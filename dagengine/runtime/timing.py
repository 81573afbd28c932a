"""Charging time to a counter."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

from planner.physical.record import Counters


@contextmanager
def timed(counters: Counters, name: str) -> Iterator[None]:
    """Add the block's time to the named counter, less what blocks inside it charged to others."""
    start, charged = perf_counter(), _seconds(counters)
    try:
        yield
    finally:
        own = perf_counter() - start - (_seconds(counters) - charged)
        setattr(counters, name, getattr(counters, name) + own)


def _seconds(counters: Counters) -> float:
    return counters.scan_seconds + counters.compute_seconds + counters.sort_seconds + counters.shuffle_seconds
