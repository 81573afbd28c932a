"""Lets Polars' threads leave Python before the interpreter ends. One that is caught inside aborts the process.

They call Python to scan and to run functions, and go on for a moment after a LIMIT or a client has had enough.
"""

import atexit
import sys
import threading
import time
from weakref import WeakSet

_POLL_SECONDS = 0.001
_QUIET_POLLS = 3  # a thread that is waiting to enter Python shows only at the next poll
_MOST_SECONDS = 3
_stops: WeakSet[threading.Event] = WeakSet()


def stop_at_exit(stop: threading.Event) -> None:
    """Stop this background pipeline at exit, since its reader may have abandoned it."""
    _stops.add(stop)


@atexit.register
def _wait_for_polars() -> None:
    for stop in list(_stops):
        stop.set()
    quiet, deadline = 0, time.monotonic() + _MOST_SECONDS
    while quiet < _QUIET_POLLS and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        quiet = 0 if _foreign_threads() else quiet + 1


def _foreign_threads() -> set[int]:
    """Give those that are running Python code, but that Python did not start."""
    own = {thread.ident for thread in threading.enumerate() if not isinstance(thread, threading._DummyThread)}
    return {ident for ident in sys._current_frames() if ident not in own}
