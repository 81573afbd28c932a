"""Polars columns as NumPy arrays of numbers, and back."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import polars as pl

from formats.values.ranges import Range

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array: TypeAlias = NDArray[Any]
else:
    Array = Any

INT64_LIMIT = 1 << 63


@dataclass(frozen=True)
class Vector:
    """One column of a batch, as integers or doubles."""

    series: pl.Series

    @cached_property
    def range(self) -> Range:
        return Range.of(self.series)

    @property
    def magnitude(self) -> int:
        return max(-self.range.low, self.range.high)

    def estimate_distinct(self, rows: int) -> int:
        """Count the distinct values in the first rows, roughly."""
        return cast(int, self.series.head(rows).cast(pl.Int64, wrap_numerical=True).approx_n_unique())

    def nulls(self) -> Array:
        """Return the positions of the NULLs."""
        return self.series.is_null().to_numpy().nonzero()[0]

    def numbers(self, for_null: int) -> Array:
        """Return 64-bit values. Wider ones wrap, so check `magnitude` first."""
        series = self.series.cast(pl.Float64 if self.series.dtype.is_float() else pl.Int64, wrap_numerical=True)
        return (series.fill_null(for_null) if series.has_nulls() else series).to_numpy()


class Dictionary:
    """Numbers strings from 0 up, as they first appear. Several threads may use it at once."""

    def __init__(self) -> None:
        self._categories = pl.Categories.random()
        self._dtype = pl.Categorical(self._categories)
        self._holder = pl.Series(dtype=self._dtype)  # Polars forgets the codes once no series uses them

    def encode(self, rows: pl.DataFrame, name: str) -> pl.Series:
        # On rows from Parquet, this is many times as fast as a cast of the series.
        return rows.select(pl.col(name).cast(self._dtype)).to_series().cat.physical()

    def strings(self) -> pl.Series:
        return self._categories.to_series()


def to_series(values: Array, is_null: Array | None) -> pl.Series:
    series = pl.Series(values)
    return series if is_null is None or not is_null.any() else series.set(pl.Series(is_null), None)
