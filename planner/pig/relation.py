"""What an alias stands for, and one statement's reading of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from formats.types import BIGINT, STRING
from planner.binder.plans import bigint, primitive_aggregate, reader
from planner.functions import call
from planner.pig.values.types import REST, Tuple, check_names
from planner.pig.values.value import Row, Value, as_row, row_from, row_type
from planner.plan.expressions import Column, Expr, Literal
from planner.plan.operators import Aggregate, Filter, Join, JoinKind, Operator, Project, Sort, Window, walk


@dataclass(frozen=True, eq=False)
class Relation:
    """Each reading has columns of its own. Those of one relation share its rows, so that it is computed once."""

    row: Tuple
    open: Callable[[], Reading]
    parallel: int = 0  # the most reducers that it or a relation above it asks for

    @staticmethod
    def of(plan: Operator, values: Sequence[Value]) -> Relation:
        projected, row = as_columns(plan, as_row(values))
        check_names(row_type(row).slots)

        def open() -> Reading:
            shared, columns = reader(projected)
            return Reading(row_from(columns.values(), row), lambda: shared)

        return Relation(row_type(row), open)

    def rows(self) -> Project:
        """A plan with one column for each slot."""
        reading = self.open()
        return as_columns(reading.plan(), reading.row)[0]


@dataclass
class Reading:
    """Binding an expression may add to what is read, so `plan` comes last."""

    row: Row
    source: Callable[[], Operator]
    _steps: list[Callable[[Operator], Operator]] = field(default_factory=list)
    _scalars: dict[Relation, Row] = field(default_factory=dict)

    def plan(self) -> Operator:
        plan = self.source()
        for step in self._steps:
            plan = step(plan)
        return plan

    def give(self, values: Sequence[Value]) -> Relation:
        return Relation.of(self.plan(), values)

    def keep(self, condition: Expr) -> None:
        self._steps.append(lambda plan: Filter(plan, condition))

    def scalar(self, relation: Relation, alias: str) -> Row:
        """Put the one row of another relation beside each row."""
        if relation not in self._scalars:
            rows, count = relation.rows(), Column("rows", BIGINT)
            firsts = {column.fresh(): primitive_aggregate("any_value", column) for column in rows.output}
            message = Literal(f"Scalar has more than one row in the output: {alias}. Did you mean {alias}::?", STRING)
            single = call("enforce_constraint", call("<=", count, bigint(1)), message)
            checked = Filter(Aggregate(rows, (), {**firsts, count: primitive_aggregate("count")}), single)
            self._steps.append(lambda plan: Join(plan, checked, JoinKind.INNER))
            self._scalars[relation] = row_from(firsts, relation.row.slots)
        return self._scalars[relation]


def as_columns(plan: Operator, values: Sequence[Value]) -> tuple[Project, Row]:
    """Compute the values, each into a new column."""
    names = ("fields" if value.type is REST else value.name or f"_col{place}" for place, value in enumerate(values))
    columns = [Column(name, value.expr.type) for name, value in zip(names, values, strict=True)]
    return Project(plan, {c: v.expr for c, v in zip(columns, values, strict=True)}), row_from(columns, values)


def has_reducer(plan: Operator) -> bool:
    """Whether Pig would need more than map tasks."""
    return any(
        isinstance(node, Aggregate | Sort | Window) or (isinstance(node, Join) and not node.broadcast)
        for node in walk(plan)
    )


def columns_of(values: Sequence[Value]) -> tuple[Column, ...]:
    """The columns of values that `as_columns` gave."""
    return tuple(column for value in values for column in value.expr.columns)
