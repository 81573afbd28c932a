"""Settings of the whole process, which belong to the program that imported us and are put back after use."""

import csv
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import RLock

import polars as pl

from dagengine.runtime.memory import limit_polars

RECURSION_LIMIT = 20_000  # plans are walked recursively; the parser refuses nesting that would need more
_POLARS_LIMITS = ("POLARS_OOC_", "POLARS_ROW_GROUP_PREFETCH_")  # the variables that `memory` sets

_lock = RLock()  # the collector may end a forgotten session while this thread holds it
_users = 0
_restore = ExitStack()


@contextmanager
def engine_settings() -> Iterator[None]:
    """Sessions in several threads overlap, so the first to enter saves the settings and the last restores them."""
    global _users
    with _lock:
        _users += 1
        if _users == 1:
            _restore.callback(csv.field_size_limit, csv.field_size_limit())  # importing a file raises it
            _restore.callback(_restore_polars_limits, _polars_limits())
            if (limit := sys.getrecursionlimit()) < RECURSION_LIMIT:
                _restore.callback(_restore_recursion_limit, limit)
        sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _restore.close()


@contextmanager
def collector_paused() -> Iterator[None]:
    """Planning makes many short-lived objects. Promoting them brings on full collections, of 50 ms and more."""
    with ExitStack() as paused:
        if gc.isenabled():  # otherwise the program, or another session, has it paused and will resume it
            paused.callback(gc.enable)
            gc.disable()
        yield


def _restore_recursion_limit(limit: int) -> None:
    if sys.getrecursionlimit() == RECURSION_LIMIT:  # or the program has since chosen its own
        with suppress(RecursionError):  # this thread is deeper than that now
            sys.setrecursionlimit(limit)


def _polars_limits() -> dict[str, str]:
    return {name: os.environ[name] for name in os.environ if name.startswith(_POLARS_LIMITS)}


def _restore_polars_limits(saved: dict[str, str]) -> None:
    for name in _polars_limits().keys() - saved.keys():
        del os.environ[name]
    os.environ.update(saved)
    pl.Config.reload_env_vars()
    limit_polars.cache_clear()
