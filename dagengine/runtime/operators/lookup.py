"""Joins on one integer key, done with a bitmap and an index instead of a hash table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from formats.interface import Split
from formats.values.ranges import Range
from planner.plan.operators import Join, JoinKind
from planner.tuning import Tuning

# Polars tests membership with a bitmap, four times as fast as its hash set, when a list has a value per this many.
_BITMAP_SPARSITY = 128
_MOST_BITMAP_SPAN = 1 << 26
_NO_ROW = pl.Series([None], dtype=pl.UInt32)  # repeating this is twenty times as fast as `Series.clear`


@dataclass(frozen=True)
class Probe:
    """What is known of a join's left side."""

    ranges: Sequence[Range] | None  # of its keys
    rows: int  # a guess
    filtered: bool  # every row has a match
    splits: Sequence[Split]  # that its task reads


def is_among(value: pl.Expr, keys: pl.Series, known: Range | None = None) -> pl.Expr:
    """NULL where the value is NULL. `known` is the keys' range."""
    if not keys.dtype.is_integer() and keys.dtype != pl.Date:
        return value.is_in(pl.lit(keys).implode())
    keys = keys.drop_nulls() if keys.has_nulls() else keys
    known = known or Range.of(keys)
    if known.span == len(keys) and (known.span < 2 or keys.n_unique() == len(keys)):
        return is_within(value, known, keys.dtype)
    missing = known.span // _BITMAP_SPARSITY + 1 - len(keys)
    if missing > 0 and len(keys) and known.span <= _MOST_BITMAP_SPAN:
        keys = pl.concat([keys, keys.new_from_index(0, missing)], rechunk=True)
    return value.is_in(pl.lit(keys).implode())


def is_within(value: pl.Expr, known: Range, dtype: pl.DataType) -> pl.Expr:
    """Only a test of the bare column lets a reader skip row groups."""
    low, high = (pl.lit(end, dtype) if dtype == pl.Date else end for end in (known.low, known.high))
    return value.is_between(low, high)


def overloads_reader(keys: pl.Series, splits: Sequence[Split], tuning: Tuning) -> bool:
    """Whether a test for the keys costs more while the splits are decoded than after."""
    if len(keys) <= tuning.reader_filter_keys or not splits:
        return False
    if not keys.dtype.is_integer() and keys.dtype != pl.Date:
        return True
    split_bytes = sum(split.length for split in splits) / len(splits)
    return len(keys) > min(tuning.reader_filter_max_integers, split_bytes / tuning.reader_filter_bytes_per_integer)


def filter_decoded(frame: pl.LazyFrame, test: pl.Expr) -> pl.LazyFrame:
    """Filter after decoding: Polars does not push a test of a computed column into the reader."""
    return frame.with_columns(_passes=test).filter("_passes").drop("_passes")


def lookup_join(
    left: pl.LazyFrame, right: pl.DataFrame, join: Join, probe: Probe, tuning: Tuning
) -> pl.LazyFrame | None:
    """Return the join on its one key, or None if a hash join suits it better. The left side's order is kept."""
    probed, filtered = probe.ranges[0] if probe.ranges else None, probe.filtered
    (key,) = join.keys
    value, keys = pl.col(key.left.key), right[key.right.key]
    known = Range.of(keys)
    is_late = known.span != len(keys) and overloads_reader(keys, probe.splits, tuning)
    keep = partial(filter_decoded, left) if is_late else left.filter
    if join.kind in (JoinKind.SEMI, JoinKind.ANTI):
        if known.span > max(_MOST_BITMAP_SPAN, _BITMAP_SPARSITY * len(keys)):
            return None
        if join.kind is JoinKind.ANTI:
            return keep(~is_among(value, keys, known).fill_null(False))
        return left if filtered else keep(is_among(value, keys, known))
    hash_join_slots = tuning.join_index_slots_per_row * (len(keys) + probe.rows)
    most_slots = min(tuning.join_index_slots_per_key * len(keys), hash_join_slots)
    if known.nullable or not len(keys) or known.span > tuning.join_index_free_slots + most_slots:
        return None
    if known.span < len(keys) or abs(known.low) + known.span >= 1 << 31:
        return None
    slots = keys.cast(pl.Int32) - known.low
    rows = pl.int_range(len(keys), dtype=pl.UInt32, eager=True)
    in_order = known.span == len(keys) and slots.equals(rows)
    index = rows if in_order else _NO_ROW.new_from_index(0, known.span).scatter(slots, rows)
    if index.count() < len(keys):
        return None  # a key repeats

    inside = probed is not None and known.low <= probed.low and probed.high <= known.high
    if join.kind is JoinKind.INNER:
        always_matches = inside and known.span == len(keys) and probed is not None and not probed.nullable
        if not (filtered or always_matches):
            left = keep(is_among(value, keys, known))
    elif not inside:
        value = pl.when(value.to_physical().is_between(known.low, known.high)).then(value)
    slot = value.to_physical().cast(pl.Int32, strict=False) - known.low
    left = left.with_columns(_row=slot if in_order else pl.lit(index).gather(slot, null_on_oob=True))
    return left.with_columns(
        pl.col(key.left.key).alias(column.name)
        if column.name == key.right.key and join.kind is JoinKind.INNER
        else pl.lit(column).gather(pl.col("_row"), null_on_oob=True).alias(column.name)
        for column in right.rechunk()
    )
