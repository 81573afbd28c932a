"""The least and greatest of some integers or dates."""

from dataclasses import dataclass
from typing import cast

import polars as pl


@dataclass(frozen=True)
class Range:
    low: int
    high: int
    nullable: bool = True

    @property
    def span(self) -> int:
        return self.high - self.low + 1

    @classmethod
    def of(cls, values: pl.Series) -> "Range":
        numbers = as_integers(values)
        return cls(cast(int, numbers.min() or 0), cast(int, numbers.max() or 0), numbers.has_nulls())


def as_integers(values: pl.Series) -> pl.Series:
    return values if values.dtype.is_integer() else values.cast(pl.Int32)  # `to_physical` would run a whole query
