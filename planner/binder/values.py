"""VALUES. Constant rows are converted a column at a time, so that 10,000 of them cost no more casts than one."""

from collections.abc import Callable, Sequence

import polars as pl
from sqlglot import exp

from formats.types import DATE, STRING, HiveType
from formats.values.convert import can_convert, convert
from planner.binder.context import Environment
from planner.binder.errors import error
from planner.binder.expressions import NULL, ExpressionBinder
from planner.binder.generators import generate
from planner.binder.plans import one_row, projected
from planner.binder.scopes import Relation
from planner.binder.subqueries import join_subqueries
from planner.functions import call, cast, common_type
from planner.hiveql.syntax import TypedLiteral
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
    width = len(node.expressions[0].expressions)
    for row in node.expressions:
        if len(row.expressions) != width:
            raise error(row, f"This row of VALUES has {len(row.expressions)} values, but the first has {width}.")
    columns = []
    for place, cells in enumerate(zip(*[row.expressions for row in node.expressions], strict=True)):
        known = _converted_strings(cells, binder.env) if len(cells) > 1 else {}
        defaults = [row for row, cell in enumerate(cells) if type(cell) is exp.Identifier and cell.this == "default"]
        if default and defaults:
            known |= dict.fromkeys(defaults, default(place))
        columns.append([known.get(row) or binder.bind(cell) for row, cell in enumerate(cells)])
    return columns


def _converted_strings(cells: Sequence[exp.Expr], env: Environment) -> dict[int, Expr]:
    """Fold all cells such as `DATE '2020-01-31'` and `CAST('1.5' AS FLOAT)` at once. Those that fail are left out."""
    texts: dict[HiveType, dict[int, str]] = {}
    for row, cell in enumerate(cells):
        if type(cell) is TypedLiteral:
            texts.setdefault(cell.args["to"], {})[row] = cell.this
        elif type(cell) is exp.Cast and type(cell.this) is exp.Literal and cell.this.is_string:
            texts.setdefault(cell.args["to"], {})[row] = cell.this.this
    known: dict[int, Expr] = {}
    for written, by_row in texts.items():
        if can_convert(STRING, kind := env.in_session_zone(written)):
            series = pl.select(convert(pl.lit(pl.Series(by_row.values(), dtype=pl.String)), STRING, kind)).to_series()
            values = series.to_physical() if kind == DATE else series
            known |= {row: Literal(v, kind) for row, v in zip(by_row, values, strict=True) if v is not None}
    return known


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
