"""The ways out of one Polars expression: a function of whole batches and, last, Python over distinct values."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl


def over_batches(function: Callable[..., pl.Series], args: Sequence[pl.Expr], dtype: pl.DataType) -> pl.Expr:
    """Apply an elementwise function of Series, which all have the same length even where an argument is a literal."""

    def apply(batch: Sequence[pl.Series]) -> pl.Series:
        height = next((len(series) for series in batch if len(series) != 1), 1)
        if not height:
            return pl.Series(dtype=dtype)
        return function(*[series if len(series) == height else series.new_from_index(0, height) for series in batch])

    return pl.map_batches(list(args), apply, return_dtype=dtype, is_elementwise=True)


def deferred(build: Callable[..., pl.Expr], args: Sequence[pl.Expr], dtype: pl.DataType) -> pl.Expr:
    """Equals `build(*args)`, but is built only when a batch reaches it, and computes each argument once."""

    def apply(*batch: pl.Series) -> pl.Series:
        frame = pl.DataFrame({f"a{place}": series for place, series in enumerate(batch)})
        return frame.select(build(*map(pl.col, frame.columns))).to_series()

    return over_batches(apply, args, dtype)


def except_where(
    rare: pl.Expr, build: Callable[..., pl.Expr], args: Sequence[pl.Expr], usual: pl.Expr, dtype: pl.DataType
) -> pl.Expr:
    """Give `usual`, but `build(*args)` in the rare rows. A batch without any pays nothing for them."""
    masked = [pl.when(rare).then(args[0]), *args[1:]]
    return pl.when(rare).then(deferred(build, masked, dtype)).otherwise(usual)


def over_distinct(
    function: Callable[..., Any], args: Sequence[pl.Expr], dtype: pl.DataType, strict: bool = True
) -> pl.Expr:
    """Call a Python function once for each distinct row of a batch.

    A DATE goes in and out as its days since 1970. When `strict`, a row with a NULL gives NULL without a call.
    """
    return over_batches(lambda *batch: map_distinct(function, batch, dtype, strict), args, dtype)


def map_distinct(
    function: Callable[..., Any], batch: Sequence[pl.Series], dtype: pl.DataType, strict: bool = True
) -> pl.Series:
    """`over_distinct` for Series in hand."""
    columns = {
        f"a{place}": series.to_physical() if series.dtype == pl.Date else series for place, series in enumerate(batch)
    }
    frame = pl.DataFrame(columns)
    # Polars takes -0.0 and 0.0 for one key; their bits differ.
    frame = frame.with_columns(
        pl.col(name).cast(pl.Float64).reinterpret(dtype=pl.Int64).alias(f"{name} bits")
        for name, series in columns.items()
        if series.dtype.is_float()
    )
    distinct = frame.unique()
    repeats = distinct.height < frame.height
    rows = (distinct if repeats else frame).select(*columns).iter_rows()
    values = [None if strict and None in row else function(*row) for row in rows]
    results = (
        pl.Series("result", values, pl.Int32).cast(dtype) if dtype == pl.Date else pl.Series("result", values, dtype)
    )
    if not repeats:
        return results
    return frame.join(
        distinct.with_columns(results), on=frame.columns, how="left", nulls_equal=True, maintain_order="left"
    )["result"]
