"""Histograms that merge their two closest bins whenever there are too many (Ben-Haim and Tom-Tov).

Hive's result depends on the order of the rows and on a seeded choice between equally close bins. A small group
repeats those steps and gets Hive's very bins. A large one, which Hive too would split among mappers, merges in bulk.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from formats.types import DOUBLE, ArrayType, Field, StructType

BIN = StructType((Field("x", DOUBLE), Field("y", DOUBLE)))
HISTOGRAM = ArrayType(BIN)
_SEED = 31183
MAX_STEPS = 1_000_000  # values times bins, in a group that is added value by value


@dataclass(frozen=True)
class Bins:
    """The bins of several groups, end to end, for finding a value by its rank from 0.

    Expressions have one row for each group. A rank outside its group gives an arbitrary result.
    """

    x: pl.Series
    edges: pl.Series  # how many values come before each bin, and last how many there are
    before: pl.Expr  # how many values come before each group
    total: pl.Expr

    @classmethod
    def of_sorted(cls, groups: pl.Series) -> "Bins":
        values = groups.explode(empty_as_null=False, keep_nulls=False)
        totals = groups.list.len().cast(pl.Int64).fill_null(0)
        before = totals.cum_sum() - totals
        opens = values.ne_missing(values.shift()).scatter(before.filter(totals > 0), True)
        edges = opens.arg_true().cast(pl.Int64).append(pl.Series([len(values)]))
        return cls(values.filter(opens), edges.rechunk(), pl.lit(before), pl.lit(totals))

    @classmethod
    def of_counts(cls, groups: pl.Series) -> "Bins":
        frame = groups.rename("bin").to_frame().with_row_index("group").explode("bin", empty_as_null=False)
        bins = frame.unnest("bin").drop_nulls("x").sort("group", "x")
        edges = pl.Series([0]).append(bins["y"].cast(pl.Int64).cum_sum()).rechunk()
        bounds = edges.gather(bins["group"].search_sorted(pl.int_range(len(groups) + 1, dtype=pl.UInt32, eager=True)))
        return cls(bins["x"], edges, pl.lit(bounds[:-1]), pl.lit(bounds[1:] - bounds[:-1]))

    def value_at(self, rank: pl.Expr) -> pl.Expr:
        return pl.lit(self.x).gather(self._place(rank))

    def ranks_around(self, rank: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
        """The first rank in the same bin, and the first in the next."""
        edges, place = pl.lit(self.edges), self._place(rank)
        return edges.gather(place) - self.before, edges.gather(place + 1) - self.before

    def _place(self, rank: pl.Expr) -> pl.Expr:
        return pl.lit(self.edges).search_sorted(self.before + rank, side="right").clip(1, len(self.x)) - 1


def histograms(groups: pl.Series, bins: int, may_exceed: bool) -> pl.Series:
    """Turn each list of doubles into a list of bins, or NULL if it is empty.

    With `may_exceed`, a large group keeps a bin for each distinct value, which is both faster and more exact.
    """
    frame = groups.rename("x").to_frame().with_row_index("group")
    ordered = frame.with_columns(pl.col("x").list.eval(pl.element().sort())).explode("x", empty_as_null=False)
    opens = pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))
    runs = ordered.with_columns(opens=opens).with_row_index("start").filter("opens")
    y = (pl.col("start").shift(-1, fill_value=ordered.height) - pl.col("start")).cast(pl.Float64)
    counted = runs.with_columns(y=y).set_sorted("group").group_by("group").agg(bins=pl.struct("x", "y"))
    crowded = pl.col("bins").list.len() > bins
    is_small = pl.col("x").list.len().cast(pl.Int64) * bins <= MAX_STEPS
    to_merge = counted.filter(crowded).join(frame, on="group").filter(is_small | (not may_exceed))
    merged = [
        _add_one_by_one(values.to_list(), bins) if len(values) * bins <= MAX_STEPS else _merge_in_bulk(exact, bins)
        for values, exact in zip(to_merge["x"], to_merge["bins"], strict=True)
    ]
    replacements = to_merge.select("group", bins=pl.Series(merged, dtype=counted.schema["bins"]))
    counted = counted.update(replacements, on="group")
    return frame.join(counted, on="group", how="left", maintain_order="left")["bins"]


def _java_doubles(seed: int) -> Iterator[float]:
    """Yield what java.util.Random(seed).nextDouble() returns."""
    multiplier, mask = 0x5DEECE66D, 2**48 - 1
    state = (seed ^ multiplier) & mask
    while True:
        first = (state * multiplier + 11) & mask
        state = (first * multiplier + 11) & mask
        yield ((first >> 22 << 27) + (state >> 21)) / 2**53


def _add_one_by_one(values: list[float], bins: int) -> pl.Series:
    centres: list[float] = []
    heights: list[float] = []
    chances = _java_doubles(_SEED)
    for value in values:
        place = bisect_left(centres, value)
        if centres[place : place + 1] == [value]:
            heights[place] += 1
            continue
        centres.insert(place, value)
        heights.insert(place, 1.0)
        if len(centres) > bins:
            left = _closest(centres, chances)
            centre, height = centres.pop(left + 1), heights.pop(left + 1)
            total = heights[left] + height
            centres[left] = centres[left] * (heights[left] / total) + centre / total * height
            heights[left] = total
    return pl.DataFrame({"x": centres, "y": heights}).to_struct()


def _closest(centres: list[float], chances: Iterator[float]) -> int:
    best, narrowest, ties = 0, float("inf"), 0
    for place, (left, right) in enumerate(pairwise(centres)):
        if (gap := right - left) < narrowest:
            best, narrowest, ties = place, gap, 1
        elif gap == narrowest and next(chances) <= 1 / (ties := ties + 1):
            best = place
    return best


def _merge_in_bulk(exact: pl.Series, bins: int) -> pl.Series:
    """Merge across the narrowest gaps, half of the excess at a time, and each bin at most once in a round."""
    x, y = pl.col("x"), pl.col("y")
    frame = exact.struct.unnest()
    while (excess := frame.height - bins) > 0:
        narrow = (x.diff().rank("ordinal") <= max(excess // 2, 1)).fill_null(False)
        row = pl.int_range(pl.len())
        joins_previous = (row - pl.when(~narrow).then(row).forward_fill()) % 2 == 1
        merged = frame.group_by((~joins_previous).cum_sum().alias("bin"), maintain_order=True)
        frame = merged.agg((x * y).sum() / y.sum(), y.sum()).drop("bin")
    return frame.to_struct()
