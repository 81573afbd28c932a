"""Decides whether two results are the same answer, given what SQL leaves open."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
from polars.testing import assert_frame_equal

from planner.physical.dag import Dag
from planner.physical.operators import EdgeInput, Movement
from planner.plan import expressions
from planner.plan.expressions import AggregateCall, Column, Expr, SortKey
from planner.plan.operators import Fetch, Limit, Operator, Project, Sort, walk

RELATIVE_TOLERANCE = 1e-9
_ABSOLUTE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Agreement:
    same: bool
    note: str


@dataclass(frozen=True)
class Freedom:
    """How a query's right answers may differ from one another."""

    order: tuple[int, ...] = ()  # positions of the leading ORDER BY keys that the result shows
    limit: int | None = None
    offset: bool = False
    collected: bool = False  # arrays were collected from rows that came in no set order
    random: bool = False


def freedom(dag: Dag) -> Freedom:
    nodes = [node for vertex in dag.vertices for node in walk(vertex.root)]
    calls = [call for node in nodes for root in node.expressions for call in expressions.walk(root)]
    collected = any(isinstance(call, AggregateCall) and call.function.ordered for call in calls)
    # Assertions are marked as not deterministic too, but only to keep them in place.
    random = any(getattr(call, "name", "") in ("rand", "uuid") and not call.deterministic for call in calls)
    fetch = next((node for node in nodes if isinstance(node, Fetch)), None)
    if fetch is None:
        return Freedom(collected=collected, random=random)
    keys, shown, limit = _final_order(fetch, dag)
    order = []
    for key in keys:
        if key.column not in shown:
            break
        order.append(shown.index(key.column))
    return Freedom(tuple(order), limit.count if limit else None, bool(limit and limit.offset), collected, random)


def _final_order(fetch: Fetch, dag: Dag) -> tuple[Sequence[SortKey], list[Expr | None], Limit | None]:
    """Walk up from the result to its sort. Return the keys, what each result column is there, and the LIMIT passed."""
    node: Operator = fetch.child
    shown: list[Expr | None] = list(node.output)
    limit = None
    while True:
        match node:
            case Sort():
                return node.keys, shown, limit or (None if node.limit is None else Limit(node, node.limit))
            case Limit():
                limit, node = limit or node, node.child
            case Project():
                shown = [node.items[column] if isinstance(column, Column) else None for column in shown]
                node = node.child
            case EdgeInput():
                edge = next(edge for edge in dag.edges if edge.number == node.edge)
                sent: dict[Expr | None, Column] = dict(zip(node.columns, edge.columns, strict=True))
                shown = [sent.get(column) for column in shown]
                if edge.movement is Movement.SHUFFLE or edge.sort_keys:
                    return edge.sort_keys * (edge.movement is Movement.GATHER), shown, limit
                node = dag.vertex(edge.source).root
            case _:
                return (), shown, limit


def check_answers(first: pl.DataFrame, second: pl.DataFrame, free: Freedom) -> Agreement:
    if free.random:
        return Agreement(True, "not compared, since the query draws random values")
    if first.height != second.height:
        return Agreement(False, f"{first.height:,} rows against {second.height:,}")
    rows = f"{first.height:,} row{'s' * (first.height != 1)}"
    if free.collected:
        first, second = (frame.with_columns(pl.selectors.list().list.sort()) for frame in (first, second))
    keys = [first.columns[position] for position in free.order]
    if not _equal(first.select(keys), second.select(keys)):
        return Agreement(False, "the ORDER BY columns differ")
    if _equal(_sorted(first), _sorted(second)):
        return Agreement(True, f"the same {rows}")
    if first.height == free.limit or free.offset:
        # Of rows that tie where the LIMIT cuts, any may be kept.
        if not keys:
            return Agreement(True, f"{rows} each; the result does not show which rows its LIMIT must keep")
        edges = [first.height - 1] * (first.height == free.limit) + [0] * free.offset
        tied = first.select(pl.any_horizontal(pl.all_horizontal(_ties(first, keys, row)) for row in edges)).to_series()
        first, second = first.filter(~tied), second.filter(~tied)
        if _equal(_sorted(first), _sorted(second)):
            return Agreement(True, f"the same {rows}, but for ties at the LIMIT")
    return Agreement(False, _first_difference(_sorted(first), _sorted(second)))


def _ties(frame: pl.DataFrame, keys: Sequence[str], row: int) -> list[pl.Expr]:
    def tie(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        same = column.eq_missing(column.get(row))
        return same | column.is_close(column.get(row)).fill_null(False) if dtype.is_float() else same

    return [tie(pl.col(key), frame.schema[key]) for key in keys]


def _sorted(frame: pl.DataFrame) -> pl.DataFrame:
    """Floating-point columns count last, and coarsely at first, so that their last digits do not decide the order."""
    floats = [name for name, dtype in frame.schema.items() if dtype.is_float()]
    exact = [pl.col(name) for name, dtype in frame.schema.items() if name not in floats and dtype != pl.Null]
    keys = [*exact, *(pl.col(name).round_sig_figs(7) for name in floats), *map(pl.col, floats)]
    return frame.sort(keys) if keys else frame


def _equal(first: pl.DataFrame, second: pl.DataFrame) -> bool:
    try:
        assert_frame_equal(first, second, rel_tol=RELATIVE_TOLERANCE, abs_tol=_ABSOLUTE_TOLERANCE)
    except AssertionError:
        return False
    return True


def _first_difference(first: pl.DataFrame, second: pl.DataFrame) -> str:
    while first.height > 1:
        half = first.height // 2
        start, length = (half, None) if _equal(first.head(half), second.head(half)) else (0, half)
        first, second = first.slice(start, length), second.slice(start, length)
    one, other = (", ".join("NULL" if x is None else str(x) for x in frame.row(0))[:200] for frame in (first, second))
    return f"the row ({one}) against ({other})"
