"""Faster forms of two standard helpers, which between them took a sixth of the planning time."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property:
        """Like the standard one, but without the lock that it takes before Python 3.12."""

        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self._compute = compute
            self.__doc__ = compute.__doc__

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            value = instance.__dict__[self._compute.__name__] = self._compute(instance)
            return value


def changed(node: T, **fields: object) -> T:
    """Like `dataclasses.replace`, for an operator, or for what only shows an expression."""
    copy = object.__new__(type(node))
    values = copy.__dict__
    values.update(node.__dict__, **fields)
    values.pop("output", None)
    values.pop("produces", None)
    return copy


def converted(node: Any, kind: type[T], **fields: object) -> T:
    """Return the operator as another kind with the same fields, such as a join as a map join."""
    return kind(**{name: getattr(node, name) for name in node.__dataclass_fields__ if name in node.__dict__} | fields)
