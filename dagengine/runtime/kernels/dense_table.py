"""Running totals in arrays with one slot for each possible combination of some integer keys."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from dagengine.runtime.kernels.layout import Layout, Total
from dagengine.runtime.kernels.vectors import INT64_LIMIT, Array, Vector, to_series

_OUTPUT_SLOTS = 1 << 19  # at a time


_ROWS = Total("count")
_COMBINE = {"count": np.add, "sum": np.add, "min": np.minimum, "max": np.maximum}
_NEUTRAL = {"count": 0, "sum": 0, "min": INT64_LIMIT - 1, "max": -INT64_LIMIT}


class Operands(NamedTuple):
    """A batch's values, ready to be added. They need no table, so threads can make them side by side."""

    values: dict[Total, Array]
    nulls: dict[Total, Array]  # for each column's count, the positions of its NULLs

    @classmethod
    def of(cls, totals: Sequence[Total], columns: Sequence[Vector]) -> "Operands":
        values = {
            total: columns[total.column].numbers(for_null=_NEUTRAL[total.kind])
            for total in dict.fromkeys(totals)
            if total.column is not None and total.kind != "count"
        }
        nulls = {Total("count", at): each.nulls() for at, each in enumerate(columns) if each.series.has_nulls()}
        return cls(values, nulls)


class DenseTable:
    """Integer sums wrap around at 64 bits. Only one thread may use it at a time."""

    def __init__(self, totals: Sequence[Total], layout: Layout) -> None:
        self._totals, self.layout = totals, layout
        # With no totals, a flag tells that a slot's keys were seen. A column's count is held as its number of NULLs.
        held = [_ROWS, *(total for total in totals if total.kind != "count")]
        self._arrays = {total: self._new_array(total, layout) for total in held}

    def _new_array(self, total: Total, layout: Layout) -> Array:
        dtype = np.bool_ if not self._totals else np.float64 if total.is_float else np.int64
        neutral = _NEUTRAL[total.kind]
        return np.full(layout.size, neutral, dtype) if neutral else np.zeros(layout.size, dtype)

    def grow(self, layout: Layout) -> None:
        for total, old in self._arrays.items():
            self._arrays[total] = self._new_array(total, layout)
            self.layout.copy(old, layout, self._arrays[total])
        self.layout = layout

    def add(self, slots: Array | int, rows: int, operands: Operands) -> None:
        if not self._totals:
            self._arrays[_ROWS][slots] = True
            return
        self._count(_ROWS, slots, rows)
        for total, nulls in operands.nulls.items():
            self._count(total, slots if isinstance(slots, int) else slots[nulls], len(nulls))
        with np.errstate(all="ignore"):  # infinities and NaN are ordinary values
            for total, values in operands.values.items():
                combine = _COMBINE[total.kind]
                combine.at(self._arrays[total], slots, combine.reduce(values) if isinstance(slots, int) else values)

    def _count(self, total: Total, slots: Array | int, rows: int) -> None:
        if total not in self._arrays:
            self._arrays[total] = self._new_array(total, self.layout)
        np.add.at(self._arrays[total], slots, rows if isinstance(slots, int) else 1)

    def groups(self) -> Iterator[list[pl.Series]]:
        """Yield batches of the keys that were seen and their totals. All but a count are NULL for no values."""
        for start in range(0, self.layout.size, _OUTPUT_SLOTS):
            slots = np.flatnonzero(self._arrays[_ROWS][start : start + _OUTPUT_SLOTS].astype(np.bool_, copy=False))
            if len(slots):
                slots += start
                rows = self._arrays[_ROWS][slots] if self._totals else slots
                yield [*self.layout.keys(slots), *(self._result(total, slots, rows) for total in self._totals)]

    def _result(self, total: Total, slots: Array, rows: Array) -> pl.Series:
        nulls = None if total.column is None else self._arrays.get(Total("count", total.column))
        if total.kind == "count":
            return pl.Series(rows if nulls is None else rows - nulls[slots])
        return to_series(self._arrays[total][slots], None if nulls is None else nulls[slots] == rows)
