"""The Window operator: sorts its rows, finds each row's frame, then computes every call over those row numbers."""

from functools import partial

import polars as pl

from dagengine.runtime.operators.window.aggregates import aggregate_frames
from dagengine.runtime.operators.window.bounds import ROWS, WHOLE_PARTITION, with_frame, with_positions
from planner.functions.lowering import lower
from planner.plan.expressions import AggregateCall, Frame, SortKey, WindowCall
from planner.plan.functions import AggregateFunction
from planner.plan.operators import Window

# Above this many rows, nobody reads a result in the order that Hive's reducer happens to give.
_MAX_ROWS_SORTED_FOR_SHOW = 100_000


def apply_window(frame: pl.LazyFrame, window: Window) -> pl.LazyFrame:
    """Add the window's columns to rows that hold whole partitions, in any order."""
    schema = {column.key: column.type.dtype for column in window.output}
    compute = partial(_compute, window=window)
    return frame.map_batches(compute, schema=schema, predicate_pushdown=False, projection_pushdown=False)


def _compute(rows: pl.DataFrame, window: Window) -> pl.DataFrame:
    schema = {column.key: column.type.dtype for column in window.output}
    if rows.height == 0:
        return pl.DataFrame(schema=schema)
    if rows.height > _MAX_ROWS_SORTED_FOR_SHOW and not window.order_by and all(map(_is_total, window.calls.values())):
        return _add_totals(rows, window).select(schema.keys())
    rows = with_positions(_sorted(rows, window), window)
    by_frame: dict[Frame, list[tuple[str, WindowCall]]] = {}
    for column, call in window.calls.items():
        by_frame.setdefault(call.frame, []).append((column.key, call))
    for frame, calls in by_frame.items():
        rows = with_frame(rows, frame, window.order_by)
        rows = rows.with_columns(**{key: _evaluate(rows, call) for key, call in calls})
    return rows.select(schema.keys())


def _sorted(rows: pl.DataFrame, window: Window) -> pl.DataFrame:
    keys = [*map(SortKey, window.partition_by), *window.order_by]
    if not keys:
        return rows
    return rows.sort(
        [key.column.key for key in keys],
        descending=[key.descending for key in keys],
        nulls_last=[key.nulls_last for key in keys],
        maintain_order=True,
    )


def _is_total(call: WindowCall) -> bool:
    return isinstance(call.function, AggregateFunction) and (call.frame.start, call.frame.end) == WHOLE_PARTITION


def _add_totals(rows: pl.DataFrame, window: Window) -> pl.DataFrame:
    """Aggregate whole partitions by hashing, without a sort."""
    keys = [column.key for column in window.partition_by]
    for column, call in window.calls.items():
        assert isinstance(call.function, AggregateFunction)
        rows, args = _with_arguments(rows, call)
        total = call.function.lower(AggregateCall(call.function, call.args, call.type, call.distinct), args)
        rows = rows.with_columns((total.over(keys) if keys else total).alias(column.key))
    return rows


def _evaluate(rows: pl.DataFrame, call: WindowCall) -> pl.Series:
    rows, args = _with_arguments(rows, call)
    if isinstance(call.function, AggregateFunction):
        aggregate = AggregateCall(call.function, call.args, call.type, call.distinct)
        return aggregate_frames(rows, aggregate, args, call.frame)
    return rows.select(call.function.lower(call, args, ROWS)).to_series()


def _with_arguments(rows: pl.DataFrame, call: WindowCall) -> tuple[pl.DataFrame, list[pl.Expr]]:
    """Make a column of each argument, since a constant must be counted and gathered like any other."""
    values = {f"argument{position}": lower(arg) for position, arg in enumerate(call.args)}
    return rows.with_columns(**values), [pl.col(name) for name in values]
