"""Connects a statement's stop signal to the checks in `formats.cancellation`."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

from dagengine.errors import CancelledError
from formats.cancellation import checking


def check_cancelled(stop: Event) -> None:
    if stop.is_set():
        raise CancelledError


@contextmanager
def cancellable(stop: Event) -> Iterator[None]:
    """Functions and scans that the block builds or runs give up once `stop` is set."""
    try:
        with checking(lambda: check_cancelled(stop)):
            yield
    except (KeyboardInterrupt, SystemExit):  # Polars' threads may still be at work
        stop.set()
        raise
