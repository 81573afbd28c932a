"""Grouping by a small joined table's columns, done by numbering their combinations on that table first.

The large side then carries one small integer, whatever the keys' types, and the keys are looked up once per group.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

from dagengine.runtime.operators.inputs import InMemory
from dagengine.runtime.operators.project import apply_project
from dagengine.runtime.operators.ranges import is_whole
from formats.types import FLOATS, INT, is_complex
from planner.physical.operators import EdgeInput
from planner.plan.expressions import Column, Expr, substitute
from planner.plan.operators import Aggregate, Filter, Join, JoinKind, Operator, Project
from planner.tuning import Tuning


@dataclass(frozen=True)
class Numbered:
    number: Column
    combinations: pl.DataFrame  # the keys in each of the table's rows; `number` is the first row with the same

    def restored(self) -> list[pl.Expr]:
        return [pl.lit(key).gather(pl.col(self.number.key)).alias(key.name) for key in self.combinations]


def number_dimensions(
    node: Aggregate, received: Callable[[EdgeInput], pl.DataFrame], fact_rows: int, tuning: Tuning
) -> tuple[Aggregate, list[Numbered]]:
    """Group by a surrogate key for each joined table that is much smaller than `fact_rows`."""
    by_table: dict[EdgeInput, dict[Column, Expr]] = {}
    for key in node.keys if node.grand_total_id is None else ():
        if not (is_complex(key.type) or key.type in FLOATS) and (origin := _origin(node.child, key)):
            by_table.setdefault(origin[0], {})[key] = origin[1]
    found = []
    for table, keys in by_table.items():
        frame, only = received(table), next(iter(keys.values()))
        is_number = len(keys) == 1 and isinstance(only, Column) and is_whole(only)
        if is_number or not 0 < frame.height <= fact_rows // tuning.dimension_min_fact_ratio * len(keys):
            continue
        values = apply_project(frame.lazy(), keys).collect(engine="in-memory").rechunk()
        number = Column("combination", INT)
        numbers = _first_alike(values, tuning.dimension_sample_rows)
        extended = InMemory(table.edge, (*table.columns, number), frame.with_columns(numbers.alias(number.key)))
        kept = tuple(key for key in node.keys if key not in keys)
        node = replace(node, child=_carry(node.child, table, extended, number), keys=(*kept, number))
        found.append(Numbered(number, values))
    return node, found


def _first_alike(values: pl.DataFrame, sampled: int) -> pl.Series:
    numbers = pl.int_range(values.height, dtype=pl.Int32, eager=True)
    if values.height > sampled:  # a key that no two rows share determines the others
        unique = next((key for key in values if key.head(sampled).n_unique() == sampled), None)
        if unique is not None and unique.n_unique() == values.height:
            return numbers
    firsts = values.hstack([numbers.alias("_row")]).lazy().select(pl.col("_row").first().over(values.columns))
    return firsts.collect(engine="in-memory").to_series()


def _origin(node: Operator, expr: Expr) -> tuple[EdgeInput, Expr] | None:
    """Return the joined table whose columns alone give the expression, and the expression in their terms."""
    while expr.columns and expr.deterministic:
        match node:
            case Project():
                expr, node = substitute(expr, node.items), node.child
            case Filter():
                node = node.child
            case Join() if node.kind is not JoinKind.FULL and expr.columns <= node.left.produces:
                node = node.left
            case Join(kind=JoinKind.INNER, right=EdgeInput() as table) if expr.columns <= table.produces:
                return table, expr
            case _:
                break
    return None


def _carry(node: Operator, table: EdgeInput, extended: InMemory, number: Column) -> Operator:
    """Rebuild the pipeline to bring the table's new column to the top."""
    if isinstance(node, Join):
        if node.right is table:
            return node.with_children(node.left, extended)
        return node.with_children(_carry(node.left, table, extended, number), node.right)
    child = _carry(node.children[0], table, extended, number)
    return Project(child, {**node.items, number: number}) if isinstance(node, Project) else node.with_children(child)
