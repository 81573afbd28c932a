"""Primitive aggregates over each row's frame.

Counts and exact sums subtract running totals, in linear time. Other sums, extremes and moments combine blocks of
1, 2, 4, ... rows, in n log n. The rest, such as a user's own, aggregate each distinct frame's rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from dagengine.runtime.operators.window.bounds import ROWS
from planner.functions import primitive_aggregates as primitives
from planner.functions.aggregates import moments
from planner.plan.expressions import AggregateCall, AggregateFunction, Frame, WindowCall

_FRAME_ROWS_AT_ONCE = 4_000_000
_VALUE = pl.col("value")
_BOUNDS = ("frame_start", "frame_end")

Combine = Callable[[pl.Expr, pl.Expr], pl.Expr]


def as_aggregate(call: WindowCall) -> AggregateCall:
    assert isinstance(call.function, AggregateFunction)
    return AggregateCall(call.function, call.args, call.type, call.distinct)


def aggregate_frames(rows: pl.DataFrame, call: AggregateCall, args: Sequence[pl.Expr], frame: Frame) -> pl.Series:
    """`rows` are sorted and hold the columns of `ROWS`."""
    if frame.is_whole:
        return rows.select(call.function.lower(call, args).over(ROWS.partition_start)).to_series()
    if call.distinct and None in (frame.start, frame.end):
        # Every such frame that holds a value holds its first (or last) occurrence in the partition.
        counts = is_occurrence(rows.select(ROWS.partition_start, *args), first=frame.start is None)
        rows = rows.with_columns([pl.when(counts).then(arg) for arg in args])
        call = replace(call, distinct=False)
    if call.distinct:
        return _each_frame(rows, call, args)
    match call.name:
        case "count":
            return rows.select(_count(args)).to_series()
        case "sum":
            return _sum(rows, call, args[0], frame)
        case "min" | "max":
            return _extreme(rows, args[0], frame, largest=call.name == "max")
        case moments.COMOMENT.name:
            return _combine_blocks(rows.with_columns(value=moments.of_row(*args)), moments.combine)
    return _each_frame(rows, call, args)


def is_occurrence(rows: pl.DataFrame, first: bool) -> pl.Series:
    """Mark the first, or else the last, of each set of equal rows. `is_first_distinct` takes three times the memory."""
    index = pl.col("index")
    places = rows.lazy().with_row_index().group_by(rows.columns).agg(index.min() if first else index.max())
    return pl.zeros(rows.height, pl.UInt8, eager=True).scatter(places.select(index).collect().to_series(), 1) == 1


def _total(values: pl.Expr) -> pl.Expr:
    """Sum integers over each frame. Running totals may wrap around; their difference is still right."""
    before = values.fill_null(0).extend_constant(0, 1).shift(fill_value=0).cum_sum()
    return before.gather(ROWS.frame_end) - before.gather(ROWS.frame_start)


def _count(args: Sequence[pl.Expr]) -> pl.Expr:
    if not args:
        return ROWS.frame_end - ROWS.frame_start
    return _total(primitives.all_present(args).cast(pl.Int64))


def _sum(rows: pl.DataFrame, call: AggregateCall, arg: pl.Expr, frame: Frame) -> pl.Series:
    dtype = call.type.dtype
    if call.function is primitives.WIDE_SUM:
        estimate = _float_sum(rows, arg.to_physical().cast(pl.Float64), frame)
        total = primitives.checked_decimal(_total(arg.to_physical()), pl.lit(estimate), dtype)
    elif dtype.is_float():
        total = pl.lit(_float_sum(rows, arg.cast(dtype), frame))
    elif dtype.is_decimal():
        total = _total(arg.to_physical()).reinterpret(dtype=dtype)
    else:
        total = _total(arg.cast(dtype))
    count = _count([arg] if rows.select(arg.has_nulls()).item() else [])
    return rows.select(pl.when(count > 0).then(total)).to_series()


def _float_sum(rows: pl.DataFrame, arg: pl.Expr, frame: Frame) -> pl.Series:
    """Never by subtraction, which would let a huge value or a NaN spoil the frames after it."""
    rows = rows.with_columns(value=arg.fill_null(0.0))
    return _fold(rows, frame, lambda reverse: _VALUE.cum_sum(reverse=reverse), pl.sum_horizontal).fill_null(0.0)


def _extreme(rows: pl.DataFrame, arg: pl.Expr, frame: Frame, largest: bool) -> pl.Series:
    values = rows.select(arg).to_series()
    as_ranks = not values.dtype.is_numeric() or (values.dtype.is_float() and values.is_nan().any())
    rows = rows.with_columns(value=values.rank("ordinal") if as_ranks else values)

    def running(reverse: bool) -> pl.Expr:
        so_far = _VALUE.cum_max(reverse=reverse) if largest else _VALUE.cum_min(reverse=reverse)
        return so_far.fill_null(strategy="backward" if reverse else "forward")

    found = _fold(rows, frame, running, pl.max_horizontal if largest else pl.min_horizontal)
    return values.sort(nulls_last=True).gather(found.cast(pl.Int64) - 1) if as_ranks else found


def _fold(rows: pl.DataFrame, frame: Frame, running: Callable[[bool], pl.Expr], combine: Combine) -> pl.Series:
    """Fold the `value` column over each frame, in one pass when frames reach an end of their partition."""
    if None not in (frame.start, frame.end):
        return _combine_blocks(rows, combine)
    reverse = frame.end is None
    last = pl.when(ROWS.frame_end > ROWS.frame_start).then(ROWS.frame_start if reverse else ROWS.frame_end - 1)
    return rows.select(running(reverse).over(ROWS.partition_start).gather(last)).to_series()


def _combine_blocks(rows: pl.DataFrame, combine: Combine) -> pl.Series:
    """Cover each frame by one block per bit of its length. `combine` passes over NULL on either side.

    At each step `value` holds the aggregate of the `size` rows that start at each row.
    """
    position, length, found, block = (pl.col(name) for name in ("position", "length", "found", "block"))
    state = rows.select(
        _VALUE,
        position=ROWS.frame_start,
        length=ROWS.frame_end - ROWS.frame_start,
        found=pl.lit(None, dtype=rows.schema["value"]),
    )
    size, longest = 1, state.select(length.max()).item()
    while size <= longest:
        taken = length & size
        state = state.with_columns(block=_VALUE.gather(pl.when(taken > 0).then(position)), next=_VALUE.shift(-size))
        state = state.with_columns(
            found=combine(found, block), position=position + taken, value=combine(_VALUE, pl.col("next"))
        )
        size *= 2
    return state["found"]


def _each_frame(rows: pl.DataFrame, call: AggregateCall, args: Sequence[pl.Expr]) -> pl.Series:
    values = rows.select(args)
    frames = rows.select(_BOUNDS).unique(maintain_order=True)
    batch = ((ROWS.frame_end - ROWS.frame_start).cum_sum() // _FRAME_ROWS_AT_ONCE).alias("batch")
    results = []
    for part in frames.with_columns(batch).partition_by("batch", include_key=False):
        # An empty frame becomes one row of NULLs, which every aggregate skips.
        members = part.with_columns(member=pl.int_ranges(*_BOUNDS)).explode("member", empty_as_null=True)
        members = members.hstack(values.select(pl.all().gather(members["member"])))
        results.append(members.group_by(_BOUNDS).agg(result=call.function.lower(call, args)))
    return rows.select(_BOUNDS).join(pl.concat(results), on=_BOUNDS, maintain_order="left")["result"]
