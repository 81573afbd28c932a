"""Dropping, before a window sorts them, the rows that cannot rank high enough."""

import polars as pl

from formats.types import DATE, FLOATS, TIMESTAMP, is_numeric
from planner.plan.operators import Window
from planner.tuning import Tuning


def prefilter_by_rank(frame: pl.LazyFrame, window: Window, tuning: Tuning) -> pl.LazyFrame:
    """Keep at least each partition's first `window.limit` rows and their ties, judging by the first sort key."""
    key = window.order_by[0]
    kind = key.column.type
    is_rankable = is_numeric(kind) or kind in (DATE, TIMESTAMP)
    if window.limit is None or window.limit > tuning.rank_prefilter_max_limit or not is_rankable:
        return frame
    rows, value = frame.collect(), pl.col(key.column.key)
    partition = [column.key for column in window.partition_by]
    if window.limit > 1 and partition and rows.height:
        partitions = rows.select(pl.struct(partition).hash().approx_n_unique()).item()
        if rows.height < partitions * window.limit * tuning.rank_prefilter_min_reduction:
            return rows.lazy()
    if window.limit == 1:
        last = value.max() if key.descending else value.min()
    else:
        best = value.drop_nulls().top_k(window.limit) if key.descending else value.drop_nulls().bottom_k(window.limit)
        last = best.min() if key.descending else best.nan_max() if kind in FLOATS else best.max()  # NaN sorts last
    last = last.over(partition) if partition else last
    may_rank = (value >= last) if key.descending else (value <= last)
    return rows.lazy().filter(may_rank.fill_null(True))  # a NULL may sort first or last
