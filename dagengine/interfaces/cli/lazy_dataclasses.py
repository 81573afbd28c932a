"""Compile a dataclass's methods when they are first used, which takes a fifth off the command's start-up.

Python 3.11 and 3.12 compile up to six methods for every dataclass, one at a time, and few of them are ever called. Both
versions get only security fixes, so the private function that is replaced here will not change. Later ones compile a
class's methods in one go, and are left alone.
"""

import dataclasses
import sys
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

_PACKAGES = ("dagengine", "formats", "planner", "polars", "sqlglot")  # users' classes stay as Python makes them


class _LazyMethod:
    def __init__(self, name: str, create: Callable[[], Any]) -> None:
        self.__name__, self._create = name, create

    @cached_property
    def _function(self) -> Any:
        return self._create()

    def __get__(self, instance: object, owner: type) -> Any:
        """Put the real method in this one's place."""
        for cls in owner.__mro__:
            if vars(cls).get(self.__name__) is self:
                self._function.__qualname__ = f"{cls.__qualname__}.{self.__name__}"
                setattr(cls, self.__name__, self._function)
        return self._function.__get__(instance, owner)

    def __call__(self, *args: object) -> Any:  # `__repr__` is wrapped, and so is not looked up on its class
        return self._function(*args)


def defer_dataclass_methods() -> None:
    """This changes the whole process, so it is for the command and not for programs that import the package."""
    if sys.version_info >= (3, 13):
        return
    create = vars(dataclasses)["_create_fn"]

    def create_later(name: str, *args: object, **options: Any) -> Any:
        method = partial(create, name, *args, **options)
        package = (options.get("globals") or {}).get("__name__", "").partition(".")[0]
        return _LazyMethod(name, method) if package in _PACKAGES else method()

    vars(dataclasses)["_create_fn"] = create_later
