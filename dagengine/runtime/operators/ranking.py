"""Dropping, before a window sorts them, the rows that cannot rank high enough.

Each partition's rows are dealt into as many piles as the limit. Every pile has a row at least as good as the worst of
the piles' best rows, so a row that is worse than that one cannot rank within the limit.
"""

from __future__ import annotations

from collections.abc import Callable
from os.path import commonprefix
from typing import TYPE_CHECKING, Any

import polars as pl

from formats.types import DATE, STRING, TIMESTAMP, is_numeric
from formats.values.ranges import Range
from planner.plan.operators import Window
from planner.tuning import Tuning

if TYPE_CHECKING:
    from numpy.typing import NDArray

_SLOTS_PER_PARTITION = 2  # about one partition in five then finds its slot taken, and keeps all its rows


def prefilter_by_rank(frame: pl.LazyFrame, window: Window, tuning: Tuning) -> pl.LazyFrame:
    """Keep at least each partition's first `window.limit` rows and their ties, judging by the first sort key."""
    key = window.order_by[0]
    is_rankable = is_numeric(key.column.type) or key.column.type in (DATE, TIMESTAMP, STRING)
    if not window.limit or window.limit > tuning.rank_prefilter_max_limit or not is_rankable:
        return frame
    rows = frame.collect()
    if rows.height <= tuning.rank_prefilter_min_rows:
        return rows.lazy()
    keys = rows.select(column.key for column in dict.fromkeys(window.partition_by))
    score = _score(rows[key.column.key])
    score = score if key.descending else -score
    if window.limit == 1:  # with a single pile, Polars' own grouping is the faster
        own = pl.col("_score")
        best = own.max().over(keys.columns) if keys.width else own.max()
        return rows.lazy().with_columns(_score=score).filter((own >= best).fill_null(True)).drop("_score")
    partitions = keys.hash_rows().approx_n_unique() if keys.width else 1
    assert isinstance(partitions, int)
    if partitions * window.limit * tuning.rank_prefilter_min_reduction > rows.height:
        return rows.lazy()
    spare = min(rows.height // window.limit // 8, 1 << 16)  # a few large partitions should not share slots
    size, slots_of = _slots(keys, max(partitions * _SLOTS_PER_PARTITION, spare))
    slices = list(rows.iter_slices(tuning.window_slice_rows))
    slots = [slots_of(part).to_numpy() for part in slices]
    scores = [part.select(score).to_series().to_numpy() for part in slices]
    bounds = _bounds(slots, scores, size, window.limit)
    kept = (~(each < bounds.take(slot)) for slot, each in zip(slots, scores, strict=True))
    return pl.concat(part.filter(pl.Series(mask)) for part, mask in zip(slices, kept, strict=True)).lazy()


def _score(values: pl.Series) -> pl.Expr:
    """A double that never falls as the value rises. NULL, which may sort first or last, has none and is always kept."""
    value = pl.col(values.name)
    if values.dtype == pl.String:
        # The first eight bytes after those that all the values share, such as the year of a time.
        least, greatest = (str(bound or "").encode() for bound in (values.min(), values.max()))
        shared = len(commonprefix([least, greatest]))  # noqa: RUF071  these are no paths
        start = (value.cast(pl.Binary).bin.slice(shared, 8) + bytes(8)).bin.head(8)
        return start.bin.reinterpret(dtype=pl.UInt64, endianness="big").cast(pl.Float64)
    score = value.to_physical().cast(pl.Float64)
    return score.fill_nan(float("inf")) if values.dtype.is_float() else score


def _slots(keys: pl.DataFrame, size: int) -> tuple[int, Callable[[pl.DataFrame], pl.Series]]:
    """Return a number of slots, and a function for each row's slot. Rows in one slot are of one partition.

    A row that has no slot gets the number itself.
    """
    if not keys.width:
        return 1, lambda rows: pl.zeros(rows.height, pl.UInt32, eager=True)
    first = keys.to_series()
    if keys.width == 1 and first.dtype.is_signed_integer() and (known := Range.of(first)).span < size:
        dense = (pl.col(first.name).cast(pl.Int64) - known.low).cast(pl.UInt32).fill_null(known.span)
        return known.span + 1, lambda rows: rows.select(dense).to_series()

    def hashed(rows: pl.DataFrame) -> pl.Series:
        return (rows.select(keys.columns).hash_rows() % size).cast(pl.UInt32)

    import numpy as np

    places = np.zeros(size, np.uint32)
    places[hashed(keys).to_numpy()] = np.arange(keys.height, dtype=np.uint32)
    owners = keys[pl.Series(places)].rechunk()

    def owned(rows: pl.DataFrame) -> pl.Series:
        slots = hashed(rows)
        is_owner = pl.all_horizontal(pl.col(owner.name).eq_missing(pl.lit(owner)) for owner in owners[slots])
        return rows.select(pl.when(is_owner).then(slots).otherwise(size)).to_series()

    return size, owned


def _bounds(slots: list[NDArray[Any]], scores: list[NDArray[Any]], size: int, limit: int) -> NDArray[Any]:
    """For each slot, a score that at least `limit` of its rows reach."""
    import numpy as np

    best = np.full((limit, size + 1), -np.inf)
    # Dealing in turn could put a key that recurs at a fixed distance all in one pile.
    piles = (pl.int_range(len(slots[0]), eager=True).hash() % limit).cast(pl.Int64).to_numpy() * (size + 1)
    for slot, score in zip(slots, scores, strict=True):
        np.fmax.at(best.reshape(-1), piles[: len(slot)] + slot, score)
    bounds: NDArray[Any] = best.min(axis=0)
    bounds[size] = -np.inf
    return bounds
