"""Backtracking matches that a cancel can end.

Nothing can interrupt the `regex` package from another thread, and a match that times out cannot be resumed. So a match
that proves slow starts again in a child process, which a cancel kills.
"""

from __future__ import annotations

import os
import pickle
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from formats.cancellation import current_check
from formats.errors import DataError
from formats.values import regex_worker

if TYPE_CHECKING:
    import regex

QUICK_SECONDS = 0.5  # of processor time, which `regex` counts for all our threads
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class ChildMatch:
    """As much of a `regex.Match` as its callers use."""

    text: str
    spans: Sequence[tuple[int, int]]

    def __getitem__(self, group: int) -> Any:
        start, end = self.spans[group]
        return None if start < 0 else self.text[start:end]

    def groups(self) -> tuple[str | None, ...]:
        return tuple(self[group] for group in range(1, len(self.spans)))

    def start(self) -> int:
        return self.spans[0][0]

    def end(self) -> int:
        return self.spans[0][1]


def find(pattern: regex.Pattern[str], mode: regex_worker.Mode, text: str) -> Sequence[regex.Match[str] | ChildMatch]:
    try:
        return regex_worker.find(pattern, mode, text, QUICK_SECONDS)
    except TimeoutError:
        pass
    return find_in_child(pattern, mode, text)


def find_in_child(pattern: regex.Pattern[str], mode: regex_worker.Mode, text: str) -> list[ChildMatch]:
    import selectors
    from subprocess import DEVNULL, PIPE, Popen

    (check := current_check())()
    command = [sys.executable, "-P", regex_worker.__file__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    # In a session of its own, it does not get the terminal's Ctrl-C, which may be meant for another statement.
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment, start_new_session=True) as child:
        assert child.stdin and child.stdout
        try:
            pickle.dump((pattern, mode, text), child.stdin)
            child.stdin.flush()
            with selectors.DefaultSelector() as selector:
                selector.register(child.stdout, selectors.EVENT_READ)
                while not selector.select(_POLL_SECONDS):
                    check()
                    # While the main thread is inside Polars, Ctrl-C shows only as an error from every running query.
                    pl.LazyFrame({"a": [0]}).select(pl.col("a") + 1).collect()
            return [ChildMatch(text, spans) for spans in pickle.load(child.stdout)]
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise DataError("The process that matched a slow regular expression died. Write a simpler one.") from None
        finally:
            child.kill()
            del child  # a traceback would keep it, and its finalizer would swallow a Ctrl-C on the main thread
