"""Text to primitive values, quickly where every field is well formed."""

from functools import cache
from typing import NamedTuple

import polars as pl

from formats import types
from formats.types import DecimalType, HiveType
from formats.values.convert import convert
from formats.values.floats import MOST_UNITS
from formats.values.text import from_text
from formats.values.time import from_datetime

_MOST_SCALE = 9  # with more, few values have few enough digits for a double
# Added to this, a small double is rounded to a whole number, which the low bits of the sum then hold.
_ROUNDER, _ROUNDER_BITS = 1.5 * 2**52, 0x4338 << 48
_CALENDAR_DAYS = range(-18_262, 29_220)  # from 1920 to 2049


def parse_primitive(text: pl.Expr, hive_type: HiveType, timestamp_formats: tuple[str, ...]) -> pl.Expr:
    if hive_type != types.TIMESTAMP or not timestamp_formats:
        return from_text(text, hive_type)
    from formats.values.java_dates.parsing import parse_millis

    millis = (
        text.str.extract(r"^(-?[0-9]+)(\.[0-9]*)?$").cast(pl.Int64, strict=False)
        if pattern.lower() == "millis"
        else parse_millis(text, pattern, joda=True)
        for pattern in timestamp_formats
    )
    return from_datetime(pl.coalesce(millis), "ms").fill_null(from_text(text, hive_type))


class Shortcut(NamedTuple):
    """One Polars cast in place of Hive's parser. `value` and `unusual` read the result of `attempt` from a column."""

    attempt: pl.Expr
    value: pl.Expr
    unusual: pl.Expr | None = None  # true where the cast succeeded, and yet Hive might read something else

    def doubted(self, text: pl.Expr, attempt: pl.Expr) -> pl.Expr:
        """Give the texts that Hive's parser must look at, and null in the other rows."""
        return pl.when(attempt.is_null() if self.unusual is None else attempt.is_null() | self.unusual).then(text)


def shortcut(text: pl.Expr, attempt: pl.Expr, hive_type: HiveType, bulk: bool = False) -> Shortcut | None:
    """`bulk` says that there are enough rows to pay for a calendar, in which dates are looked up instead of parsed."""
    if hive_type in types.INTEGERS:
        return Shortcut(text.cast(hive_type.dtype, strict=False), attempt)
    if hive_type in types.FLOATS:  # Polars accepts more spellings of infinity and NaN than Java
        return Shortcut(text.cast(hive_type.dtype, strict=False), attempt, ~attempt.is_finite())
    if isinstance(hive_type, DecimalType) and hive_type.scale <= _MOST_SCALE:
        # Doubles parse twice as fast. One of this size is within 0.03 units of the text, so both round alike.
        most = min(10.0**hive_type.precision - 1, MOST_UNITS)
        units = (attempt + _ROUNDER).reinterpret(dtype=pl.Int64) - _ROUNDER_BITS
        value = units.cast(pl.Int128).reinterpret(dtype=hive_type.dtype)
        exact = ((attempt - units.cast(pl.Float64)).abs() < 0.25) & (attempt.abs() < most + 0.25)
        return Shortcut(text.cast(pl.Float64, strict=False) * 10.0**hive_type.scale, value, ~exact)
    if hive_type == types.DATE and bulk:
        days = text.cast(_calendar(), strict=False).to_physical().cast(pl.Int32) + _CALENDAR_DAYS.start
        return Shortcut(days.cast(pl.Date), attempt)
    if hive_type == types.DATE:
        unusual = attempt.is_not_null() & (
            (text.str.len_bytes() != 10) | (text < "1") | text.cast(pl.Binary).bin.contains(b" ")
        )
        return Shortcut(text.str.to_date("%Y-%m-%d", strict=False, cache=False), attempt, unusual)
    return None


@cache
def _calendar() -> pl.Enum:
    days = pl.int_range(_CALENDAR_DAYS.start, _CALENDAR_DAYS.stop, dtype=pl.Int32, eager=True)
    return pl.Enum(days.cast(pl.Date).cast(pl.String))


def parse_as_java(texts: pl.Series, hive_type: HiveType, timestamp_formats: tuple[str, ...] = ()) -> pl.Series:
    """Parse as `Integer.valueOf` and its kin do, which JsonSerDe and RegexSerDe use."""
    if hive_type == types.STRING:
        return texts
    if hive_type in types.INTEGERS:
        return texts.cast(hive_type.dtype, strict=False)
    if hive_type == types.BOOLEAN:
        return texts.str.to_lowercase() == "true"
    text = pl.nth(0)
    if quick := shortcut(text, pl.col("attempt"), hive_type):
        tried = texts.to_frame("text").with_columns(attempt=quick.attempt)
        tried = tried.select(value=quick.value, doubt=quick.doubted(text, pl.col("attempt")) != "")
        if not tried["doubt"].any():
            return tried["value"]
    value = (
        parse_primitive(text, hive_type, timestamp_formats)
        if timestamp_formats
        else convert(text, types.STRING, hive_type)
    )
    return texts.to_frame().select(value).to_series()
