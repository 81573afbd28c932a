"""VALUES. Constant rows are converted a column at a time, so that 10,000 of them cost no more casts than one."""

from collections.abc import Callable, Sequence

from sqlglot import exp

from formats.types import HiveType
from planner.binder.context import Environment
from planner.binder.errors import error
from planner.binder.expressions import NULL, ExpressionBinder
from planner.binder.generators import generate
from planner.binder.plans import one_row, projected
from planner.binder.scopes import Relation
from planner.binder.subqueries import join_subqueries
from planner.functions import call, cast, common_type
from planner.plan.expressions import Column, Expr, Literal
from planner.plan.operators import Project, Values


def bind_values(
    node: exp.Values,
    env: Environment,
    types: Sequence[HiveType] = (),
    default: Callable[[int], Expr] | None = None,
) -> Relation:
    """An INSERT gives the `types` of its columns, for cells that have none in common, and each one's DEFAULT."""
    columns = _cells(node, ExpressionBinder((), env), default)
    kinds = [_column_type(node, cells, types[place : place + 1]) for place, cells in enumerate(columns)]
    names = [f"col{place + 1}" for place in range(len(columns))]
    if all(isinstance(cell, Literal) for cells in columns for cell in cells):
        return Relation.of(_constants(names, columns, kinds))
    rows = _array(columns, kinds)
    plan = generate(node, join_subqueries(one_row(), [rows], env), [rows], names, env)
    return Relation.of(projected(plan, zip(names, plan.columns, strict=True)))


def rows_as_array(node: exp.Values, binder: ExpressionBinder) -> Expr:
    columns = _cells(node, binder, None)
    return _array(columns, [_column_type(node, cells, ()) for cells in columns])


def _cells(node: exp.Values, binder: ExpressionBinder, default: Callable[[int], Expr] | None) -> list[list[Expr]]:
    """Return the cells by column."""
    columns: list[list[Expr]] = [[] for _ in node.expressions[0].expressions]
    for row in node.expressions:
        if len(row.expressions) != len(columns):
            raise error(row, f"This row of VALUES has {len(row.expressions)} values, but the first has {len(columns)}.")
        for place, cell in enumerate(row.expressions):
            if default and type(cell) is exp.Identifier and cell.this == "default":
                columns[place].append(default(place))
            else:
                columns[place].append(binder.bind(cell))
    return columns


def _column_type(node: exp.Values, cells: list[Expr], fallback: Sequence[HiveType]) -> HiveType:
    types = list(dict.fromkeys([cell.type for cell in cells]))
    if (common := types[0] if len(types) == 1 else common_type(types)) is None:
        if not fallback:
            raise error(node, f"A column of VALUES mixes {' and '.join(map(str, types))}. Cast them to one type.")
        return fallback[0]
    return common


def _array(columns: list[list[Expr]], types: list[HiveType]) -> Expr:
    converted = [[cast(cell, kind) for cell in cells] for cells, kind in zip(columns, types, strict=True)]
    return call("array", *[call("struct", *row) for row in zip(*converted, strict=True)])


def _constants(names: list[str], columns: list[list[Expr]], types: list[HiveType]) -> Project:
    """Hold a column's values of each type in a column of their own, and merge those after the cast."""
    held: dict[Column, list[object]] = {}
    items: dict[Column, Expr] = {}
    for name, cells, kind in zip(names, columns, types, strict=True):
        by_type: dict[HiveType, list[object]] = {}
        for row, cell in enumerate(cells):
            if isinstance(cell, Literal) and cell.value is not None:
                if cell.type not in by_type:
                    by_type[cell.type] = [None] * len(cells)
                by_type[cell.type][row] = cell.value
        parts = [Column(name, part_type) for part_type in by_type]
        held.update(zip(parts, by_type.values(), strict=True))
        converted = [cast(part, kind) for part in parts] or [cast(NULL, kind)]
        items[Column(name, kind)] = call("coalesce", *converted) if len(converted) > 1 else converted[0]
    rows = tuple(zip(*held.values(), strict=True)) if held else ((),) * len(columns[0])
    return Project(Values(tuple(held), rows), items)
