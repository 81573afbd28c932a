"""The Window operator: sorts its rows, finds each row's frame, then computes every call over those row numbers."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import polars as pl

from dagengine.runtime.operators.window.aggregates import aggregate_frames, as_aggregate
from dagengine.runtime.operators.window.bounds import ROWS, whole_partitions, with_frame, with_positions
from dagengine.runtime.operators.window.lists import FrameLists, makes_lists, with_results
from dagengine.runtime.operators.window.sorting import sort_stably
from planner.functions.lowering import lower
from planner.plan.expressions import AggregateFunction, Frame, SortKey, WindowCall, WindowFunction
from planner.plan.operators import Window
from planner.tuning import Tuning


def window_batches(rows: pl.DataFrame, window: Window, max_bytes: int, tuning: Tuning) -> Iterator[pl.DataFrame]:
    """Like `apply_window`, but in small batches if some calls make lists."""
    lists = {column: FrameLists(column, call, max_bytes) for column, call in window.calls.items() if makes_lists(call)}
    calls = {column: call for column, call in window.calls.items() if column not in lists}
    for each in lists.values():
        calls |= each.bounds
    rows = apply_window(rows, replace(window, calls=calls), tuning)
    for batch in with_results([rows], [each.results(each.values(rows), each.frames(rows)) for each in lists.values()]):
        yield batch[[column.key for column in window.output]]


def apply_window(rows: pl.DataFrame, window: Window, tuning: Tuning) -> pl.DataFrame:
    """Add the window's columns to rows that hold whole partitions, in any order.

    This must not run as a callback of Polars, which would block one of the threads that it needs.
    """
    schema = {column.key: column.type.dtype for column in window.output}
    if rows.height == 0:
        return pl.DataFrame(schema=schema)
    if rows.height > tuning.window_ordered_rows and not window.order_by and all(map(_is_total, window.calls.values())):
        return _add_totals(rows, window).select(schema.keys())
    rows = sort_stably(rows, [*map(SortKey, window.partition_by), *window.order_by], tuning)
    if rows.height <= tuning.window_slice_rows or not all(call.deterministic for call in window.calls.values()):
        return _add_calls(rows, window)
    # A slice's temporary columns stay in the processor's cache, and the next slice reuses their memory.
    with ThreadPoolExecutor(pl.thread_pool_size(), "window") as pool:
        slices = whole_partitions(rows, window.partition_by, tuning.window_slice_rows)
        return pl.concat(pool.map(partial(_add_calls, window=window), slices))


def _add_calls(rows: pl.DataFrame, window: Window) -> pl.DataFrame:
    """`rows` are sorted."""
    used = {column.key: _bounds_used(call) for column, call in window.calls.items()}
    rows = with_positions(rows, window, set().union(*used.values()))
    by_frame: dict[Frame, list[tuple[str, WindowCall]]] = {}
    for column, call in window.calls.items():
        by_frame.setdefault(call.frame, []).append((column.key, call))
    for frame, calls in by_frame.items():
        if any(used[key] & {"frame_start", "frame_end"} for key, _ in calls):
            rows = with_frame(rows, frame, window.order_by)
        rows = rows.with_columns(**{key: _evaluate(rows, call) for key, call in calls})
    return rows.select(column.key for column in window.output)


def _bounds_used(call: WindowCall) -> set[str]:
    """Name the columns of ROWS that a call reads."""
    if isinstance(call.function, AggregateFunction):
        used = {"frame_start", "frame_end"}
    else:
        assert isinstance(call.function, WindowFunction)
        used = set(call.function.lower(call, [pl.col("argument")] * len(call.args), ROWS).meta.root_names())
    if call.frame.by_range and used & {"frame_start", "frame_end"} and not call.frame.is_whole:
        used |= {"peers_start", "peers_end"}
    return used


def _is_total(call: WindowCall) -> bool:
    return isinstance(call.function, AggregateFunction) and call.frame.is_whole


def _add_totals(rows: pl.DataFrame, window: Window) -> pl.DataFrame:
    """Aggregate whole partitions by hashing, without a sort."""
    keys = [column.key for column in window.partition_by]
    for column, call in window.calls.items():
        rows, args = _with_arguments(rows, call)
        aggregate = as_aggregate(call)
        total = aggregate.function.lower(aggregate, args)
        rows = rows.with_columns((total.over(keys) if keys else total).alias(column.key))
    return rows


def _evaluate(rows: pl.DataFrame, call: WindowCall) -> pl.Series:
    rows, args = _with_arguments(rows, call)
    if isinstance(call.function, AggregateFunction):
        return aggregate_frames(rows, as_aggregate(call), args, call.frame)
    assert isinstance(call.function, WindowFunction)
    return rows.select(call.function.lower(call, args, ROWS)).to_series()


def _with_arguments(rows: pl.DataFrame, call: WindowCall) -> tuple[pl.DataFrame, list[pl.Expr]]:
    """Make a column of each argument, since a constant must be counted and gathered like any other."""
    values = {f"argument{position}": lower(arg) for position, arg in enumerate(call.args)}
    return rows.with_columns(**values), [pl.col(name) for name in values]
