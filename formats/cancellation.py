"""Lets Python code on a data path notice that its statement was cancelled.

Polars calls that code on threads that all statements share. So a callback takes its statement's check along from where
it was built. A function that caches expressions across statements must therefore be `unchecked`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Check = Callable[[], None]  # raises once the statement is cancelled

_check: ContextVar[Check] = ContextVar("check", default=lambda: None)


def current_check() -> Check:
    return _check.get()


@contextmanager
def checking(check: Check) -> Iterator[None]:
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


unchecked = checking(lambda: None)  # a decorator: what the function builds belongs to no statement


def checked(items: Iterator[T], check: Check) -> Iterator[T]:
    """Make each item under `check`, on whichever thread asks for it."""
    while True:
        with checking(check):
            try:
                item = next(items)
            except StopIteration:
                return
        yield item
