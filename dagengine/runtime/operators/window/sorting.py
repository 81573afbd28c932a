"""A stable sort of a window's rows, which are often in order already or keyed by whole numbers."""

from collections.abc import Sequence
from math import prod
from typing import cast

import polars as pl

from dagengine.runtime.edges import sort_rows
from formats.types import SECONDS
from formats.values.decimals import wide
from formats.values.time import NANOS_PER_SECOND, nanos_of_second, to_nanos
from planner.plan.expressions import SortKey
from planner.tuning import Tuning


def sort_stably(rows: pl.DataFrame, keys: Sequence[SortKey], tuning: Tuning) -> pl.DataFrame:
    if not keys:
        return rows
    step, is_large = tuning.window_order_check_rows, rows.height >= tuning.window_packed_sort_min_rows
    if is_large and all(_is_plain(rows.schema[key.column.key]) for key in keys):
        if all(_is_sorted(rows.slice(start, step + 1), keys) for start in range(0, rows.height, step)):
            return rows
        if (order := _packed_order(rows, keys, tuning)) is not None:
            return rows.rechunk()[order]
    return sort_rows(rows.lazy(), keys).collect(engine="in-memory")


def _is_plain(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype in (pl.Date, pl.String)


def _is_sorted(rows: pl.DataFrame, keys: Sequence[SortKey]) -> bool:
    in_order = pl.repeat(True, rows.height - 1, eager=True)
    for key in reversed(keys):
        values = rows[key.column.key]
        this, following = values[:-1], values[1:]
        before = this > following if key.descending else this < following
        if values.has_nulls():
            before = before.fill_null(this.is_not_null() if key.nulls_last else following.is_not_null())
        in_order = before | (this.eq_missing(following) & in_order)
    return in_order.all()


def _packed_order(rows: pl.DataFrame, keys: Sequence[SortKey], tuning: Tuning) -> pl.Series | None:
    """Sort the keys and the row's number as the digits of one integer, which is four times as fast."""
    columns = [_numbered(rows[key.column.key], tuning) for key in keys]
    if not all(values.dtype.is_integer() for values in columns):
        return None
    bounds = [(cast(int, values.min() or 0), cast(int, values.max() or 0)) for values in columns]
    bases = [high - low + 1 + values.has_nulls() for values, (low, high) in zip(columns, bounds, strict=True)]
    row_base = 1 << rows.height.bit_length()
    size = max(prod(bases) * row_base, *(abs(bound) for pair in bounds for bound in pair))
    if size >= 1 << 127:
        return None
    dtype = pl.Int64 if size < 1 << 63 else pl.Int128
    packed = pl.lit(0, dtype)
    for key, values, (low, high), base in zip(keys, columns, bounds, bases, strict=True):
        number = pl.col(values.name).cast(dtype)
        digit = pl.lit(high, dtype) - number if key.descending else number - pl.lit(low, dtype)
        if values.has_nulls():
            digit = digit.fill_null(pl.lit(base - 1, dtype)) if key.nulls_last else (digit + 1).fill_null(0)
        packed = packed * pl.lit(base, dtype) + digit
    packed = packed * pl.lit(row_base, dtype) + pl.col("row")
    numbered = pl.LazyFrame({values.name: values for values in columns}).with_row_index("row")
    ordered = numbered.select(packed).collect().to_series().sort()
    return ordered.cast(pl.UInt32, wrap_numerical=True) & (row_base - 1)


def _numbered(values: pl.Series, tuning: Tuning) -> pl.Series:
    if values.dtype == pl.String and cast(int, values.approx_n_unique()) * tuning.window_rows_per_string < len(values):
        values = values.cast(pl.Enum(values.unique().drop_nulls().sort()))
    if values.dtype.is_float():
        return _ordered_bits(values)
    if values.dtype == SECONDS:  # most timestamps are whole seconds, and the packed key may then fit in 64 bits
        moment, frame = pl.col(values.name), values.to_frame()
        if not frame.select(nanos_of_second(moment).max()).item():
            return frame.select(to_nanos(moment) // wide(NANOS_PER_SECOND)).to_series()
    return values.to_physical()


def _ordered_bits(values: pl.Series) -> pl.Series:
    """Integers in the order of the floats. The two zeros are equal, as are all NaNs, which come last."""
    number = pl.col(values.name).cast(pl.Float64)
    size = number.abs().reinterpret(dtype=pl.Int64)
    ordered = pl.when(number.is_nan()).then(2**63 - 1).when(number < 0).then(-size).otherwise(size)
    return values.to_frame().select(ordered.alias(values.name)).to_series()
