"""A window over one partition that does not fit in memory, computed slice by slice.

A first pass numbers the peer groups, and sums up each slice in three lines: its first peer group, its last, and the
rest. That summary and a few neighbouring rows are all that a slice needs to know of the others.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise

import polars as pl

from dagengine.runtime.edges import concatenate, keep_columns
from dagengine.runtime.operators.window.aggregates import as_aggregate
from dagengine.runtime.operators.window.lists import makes_lists, with_results
from dagengine.runtime.out_of_core.context import Batches, Rows, SpillContext
from dagengine.runtime.out_of_core.wide_frames import PEERS, WideFrame, WideLists, merging
from planner.functions.lowering import lower
from planner.plan.expressions import FALSE, AggregateFunction, Column, Literal, WindowCall, WindowFunction, WindowRows
from planner.plan.operators import Window

_RANKINGS = ("row_number", "rank", "dense_rank", "percent_rank", "cume_dist", "ntile")
_GROUP, _SLICE, _ROWS = pl.col(PEERS.key), pl.col("slice"), pl.col("rows")


def _is_ranking(call: WindowCall) -> bool:
    return call.name in _RANKINGS and not call.columns


def _is_running(call: WindowCall) -> bool:
    merges = isinstance(call.function, AggregateFunction) and call.function.merge is not None and not call.distinct
    is_unbounded = (call.frame.start, call.frame.end) in ((None, 0), (None, None), (0, None))
    return merges and is_unbounded and not makes_lists(call)


def _reach(call: WindowCall) -> int | None:
    """How many rows to either side the call reads, if those and the partition's two ends are all that it reads."""
    frame = call.frame
    if makes_lists(call):
        return None
    if call.name in ("lag", "lead") and isinstance(distance := call.args[1], Literal):
        return int(distance.value)
    offsets = [abs(offset) for offset in (frame.start, frame.end) if offset is not None]
    if call.name in ("first_value", "last_value") and call.args[1] == FALSE:
        edge = frame.start if call.name == "first_value" else frame.end
        return None if frame.by_range and (edge is not None or any(offsets)) else max(offsets, default=0)
    is_bounded = len(offsets) == 2 and not frame.by_range and call.name not in ("lag", "lead")
    return max(offsets) if is_bounded else None


class LongPartition:
    def __init__(self, context: SpillContext, window: Window, ordered: Iterable[pl.DataFrame]) -> None:
        self._context, self._window = context, window
        self._running = {column: call for column, call in window.calls.items() if _is_running(call)}
        self._slices: list[Rows] = []
        self._starts = [0]
        self._ends: list[pl.DataFrame] = []  # the first row and the last
        summaries = [self._add(rows) for rows in context.chunks(ordered)]
        self._summary = pl.concat(summaries) if summaries else pl.DataFrame()

    def batches(self) -> Batches:
        calls = self._window.calls
        others = {column: call for column, call in calls.items() if not (_is_running(call) or _is_ranking(call))}
        near = {column: call for column, call in others.items() if _reach(call) is not None}
        kinds = {c: WideLists if makes_lists(call) else WideFrame for c, call in others.items() if c not in near}
        wide = [kind(self._context, self._window, column, self._slices, self._starts) for column, kind in kinds.items()]
        return with_results(self._sliced(near), [each.results() for each in wide])

    def _sliced(self, near: Mapping[Column, WindowCall]) -> Batches:
        """Yield each slice with the calls that need no wide frame."""
        calls = self._window.calls
        for number, kept in enumerate(self._slices):
            rows = kept.whole()
            results = [self._ranking(call, number, rows).alias(c.key) for c, call in calls.items() if _is_ranking(call)]
            results += [self._total(column, number, rows) for column in self._running]
            yield rows.with_columns(*results, *(self._from_neighbours(near, number) if near else ()))

    def _add(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Keep the next slice, and return its summary."""
        columns = self._window.child.output
        rows = keep_columns(rows, columns)
        previous = self._ends[1] if self._ends else rows.head(1).with_columns(pl.lit(1, pl.Int64).alias(PEERS.key))
        keys = [pl.col(key.column.key) for key in self._window.order_by]
        opens = pl.any_horizontal(pl.int_range(pl.len()) < 0, *(key.ne_missing(key.shift()) for key in keys))
        groups = concatenate([previous.drop(PEERS.key), rows]).select(opens.slice(1).cast(pl.Int64).cum_sum())
        rows = rows.with_columns((groups.to_series() + previous[PEERS.key].item()).alias(PEERS.key))
        self._ends = [self._ends[0] if self._ends else rows[[0]], rows[[rows.height - 1]]]
        self._starts.append(self._starts[-1] + rows.height)
        self._slices.append(self._context.keep([rows], (*columns, PEERS)))

        partials = {}
        for column, call in self._running.items():
            args = {f"{column.key}_{place}": lower(arg) for place, arg in enumerate(call.args)}
            rows, plain = rows.with_columns(**args), as_aggregate(call)
            partials[column.key] = plain.function.lower(plain, [pl.col(name) for name in args])
        line = pl.when(_GROUP.max() == _GROUP).then(_GROUP).otherwise(_GROUP.clip(upper_bound=_GROUP.min() + 1))
        summary = rows.group_by(line.alias(PEERS.key), maintain_order=True).agg(rows=pl.len(), **partials)
        return summary.with_columns(_ROWS.cast(pl.Int64), slice=len(self._slices) - 1)

    def _ranking(self, call: WindowCall, number: int, rows: pl.DataFrame) -> pl.Series:
        if call.name == "dense_rank":
            return rows[PEERS.key].cast(call.type.dtype)
        assert isinstance(call.function, WindowFunction)
        start, end = self._starts[number : number + 2]
        first, last = rows[PEERS.key][[0, -1]]
        before = self._summary.filter(number > _SLICE, first == _GROUP)["rows"].sum()
        after = self._summary.filter(number < _SLICE, last == _GROUP)["rows"].sum()
        places = rows.select(
            row=pl.int_range(start, end),
            partition_start=pl.lit(0, pl.Int64),
            partition_end=pl.lit(self._starts[-1], pl.Int64),
            peers_start=_GROUP.rank("min").cast(pl.Int64) - 1 + start - (first == _GROUP) * before,
            peers_end=_GROUP.rank("max").cast(pl.Int64) + start + (last == _GROUP) * after,
            argument=lower(call.args[0]) if call.args else None,
        )
        *bounds, argument = map(pl.col, places.columns)
        numbers = WindowRows(*bounds, *bounds[1:3])  # the frame is the whole partition
        return places.select(call.function.lower(call, [argument], numbers)).to_series()

    def _total(self, column: Column, number: int, rows: pl.DataFrame) -> pl.Series:
        """Merge each row's aggregate within its slice with the aggregates of the other slices in its frame."""
        call = self._running[column]
        merged, frame = merging(column, call), call.frame
        if frame.is_whole:
            return self._summary.select(merged).to_series().new_from_index(0, rows.height)
        first, last = rows[PEERS.key][[0, -1]]
        places = rows.select(_GROUP).with_row_index()
        # Past its unbounded end a frame takes in every slice. Past the other, only a RANGE's peers.
        earlier = pl.lit(True) if frame.start is None else (first == _GROUP) & frame.by_range
        later = pl.lit(True) if frame.end is None else (last == _GROUP) & frame.by_range
        before, after = self._summary.filter(number > _SLICE, earlier), self._summary.filter(number < _SLICE, later)
        parts = [places.hstack(self._within({column: call}, rows))]
        if before.height:
            parts.insert(0, places.filter(earlier).join(before.select(merged), how="cross", maintain_order="left"))
        if after.height:
            parts.append(places.filter(later).join(after.select(merged), how="cross"))
        return pl.concat(parts).group_by("index").agg(merged).sort("index")[column.key]

    def _from_neighbours(self, calls: Mapping[Column, WindowCall], number: int) -> pl.DataFrame:
        reach, total = max(_reach(call) or 0 for call in calls.values()), self._starts[-1]
        start, end = self._starts[number : number + 2]
        low, high = max(start - reach, 0), min(end + reach, total)
        parts = [self._ends[0]] if low else []
        for kept, (first, beyond) in zip(self._slices, pairwise(self._starts), strict=True):
            if first < high and low < beyond:
                parts.append(kept.whole()[max(low - first, 0) : high - first])
        parts += [self._ends[1]] if high < total else []
        return self._within(calls, concatenate(parts)).slice(start - low + bool(low), end - start)

    def _within(self, calls: Mapping[Column, WindowCall], rows: pl.DataFrame) -> pl.DataFrame:
        results = concatenate(list(self._context.apply(replace(self._window, calls=calls, limit=None), rows)))
        return keep_columns(results, list(calls))
