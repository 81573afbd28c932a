"""Connects a statement's stop signal to the checks in `formats.cancellation`."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

from dagengine.errors import CancelledError
from formats.cancellation import checking


@contextmanager
def cancellable(stop: Event) -> Iterator[None]:
    """Functions and scans that the block builds or runs give up once `stop` is set."""

    def check() -> None:
        if stop.is_set():
            raise CancelledError

    try:
        with checking(check):
            yield
    except (KeyboardInterrupt, SystemExit):  # Polars' threads may still be at work
        stop.set()
        raise
