"""The functions that a typed plan calls. `planner.functions` defines them and maps HiveQL's names onto them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from planner.plan.expressions import AggregateCall, Call, Column, Expr, Literal, WindowCall

_SIZE_ARGUMENT = {"space": 0, "repeat": 1, "lpad": 1, "rpad": 1}


@dataclass(frozen=True, eq=False)
class ScalarFunction:
    """`lower` gets the call, for its types and constants, and its arguments as Polars expressions.

    It returns an elementwise expression of exactly `call.type.dtype`, whether the arguments are columns or literals.
    """

    name: str
    lower: Callable[[Call, Sequence[pl.Expr]], pl.Expr]
    strict: bool = True  # NULL whenever any argument is NULL; outer joins are simplified on the strength of this
    deterministic: bool = True  # False also keeps a call with an effect, such as assert_true, where it was written
    in_python: Callable[[Call], bool] = lambda call: False  # whether `lower` leaves Polars for this call
    # For a function of a value and constants: gives a struct of its results for several lists of constants at once.
    together: Callable[[pl.Expr, Sequence[tuple[Any, ...]]], pl.Expr] | None = None


@dataclass(frozen=True, eq=False)
class Lookup(ScalarFunction):
    """Gives the element of `values` at its argument."""

    values: pl.Series = field(default_factory=pl.Series)
    ordered: bool = False  # the values are distinct and rising


@dataclass(frozen=True, eq=False)
class UserFunction(ScalarFunction):
    """May raise on any row, so it must not see those that a condition rules out."""


def needs_guard(call: Call) -> bool:
    """Whether the call may fail, or take any amount of memory, on a value that it was not meant for."""
    if isinstance(call.function, UserFunction) or call.name.startswith("xpath"):
        return True
    return call.name in _SIZE_ARGUMENT and not isinstance(call.args[_SIZE_ARGUMENT[call.name]], Literal)


@dataclass(frozen=True, eq=False)
class AggregateFunction:
    """A primitive aggregate. Others, such as avg, are scalar expressions over these.

    `lower` works in `group_by().agg()` and in `select()`, honours `call.distinct`, and gives `call.type.dtype`.
    `merge` gives the aggregate, of the same type, that combines a column of partial results. Without one, or with
    DISTINCT, a group's rows all go to one task.
    """

    name: str
    lower: Callable[[AggregateCall, Sequence[pl.Expr]], pl.Expr]
    merge: Callable[[AggregateCall, Column], AggregateCall] | None = None
    ordered: bool = False  # the result shows the order of the rows, as collect_list's does
    in_python: bool = False


@dataclass(frozen=True, eq=False)
class FoldedList:
    """Only in a window: gives `result`, an expression of the `list` that `collector` makes of a frame's values."""

    name: str
    collector: AggregateFunction
    list: Column
    result: Expr


@dataclass(frozen=True)
class WindowRows:
    """Where each row stands in a frame that is sorted by partition, then by the window's order. All are row numbers."""

    row: pl.Expr
    partition_start: pl.Expr
    partition_end: pl.Expr  # every end is exclusive
    peers_start: pl.Expr
    peers_end: pl.Expr
    frame_start: pl.Expr
    frame_end: pl.Expr


@dataclass(frozen=True, eq=False)
class WindowFunction:
    """A function that exists only with OVER, such as rank or lag."""

    name: str
    lower: Callable[[WindowCall, Sequence[pl.Expr], WindowRows], pl.Expr]
