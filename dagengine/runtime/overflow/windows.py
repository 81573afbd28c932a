"""Windows whose input does not fit: partition the rows by key, and take a key that is too large by itself in slices."""

from dataclasses import replace

import polars as pl

from dagengine.runtime.overflow.long_partition import LongPartition, can_slice
from dagengine.runtime.overflow.parts import Batches, Rows, Workbench
from dagengine.runtime.overflow.sorts import sort_in_parts
from planner.plan.operators import Window


def window_in_parts(bench: Workbench, window: Window, rows: Rows) -> Batches:
    if rows.is_kept and rows.bytes <= bench.room:
        yield from bench.apply(window, rows.whole())
    elif not window.partition_by:
        yield from _one_partition(bench, window, rows)
    else:
        for (part,) in bench.partition(rows.bytes, (rows, window.partition_by)):
            if part.bytes > bench.room and part.is_most_of(rows):
                yield from _around_a_heavy_key(bench, window, part)
            else:
                yield from window_in_parts(bench, window, part)


def _around_a_heavy_key(bench: Workbench, window: Window, rows: Rows) -> Batches:
    keys = [column.key for column in window.partition_by]
    heavy = rows.lazy().group_by(keys).len().top_k(1, by="len").drop("len").collect()
    same = pl.all_horizontal(pl.col(key.name).eq_missing(pl.lit(key).first()) for key in heavy)
    yield from _one_partition(bench, window, replace(rows, read=lambda: (batch.filter(same) for batch in rows)))
    yield from window_in_parts(bench, window, bench.keep((batch.filter(~same) for batch in rows), rows.columns))


def _one_partition(bench: Workbench, window: Window, rows: Rows) -> Batches:
    if not all(can_slice(call) for call in window.calls.values()):
        return bench.apply(window, rows.whole())
    ordered = sort_in_parts(bench, window.order_by, rows) if window.order_by else rows
    return LongPartition(bench, window, ordered).batches()
