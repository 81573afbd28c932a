"""Typed expressions, and the kinds of function that they call. `planner.functions` defines the functions themselves.

Every implicit cast is already a call, and every operator is a function.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, TypeVar

import polars as pl

from formats.types import BOOLEAN, HiveType
from planner.plan.immutable import cached_property

_column_ids = count(1)
_SIZE_ARGUMENT = {"space": 0, "repeat": 1, "lpad": 1, "rpad": 1}


class Expr:
    """Equal expressions compute the same thing, so they serve as dictionary keys."""

    type: HiveType
    args: tuple[Expr, ...] = ()
    columns: frozenset[Column] = frozenset()  # those that it reads
    deterministic: bool = True
    _identity: tuple[object, ...]
    _hash: int

    def _derive(self, *identity: object, deterministic: bool = True) -> None:
        """Work out once what rules ask for often, so that deep expressions plan in linear time."""
        self.__dict__.update(
            _identity=identity,
            _hash=hash(identity),
            columns=frozenset().union(*[arg.columns for arg in self.args]),
            deterministic=deterministic and all(arg.deterministic for arg in self.args),
        )

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, type(self)) and self._hash == other._hash and self._identity == other._identity
        )

    def with_args(self, args: tuple[Expr, ...]) -> Expr:
        return replace(self, args=args)  # type: ignore[type-var]


@dataclass(frozen=True, eq=False)
class Column(Expr):
    """One column of one operator's output. It equals only itself; `name` is for people."""

    name: str
    type: HiveType
    id: int = field(default_factory=_column_ids.__next__)
    declared: HiveType | None = None  # the type to show people, if this is the narrow form of a wider column

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    @property
    def columns(self) -> frozenset[Column]:  # type: ignore[override]
        return frozenset((self,))

    @cached_property
    def key(self) -> str:
        """Its name in a Polars frame."""
        return f"c{self.id}"

    def fresh(self) -> Column:
        return Column(self.name, self.type, declared=self.declared)


@dataclass(frozen=True, eq=False)
class Literal(Expr):
    """A constant of a primitive type, or a NULL of any type.

    `value` is what `pl.Series([value], dtype=type.dtype)` takes, except that a DATE is its days since 1970.
    """

    value: Any
    type: HiveType

    def __post_init__(self) -> None:
        # To Python, 0.0 equals -0.0 and NaN differs from itself.
        self._derive(repr(self.value) if isinstance(self.value, float) else self.value, self.type)


TRUE = Literal(True, BOOLEAN)
FALSE = Literal(False, BOOLEAN)


class FunctionCall(Expr):
    function: ScalarFunction | AggregateFunction | WindowFunction | FoldedList

    @property
    def name(self) -> str:
        return self.function.name


C = TypeVar("C", bound=FunctionCall)


@dataclass(frozen=True, eq=False)
class Call(FunctionCall):
    function: ScalarFunction
    args: tuple[Expr, ...] = field()
    type: HiveType
    written: Expr | None = None  # what to show people, if a rule has put this in its place

    def __post_init__(self) -> None:
        self._derive(self.function, self.args, self.type, deterministic=self.function.deterministic)

    def with_args(self, args: tuple[Expr, ...]) -> Expr:
        return Call(self.function, args, self.type, self.written)


@dataclass(frozen=True, eq=False)
class AggregateCall(FunctionCall):
    """Appears only in `Aggregate.aggregates`, once the binder is done."""

    function: AggregateFunction
    args: tuple[Expr, ...] = field()
    type: HiveType
    distinct: bool = False

    def __post_init__(self) -> None:
        self._derive(self.function, self.args, self.type, self.distinct)


@dataclass(frozen=True)
class Frame:
    """Offsets from the current row, in rows or in units of the sort key: negative precedes, None is unbounded."""

    by_range: bool
    start: int | None
    end: int | None

    @property
    def is_whole(self) -> bool:
        return self.start is None and self.end is None


WHOLE_PARTITION = Frame(by_range=False, start=None, end=None)


@dataclass(frozen=True, eq=False)
class WindowCall(FunctionCall):
    """Appears only in `Window.calls`, once the binder is done."""

    function: AggregateFunction | WindowFunction | FoldedList
    args: tuple[Expr, ...] = field()
    type: HiveType
    frame: Frame
    distinct: bool = False

    def __post_init__(self) -> None:
        self._derive(self.function, self.args, self.type, self.frame, self.distinct)


@dataclass(frozen=True)
class SortKey:
    column: Column
    descending: bool = False
    nulls_last: bool = False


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
    """Gives the element of `values` at its argument, a dictionary code.

    `values` has one constant for each dictionary entry, like a long CASE. It holds none of a table's rows.
    """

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


def value_key(expr: Expr) -> object:
    """Return what is equal only for expressions with one value. Two calls of rand() are equal, yet each has its own."""
    return expr if expr.deterministic else id(expr)


def walk(expr: Expr) -> Iterator[Expr]:
    """Yield the expression and all below it, parents first."""
    pending = [expr]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(node.args))


def map_args(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change` to each argument; return the same expression when none changes."""
    args = tuple([change(arg) for arg in expr.args])
    return expr if all(new is old for new, old in zip(args, expr.args, strict=True)) else expr.with_args(args)


def substitute(expr: Expr, values: Mapping[Column, Expr]) -> Expr:
    if isinstance(expr, Column):
        return values.get(expr, expr)
    if not any(column in values for column in expr.columns):
        return expr
    return map_args(expr, lambda arg: substitute(arg, values))


def map_calls(expr: Expr, kind: type[C], change: Callable[[C], Expr]) -> Expr:
    """Apply `change` to each outermost call of this kind."""
    return change(expr) if isinstance(expr, kind) else map_args(expr, lambda arg: map_calls(arg, kind, change))


def extract_calls(expr: Expr, kind: type[C], columns: dict[C, Column]) -> Expr:
    """Replace each such call by the column that will hold it, which is added to `columns` if it is new."""
    return map_calls(expr, kind, lambda call: columns.setdefault(call, Column(call.name, call.type)))
