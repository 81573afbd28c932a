"""The shape of a dense table: a slot for each combination of keys, and the totals that each slot holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Literal, NamedTuple

import polars as pl

from dagengine.runtime.kernels.vectors import INT64_LIMIT, Array, Vector, to_series
from formats.values.ranges import Range

Kind = Literal["count", "sum", "min", "max"]

_SPARE = 64  # a range gets 1/64 more at each end, and grows by up to 64 times what it lacked


class Total(NamedTuple):
    """An aggregate of one of a batch's value columns, or of its rows."""

    kind: Kind
    column: int | None = None
    is_float: bool = False


def slot_bytes(totals: Sequence[Total]) -> int:
    """Columns that prove to have NULLs take up to as much again, to count them."""
    return 8 * (1 + len({total for total in totals if total.kind != "count"})) if totals else 1


@dataclass(frozen=True)
class Layout:
    """Where each combination of keys has its slot. NULL comes after a key's other values."""

    ranges: tuple[Range, ...]
    order: tuple[int, ...]  # of the keys, outermost first

    @classmethod
    def around(cls, ranges: Sequence[Range]) -> "Layout":
        """Put narrow keys outermost. A batch often has one value of those, and then touches only adjacent slots."""
        padded = tuple(Range(r.low - r.span // _SPARE, r.high + r.span // _SPARE, r.nullable) for r in ranges)
        return cls(padded, tuple(sorted(range(len(ranges)), key=lambda key: ranges[key].span)))

    def covering(self, keys: Sequence[Vector]) -> "Layout":
        return Layout(tuple(map(_extended, self.ranges, keys)), self.order)

    @property
    def shape(self) -> list[int]:
        return [self.ranges[key].span + self.ranges[key].nullable for key in self.order]

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def is_addressable(self) -> bool:
        return all(max(-each.low, each.high + 1) < INT64_LIMIT for each in self.ranges)

    def slots(self, keys: Sequence[Vector]) -> Array | int:
        """Return each row's slot, or one number if all the rows have the same."""
        common, varying, stride = 0, None, self.size
        for place, size in zip(self.order, self.shape, strict=True):
            key, known, stride = keys[place], self.ranges[place], stride // size
            if key.range.span == 1 and not key.range.nullable:
                common += (key.range.low - known.low) * stride
                continue
            digits = key.numbers(for_null=known.high + 1) - known.low
            if stride > 1:
                digits *= stride
            if varying is not None:
                digits += varying
            varying = digits
        if varying is not None and common:
            varying += common
        return common if varying is None else varying

    def keys(self, slots: Array) -> list[pl.Series]:
        found, stride = {}, self.size
        for place, size in zip(self.order, self.shape, strict=True):
            known, stride = self.ranges[place], stride // size
            digits = slots // stride if stride > 1 else slots
            if place != self.order[-1]:
                slots = slots - digits * stride
            found[place] = to_series(digits + known.low, digits == known.span if known.nullable else None)
        return [found[place] for place in range(len(found))]

    def copy(self, source: Array, wider: "Layout", target: Array) -> None:
        """Copy each slot to its place in a wider layout."""
        moves = []
        for key in self.order:
            old, start = self.ranges[key], self.ranges[key].low - wider.ranges[key].low
            values, null = (slice(old.span), slice(start, start + old.span)), (slice(-1, None), slice(-1, None))
            moves.append([values, null] if old.nullable else [values])
        for block in product(*moves):
            old_place, new_place = zip(*block, strict=True)
            target.reshape(wider.shape)[new_place] = source.reshape(self.shape)[old_place]


def _extended(known: Range, key: Vector) -> Range:
    """Leave room to spare, so that ascending keys do not have the table copied for every batch."""
    if key.series.null_count() == len(key.series):
        return Range(known.low, known.high, nullable=True)

    def added(lacking: int) -> int:
        return max(lacking, min(known.span, lacking * _SPARE), 0)

    low, high = known.low - added(known.low - key.range.low), known.high + added(key.range.high - known.high)
    return Range(low, high, known.nullable or key.range.nullable)
