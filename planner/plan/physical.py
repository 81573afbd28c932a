"""Operators that only the optimizer and the cuts make."""

from dataclasses import dataclass
from enum import Enum

import polars as pl

from formats.statistics import ColumnStatistics
from planner.plan.expressions import Column, Expr, SortKey
from planner.plan.immutable import cached_property
from planner.plan.operators import Operator, Unary


class Movement(Enum):
    """How rows get from one vertex's tasks to the next's."""

    BROADCAST = "broadcast"  # every task gets all the rows
    SHUFFLE = "shuffle"  # rows with equal keys meet in one task
    GATHER = "gather"  # a shuffle into a single task
    FORWARD = "forward"  # each row goes to some one task, in order


@dataclass(frozen=True, eq=False)
class Exchange(Unary):
    """Marks where a plan is cut. Each task on the far side gets its rows sorted by `sort_keys`."""

    movement: Movement
    keys: tuple[Column, ...] = ()
    sort_keys: tuple[SortKey, ...] = ()

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return (*self.keys, *(key.column for key in self.sort_keys))


@dataclass(frozen=True, eq=False)
class EdgeInput(Operator):
    """The rows that arrive on the edge with this number."""

    edge: int
    columns: tuple[Column, ...]

    @property
    def output(self) -> tuple[Column, ...]:
        return self.columns


@dataclass(frozen=True, eq=False)
class InMemory(Operator):
    """An edge's rows with columns that a running task has added. No plan holds one."""

    columns: tuple[Column, ...]
    frame: pl.DataFrame
    edge: int

    @property
    def output(self) -> tuple[Column, ...]:
        return self.columns


@dataclass(frozen=True, eq=False)
class Streamed(Operator):
    """Rows too many to hold, which a running task reads back or computes part by part. No plan holds one."""

    columns: tuple[Column, ...]
    frame: pl.LazyFrame

    @property
    def output(self) -> tuple[Column, ...]:
        return self.columns


@dataclass(frozen=True, eq=False)
class Expand(Unary):
    """Repeats each row once per grouping set, with NULL in the keys outside the set, and adds the set's id."""

    keys: tuple[Column, ...]
    grouping_sets: tuple[frozenset[Column], ...]
    grouping_id: Column

    @cached_property
    def output(self) -> tuple[Column, ...]:
        return (*self.child.output, self.grouping_id)

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return self.keys


@dataclass(frozen=True, eq=False)
class RuntimeFilter(Unary):
    """Drops early the rows whose `column` a later join cannot match, using the `source` column on a broadcast edge.

    It never changes an answer, so a task skips it when it would not pay.
    """

    column: Column
    edge: int
    source: Column
    values: ColumnStatistics  # of `column`

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return (self.column,)


@dataclass(frozen=True, eq=False)
class KeyOrder(Unary):
    """Gives rows in the order of Hive's sorted shuffle, which scripts come to rely on, unless that would cost time."""

    keys: tuple[Expr, ...]
    most_rows: int | None  # a task with more input rows than this leaves them as they are

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return self.keys
