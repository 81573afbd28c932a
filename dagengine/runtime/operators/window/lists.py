"""Window calls that make a list of each frame's values, such as collect_list.

All the rows' lists together can take the square of the input's size, so they are made a few at a time.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from dagengine.runtime.operators.project import apply_project
from dagengine.runtime.operators.streams import batch_bytes, cuts, value_sizes
from dagengine.runtime.operators.window.aggregates import as_aggregate, is_occurrence
from formats.types import BIGINT
from formats.values.sizes import size_of
from planner.algebra.predicates import is_call
from planner.functions.lowering import lower
from planner.functions.primitive_aggregates import COLLECT_SET, COLLECTORS, CONCAT
from planner.plan.expressions import Column, FoldedList, WindowCall, WindowFunction

_NUMBER_BYTES = 8
_START, _END = pl.col("start"), pl.col("end")
_OFFSETS = (
    WindowFunction("frame_start", lambda call, args, rows: rows.frame_start - rows.row),
    WindowFunction("frame_end", lambda call, args, rows: rows.frame_end - rows.row),
)


def makes_lists(call: WindowCall) -> bool:
    return call.function in COLLECTORS or isinstance(call.function, FoldedList)


class FrameLists:
    """One such call. A window computes `bounds` in its place, and `results` then gives its values."""

    def __init__(self, column: Column, call: WindowCall, max_bytes: int) -> None:
        self._name, self._most = column.key, batch_bytes(max_bytes)
        self._fold = fold = call.function if isinstance(call.function, FoldedList) else None
        self._wants_only_size = fold is not None and is_call(fold.result, "size") and fold.result.args == (fold.list,)
        self.collecting = replace(call, function=fold.collector, type=fold.list.type) if fold else call
        self.bounds = {Column(each.name, BIGINT): WindowCall(each, (), BIGINT, call.frame) for each in _OFFSETS}

    def values(self, rows: pl.DataFrame) -> pl.Series:
        return rows.with_columns(value=lower(self.collecting.args[0]))["value"]

    def frames(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Give the row numbers at which the frames start and end, for sorted rows that hold `bounds`."""
        start, end = (pl.col(column.key) + pl.int_range(pl.len()) for column in self.bounds)
        return rows.select(start=start, end=end)

    def results(self, values: pl.Series, frames: pl.DataFrame) -> Iterator[pl.Series]:
        """Yield, in order, a result for each frame of the values."""
        values, frames, all_count = self._without_skipped(values, frames)
        if all_count and self._wants_only_size:
            yield frames.select((_END - _START).cast(pl.Int32).alias(self._name)).to_series()
            return
        opens = frames.select(((_START.diff() != 0) | (_END.diff() != 0)).fill_null(True)).to_series()
        distinct = frames.with_row_index("row").filter(opens)
        distinct = distinct.with_columns(rows=pl.col("row").shift(-1, fill_value=frames.height) - pl.col("row"))
        width = size_of(values.to_frame()) // max(len(values), 1) + _NUMBER_BYTES
        for start, count in cuts((distinct["end"] - distinct["start"] + 1) * width, self._most):
            part = distinct.slice(start, count)
            yield from self.repeated(self._lists(values, part), part["rows"])

    def repeated(self, lists: pl.Series, counts: pl.Series) -> Iterator[pl.Series]:
        """Yield the result for each list, as many times as its count says."""
        if fold := self._fold:
            frame = lists.to_frame(fold.list.key).lazy()
            lists = apply_project(frame, {Column("result", fold.result.type): fold.result}).collect().to_series()
        results = lists.alias(self._name).rechunk()
        if len(results) == 1:  # its count may be that of a partition that does not fit in memory
            total, step = counts.item(), max(self._most // value_sizes(results).item(), 1)
            yield from (results.new_from_index(0, min(step, total - done)) for done in range(0, total, step))
            return
        places = pl.int_range(len(results), eager=True).repeat_by(counts).explode(empty_as_null=False)
        for start, count in cuts(value_sizes(results).gather(places), self._most):
            yield results.gather(places.slice(start, count))

    def _without_skipped(self, values: pl.Series, frames: pl.DataFrame) -> tuple[pl.Series, pl.DataFrame, bool]:
        """Drop the values that no list takes. Also say whether each list takes all that are left in its frame."""
        call, taken = self.collecting, values.is_not_null()
        from_start, to_end = call.frame.start is None, call.frame.end is None
        all_count = not (call.distinct or call.function in (COLLECT_SET, CONCAT))
        if not all_count and call.function is not CONCAT:
            # A frame from its partition's start holds a value if it holds its first occurrence; likewise for the end.
            all_count = (from_start or to_end) if self._wants_only_size else (from_start and not to_end)
            if all_count:
                edges = frames["start" if from_start else "end"].rle().struct.field("value")
                partitions = pl.zeros(len(values) + 1, pl.UInt32, eager=True).scatter(edges, 1).cum_sum()[:-1]
                taken &= is_occurrence(pl.DataFrame({"partition": partitions, "value": values}), first=from_start)
        if not taken.all():
            before = pl.concat([pl.Series([0]), taken.cast(pl.Int64).cum_sum()], rechunk=True)
            values = values.filter(taken)
            frames = frames.select(pl.lit(before).gather(bound).alias(bound) for bound in frames.columns)
        return values.rechunk(), frames, all_count

    def _lists(self, values: pl.Series, frames: pl.DataFrame) -> pl.Series:
        call = as_aggregate(self.collecting)
        # An empty frame becomes one NULL, which the aggregate skips.
        members = frames.select("row", member=pl.int_ranges(_START, _END)).explode("member", empty_as_null=True)
        members = members.select(pl.col("row").set_sorted(), value=values.gather(members["member"]))
        collect = call.function.lower(call, [pl.col("value")])
        return members.group_by("row", maintain_order=True).agg(list=collect)["list"]


def with_results(batches: Iterable[pl.DataFrame], columns: Sequence[Iterator[pl.Series]]) -> Iterator[pl.DataFrame]:
    """Add columns that come in pieces of their own lengths."""
    pieces = [pl.Series() for _ in columns]
    for rows in batches:
        while rows.height:
            pieces = [piece if len(piece) else next(column) for piece, column in zip(pieces, columns, strict=True)]
            count = min([rows.height, *map(len, pieces)])
            yield rows.head(count).with_columns(piece.head(count) for piece in pieces)
            rows, pieces = rows.slice(count), [piece.slice(count) for piece in pieces]
