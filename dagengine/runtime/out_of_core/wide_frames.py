"""Window calls over one partition that does not fit, whose frames a few neighbouring rows do not cover.

Each is computed on a region of whole slices. What lies outside it stands in as an aggregate of each slice, or as the
few rows of each that `first_value` and `last_value` could pick.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import polars as pl

from dagengine.runtime.edges import concatenate, keep_columns
from dagengine.runtime.operators.window.aggregates import as_aggregate
from dagengine.runtime.operators.window.lists import FrameLists
from dagengine.runtime.out_of_core.aggregates import one_group
from dagengine.runtime.out_of_core.context import Rows, SpillContext
from dagengine.runtime.spill import compacted
from formats.types import BIGINT
from formats.values.sizes import size_of
from planner.functions.lowering import lower
from planner.functions.primitive_aggregates import CONCAT, MAX, MIN
from planner.physical.operators import EdgeInput
from planner.plan.expressions import AggregateFunction, Column, Frame, WindowCall
from planner.plan.operators import Window

PEERS = Column("peers", BIGINT)  # the number of a row's peer group, from 1
_SLICE = Column("slice", BIGINT)

Span = tuple[int, int]  # of slices; the end is exclusive


def merging(column: Column, call: WindowCall) -> pl.Expr:
    plain = as_aggregate(call)
    assert plain.function.merge
    merge = plain.function.merge(plain, column)
    return merge.function.lower(merge, [pl.col(column.key)]).alias(column.key)


class WideFrame:
    """One call, given the partition's slices in order and the number of the row at which each starts."""

    def __init__(
        self, context: SpillContext, window: Window, column: Column, slices: Sequence[Rows], starts: Sequence[int]
    ) -> None:
        self._context, self._column, self._slices, self._starts = context, column, slices, starts
        self._call = call = window.calls[column]
        self._used = tuple(dict.fromkeys((*(key.column for key in window.order_by), *call.columns, PEERS)))
        self._window = replace(window, child=EdgeInput(0, self._used), partition_by=(), limit=None)
        self._picks = call.name in ("first_value", "last_value")
        self._merges = isinstance(call.function, AggregateFunction) and not call.distinct

    def results(self) -> Iterator[pl.Series]:
        """Yield the call's values, in order."""
        frame, count = self._call.frame, len(self._slices)
        if isinstance(self._call.function, AggregateFunction) and frame.is_whole:
            yield from self._for_every_row(self._aggregate(self._slices).to_series())
            return
        spans, outside, done = self._spans(), self._stand_ins(), 0
        while done < count:
            # A wide region serves many slices at once, which keeps the work linear.
            served = range(done, min(done + max(spans[done][1] - spans[done][0] - 1, 1), count))
            low, high = min(spans[each][0] for each in served), max(spans[each][1] for each in served)
            before = outside[:low] if frame.start is None or self._picks else []
            after = outside[high:] if frame.end is None or self._picks else []
            yield from self._serve(served, (low, high), before, after)
            done = served.stop

    def _for_every_row(self, total: pl.Series) -> Iterator[pl.Series]:
        return (total.new_from_index(0, end - start) for start, end in pairwise(self._starts))

    def _serve(
        self, served: range, span: Span, before: list[pl.DataFrame], after: list[pl.DataFrame]
    ) -> Iterator[pl.Series]:
        around = (before, after) if self._picks else ([], [])
        values = self._in_region({self._column: self._call}, span, *around)[self._column.key]
        for each in served:
            start, end = (row - self._starts[span[0]] for row in self._starts[each : each + 2])
            yield self._completed(values[start:end], before, after)

    def _read(self, number: int) -> pl.DataFrame:
        return keep_columns(self._slices[number].whole(), self._used)

    def _spans(self) -> list[Span]:
        """For each slice, those that the bounded ends of its rows' frames reach."""
        frame, count, starts = self._call.frame, len(self._slices), self._starts
        reach = max(abs(frame.start or 0), abs(frame.end or 0))
        if not (self._picks or self._merges) or (frame.by_range and not self._window.order_by):
            return [(0, count)] * count
        if not frame.by_range:
            return [
                (max(bisect_right(starts, start - reach) - 1, 0), min(bisect_right(starts, end - 1 + reach), count))
                for start, end in pairwise(starts)
            ]
        if not reach and self._picks:
            return [(each, each + 1) for each in range(count)]
        # A frame that reaches into a slice holds one of its outermost rows.
        key = lower(self._window.order_by[0].column)
        edges = [
            self._outermost(each, key).with_columns(pl.lit(each, pl.Int64).alias(_SLICE.key)) for each in range(count)
        ]
        low, high = Column("low", BIGINT), Column("high", BIGINT)
        around = Frame(by_range=True, start=-reach, end=reach)
        calls = {low: WindowCall(MIN, (_SLICE,), BIGINT, around), high: WindowCall(MAX, (_SLICE,), BIGINT, around)}
        window = replace(self._window, child=EdgeInput(0, (*self._used, _SLICE)), calls=calls)
        reached = concatenate(list(self._context.apply(window, concatenate(edges))))
        ends = reached.group_by(_SLICE.key).agg(pl.col(low.key).min(), pl.col(high.key).max() + 1).sort(_SLICE.key)
        return list(zip(ends[low.key], ends[high.key], strict=True))

    def _outermost(self, number: int, value: pl.Expr) -> pl.DataFrame:
        """The first and last rows, and those with a value, of the slice's first peer group, its last and the rest."""
        peers, row = pl.col(PEERS.key), pl.col("row")
        rows = self._read(number).with_row_index("row")
        groups = rows.with_columns(value=value).group_by(first=peers == peers.min(), last=peers == peers.max())
        valued = row.filter(pl.col("value").is_not_null())
        ends = groups.agg(a=row.min(), b=row.max(), c=valued.min(), d=valued.max()).drop("first", "last")
        return compacted(rows[pl.concat(ends.get_columns()).drop_nulls().unique().sort()].drop("row"))

    def _stand_ins(self) -> list[pl.DataFrame]:
        """For each slice, all that a region needs of it from outside."""
        frame = self._call.frame
        if self._picks:
            return [self._outermost(each, lower(self._call.args[0])) for each in range(len(self._slices))]
        totals, size = [], 0
        for each in self._slices if self._merges and None in (frame.start, frame.end) else ():
            totals.append(compacted(self._aggregate([each])))
            self._context.check_fits(size := size + size_of(totals[-1]), f"One window frame of {self._call.name}")
        return totals

    def _aggregate(self, slices: Sequence[Rows]) -> pl.DataFrame:
        rows = replace(slices[0], read=lambda: chain.from_iterable(slices))
        return one_group(self._context, {self._column: as_aggregate(self._call)}, rows)

    def _in_region(
        self, calls: Mapping[Column, WindowCall], span: Span, before: list[pl.DataFrame], after: list[pl.DataFrame]
    ) -> pl.DataFrame:
        region, size = [], 0
        for number in range(*span):
            region.append(compacted(self._read(number)))
            self._context.check_fits(size := size + size_of(region[-1]), f"One window frame of {self._call.name}")
        window = replace(self._window, calls=calls)
        results = concatenate(list(self._context.apply(window, concatenate([*before, *region, *after]))))
        return results.slice(sum(each.height for each in before))

    def _completed(self, values: pl.Series, before: list[pl.DataFrame], after: list[pl.DataFrame]) -> pl.Series:
        """Merge each row's aggregate within the region with that of the slices outside."""
        if self._picks or not (before or after):
            return values
        merged, rows = merging(self._column, self._call), values.to_frame().with_row_index()
        outside = rows.select("index").join(concatenate(before or after).select(merged), how="cross")
        parts = [outside, rows] if before else [rows, outside]
        return pl.concat(parts).group_by("index").agg(merged).sort("index")[self._column.key]


class WideLists(WideFrame):
    """A call that makes lists. The values of the slices outside a region are put before and after the region's own."""

    def __init__(
        self, context: SpillContext, window: Window, column: Column, slices: Sequence[Rows], starts: Sequence[int]
    ) -> None:
        self._lists = FrameLists(column, window.calls[column], context.task_bytes)
        super().__init__(context, replace(window, calls={column: self._lists.collecting}), column, slices, starts)

    def _for_every_row(self, total: pl.Series) -> Iterator[pl.Series]:
        return self._lists.repeated(total, pl.Series([self._starts[-1]]))

    def _serve(
        self, served: range, span: Span, before: list[pl.DataFrame], after: list[pl.DataFrame]
    ) -> Iterator[pl.Series]:
        rows, frame = self._in_region(self._lists.bounds, span, [], []), self._call.frame
        earlier = list(map(self._values_of, before))
        values = pl.concat([*earlier, self._lists.values(rows), *map(self._values_of, after)])
        skipped, first = sum(map(len, earlier)), self._starts[span[0]]
        frames = self._lists.frames(rows)[self._starts[served.start] - first : self._starts[served.stop] - first]
        frames = frames.with_columns(
            start=pl.lit(0, pl.Int64) if frame.start is None else pl.col("start") + skipped,
            end=pl.lit(len(values), pl.Int64) if frame.end is None else pl.col("end") + skipped,
        )
        return self._lists.results(values, frames)

    def _values_of(self, total: pl.DataFrame) -> pl.Series:
        return total.to_series() if self._call.function is CONCAT else total.to_series().explode(empty_as_null=False)
