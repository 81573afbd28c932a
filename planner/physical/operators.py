"""Physical operators: how rows are computed and moved. One that refines a logical operator is a subclass of it.

An operator with only one algorithm, such as a filter, keeps its logical type.
"""

from dataclasses import dataclass
from enum import Enum

from formats.statistics import ColumnStatistics
from planner.plan.expressions import Column, Expr, SortKey
from planner.plan.operators import Aggregate, DefinesColumns, Join, Sort, Unary


class Movement(Enum):
    """How rows get from one vertex's tasks to the next's."""

    BROADCAST = "broadcast"  # every task gets all the rows
    SHUFFLE = "shuffle"  # rows with equal keys meet in one task
    GATHER = "gather"  # a shuffle into a single task
    FORWARD = "forward"  # each row goes to some one task, in order


@dataclass(frozen=True, eq=False)
class Exchange(Unary):
    """Marks where a plan is cut. Each task on the far side gets its rows sorted by `sort_keys`."""

    copies_rows = True

    movement: Movement
    keys: tuple[Column, ...] = ()
    sort_keys: tuple[SortKey, ...] = ()

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return (*self.keys, *(key.column for key in self.sort_keys))


@dataclass(frozen=True, eq=False)
class EdgeInput(DefinesColumns):
    """The rows that arrive on the edge with this number."""

    edge: int
    columns: tuple[Column, ...]


@dataclass(frozen=True, eq=False)
class PartialAggregate(Aggregate):
    """Aggregates one task's rows before a shuffle. Hive's EXPLAIN calls this mode `hash`."""


@dataclass(frozen=True, eq=False)
class FinalAggregate(Aggregate):
    """Merges partial results after the shuffle. Hive's EXPLAIN calls this mode `mergepartial`."""


@dataclass(frozen=True, eq=False)
class HashJoin(Join):
    """Streams the left side past the right side, which is held in memory."""

    keep_order: bool = False  # rows come out in the left side's order


@dataclass(frozen=True, eq=False)
class MapJoin(HashJoin):
    """Every task gets the whole right side."""


@dataclass(frozen=True, eq=False)
class ShuffleJoin(HashJoin):
    """Both sides are partitioned alike on the keys."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TwoPassTopN(Sort):
    """Reads only its first key to find the last wanted row's, then reads the other columns up to that key."""

    threshold_column: Column  # the first key, as the scan below names it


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
