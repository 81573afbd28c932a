"""Small plans that several parts of the binder build."""

from collections.abc import Iterable, Mapping, Sequence

from formats.types import BIGINT
from planner.functions import aggregate_call, window_call
from planner.plan.expressions import WHOLE_PARTITION, AggregateCall, Column, Expr, Literal, SortKey, WindowCall
from planner.plan.operators import Aggregate, Operator, Project, Shared, Values, Window


def bigint(value: int) -> Literal:
    return Literal(value, BIGINT)


def one_row() -> Values:
    return Values((), ((),))


def extended(plan: Operator, items: Mapping[Column, Expr]) -> Operator:
    return Project(plan, {**{column: column for column in plan.output}, **items}) if items else plan


def projected(plan: Operator, items: Iterable[tuple[str, Expr]]) -> Project:
    """Give one column for each named value. A column of the plan passes through the first time that it appears."""
    columns: dict[Column, Expr] = {}
    for name, value in items:
        passes = isinstance(value, Column) and value not in columns and value in plan.produces
        columns[value if passes and isinstance(value, Column) else Column(name, value.type)] = value
    return Project(plan, columns)


def distinct(plan: Operator) -> Aggregate:
    return Aggregate(plan, plan.output, {})


def primitive_aggregate(name: str, *args: Expr) -> AggregateCall:
    aggregate = aggregate_call(name, *args)
    assert isinstance(aggregate, AggregateCall)
    return aggregate


def numbered(plan: Operator, partition_by: Sequence[Column], order_by: Sequence[SortKey] = ()) -> Window:
    """Add a last column that counts each partition's rows from 1."""
    number = window_call("row_number", frame=WHOLE_PARTITION)
    assert isinstance(number, WindowCall)
    return Window(plan, tuple(partition_by), tuple(order_by), {Column("_row", number.type): number})


def reader(plan: Operator) -> tuple[Shared, dict[Column, Column]]:
    """Return a new reader of the plan's rows, and its column for each of the plan's."""
    columns = {column: column.fresh() for column in plan.output}
    return Shared(plan, {new: old for old, new in columns.items()}), columns
