"""GROUP BY that indexes arrays by its keys while they prove dense, and hashes the rows that remain."""

from dataclasses import replace
from itertools import chain

import polars as pl

from dagengine.runtime.kernels.dense_grouping import KINDS, DenseGrouping
from dagengine.runtime.memory import Budget
from dagengine.runtime.operators.aggregate import apply_aggregate
from dagengine.runtime.operators.project import apply_project
from dagengine.runtime.operators.ranges import Packing, Ranges
from dagengine.runtime.operators.streams import Batches, lazy
from planner.plan.expressions import AggregateCall, Column, Expr
from planner.plan.operators import Aggregate, Project, Values
from planner.tuning import Tuning

_MOST_KEYS = 6


def can_be_dense(node: Aggregate, ranges: Ranges, tuning: Tuning) -> bool:
    if not 0 < len(node.keys) <= _MOST_KEYS or node.grand_total_id is not None:
        return False
    # NumPy holds the GIL while it adds to a total, so with enough threads Polars is faster.
    if len(node.aggregates) * pl.thread_pool_size() > tuning.dense_max_totals_by_threads:
        return False
    numbers = [key for key in node.keys if key.type.dtype != pl.String]
    if not (numbers and all(map(_is_exact, numbers)) and all(map(_is_running_total, node.aggregates.values()))):
        return False
    known = Packing.of(ranges.of_all(node.child, numbers))
    return known is None or known.size >= tuning.dense_min_groups


def _is_exact(expr: Expr) -> bool:
    dtype = expr.type.dtype
    return dtype.is_integer() or dtype.is_decimal() or dtype in (pl.Date, pl.Boolean)


def _is_running_total(call: AggregateCall) -> bool:
    if call.name not in KINDS or call.distinct or len(call.args) > 1 or not call.function.merge:
        return False
    return call.name not in ("min", "max") or _is_exact(call.args[0])


def dense_aggregate(
    frame: pl.LazyFrame, rows: int, node: Aggregate, ranges: Ranges, budget: Budget, optimizations: pl.QueryOptFlags
) -> Batches:
    """Yield the groups. `rows` is a guess at the number in the frame."""
    frame, node = _with_plain_arguments(frame, node)
    dense = DenseGrouping(node, rows, budget.task_bytes // 4, budget.tuning)
    rest = frame.map_batches(
        dense.absorb, streamable=True, predicate_pushdown=False, projection_pushdown=False, slice_pushdown=False
    )
    batches = apply_aggregate(rest, node, ranges, budget.tuning).collect_batches(optimizations=optimizations)
    # A grouping gives its first row only after it has read its last.
    first = next((batch for batch in batches if batch.height), None)
    parts: list[Batches] = [] if first is None else [chain([first], batches)]
    if last := dense.finish():
        parts.append(iter([apply_aggregate(pl.concat(last).lazy(), node, ranges, budget.tuning).collect()]))
    if dense.has_groups:
        no_rows = pl.LazyFrame(schema=frame.collect_schema())
        totals = Aggregate(node.child, (), node.aggregates)
        parts.append(dense.groups(apply_aggregate(no_rows, totals, ranges, budget.tuning).collect()))
    if len(parts) > 1:
        merged = apply_aggregate(lazy(lambda: chain(*parts), node.output), _merging(node), ranges, budget.tuning)
        yield from merged.collect_batches()
    else:
        yield from chain(*parts)


def _with_plain_arguments(frame: pl.LazyFrame, node: Aggregate) -> tuple[pl.LazyFrame, Aggregate]:
    """Compute the aggregates' arguments, and drop every other column but the keys."""
    args = dict.fromkeys(arg for call in node.aggregates.values() for arg in call.args)
    columns = {arg: arg if isinstance(arg, Column) else Column("argument", arg.type) for arg in args}
    items = {column: arg for arg, column in columns.items()} | {key: key for key in node.keys}
    calls = {
        name: replace(call, args=tuple(columns[arg] for arg in call.args)) for name, call in node.aggregates.items()
    }
    return apply_project(frame, items), Aggregate(Project(node.child, items), node.keys, calls)


def _merging(node: Aggregate) -> Aggregate:
    merges = {
        column: call.function.merge(call, column) for column, call in node.aggregates.items() if call.function.merge
    }
    return Aggregate(Values(node.output, ()), node.keys, merges)
