"""Primitive values as a text table holds them."""

import polars as pl

from formats import types
from formats.values import decimals, floats, intervals, time, utf8, zones
from formats.values.batches import deferred, except_where

_SHORTEST_DATE = 8


def to_text(value: pl.Expr, hive_type: types.HiveType) -> pl.Expr:
    """NULL stays null, and BINARY becomes Base64."""
    if hive_type in types.FLOATS:
        return floats.float_text(value, hive_type.dtype)
    if hive_type == types.DATE:
        return time.date_text(value)
    if hive_type == types.TIMESTAMP:
        return time.timestamp_text(value)
    if hive_type == types.BINARY:
        return value.bin.encode("base64")
    if hive_type == types.INTERVAL_YEAR_MONTH:
        return intervals.year_month_text(value)
    if hive_type == types.INTERVAL_DAY_TIME:
        return intervals.day_time_text(value)
    if isinstance(hive_type, types.CharType):
        return value.str.pad_end(hive_type.length)
    if isinstance(hive_type, types.LocalTimestampType):
        return zones.zoned_text(value, hive_type.zone)
    return value.cast(pl.String)


def from_text(text: pl.Expr, hive_type: types.HiveType) -> pl.Expr:
    """Text that is not a value of the type gives null."""
    if hive_type in types.INTEGERS:
        return parse_integer(text, hive_type.dtype)
    if hive_type in types.FLOATS:
        return floats.parse_float(text, hive_type.dtype)
    if isinstance(hive_type, types.DecimalType):
        return decimals.parse_decimal(text, hive_type)
    if hive_type == types.BOOLEAN:
        lower = text.str.to_lowercase()
        return pl.when((lower == "true") | (lower == "false")).then(lower == "true")
    if hive_type == types.DATE:
        return time.parse_date(pl.when(text.str.len_bytes() >= _SHORTEST_DATE).then(text), stored=True)
    if hive_type == types.TIMESTAMP:
        return time.parse_timestamp(pl.when(text.str.len_bytes() >= _SHORTEST_DATE).then(text), stored=True)
    if hive_type == types.BINARY:
        return deferred(_parse_binary, [text], pl.Binary())
    if hive_type == types.INTERVAL_YEAR_MONTH:
        return intervals.parse_year_month(text)
    if hive_type == types.INTERVAL_DAY_TIME:
        return intervals.parse_day_time(text)
    if isinstance(hive_type, types.LocalTimestampType):
        return zones.parse_zoned(text, hive_type.zone)
    if isinstance(hive_type, types.CharType):
        return text.str.head(hive_type.length).str.strip_chars_end(" ")
    if isinstance(hive_type, types.VarcharType):
        return text.str.head(hive_type.length)
    return pl.lit(None) if hive_type == types.VOID else text


def parse_integer(text: pl.Expr, dtype: pl.DataType, trim: bool = False) -> pl.Expr:
    """A fraction is cut off; an exponent is not allowed."""

    def parse_unusual(odd: pl.Expr) -> pl.Expr:
        bare = odd.str.strip_chars(" ") if trim else odd
        whole = bare.str.strip_chars_end("0123456789").str.strip_suffix(".")
        number = pl.when(whole.str.contains("[0-9]")).then(whole.cast(dtype, strict=False)).otherwise(pl.lit(0, dtype))
        has_fraction = bare.str.contains(r"^[+-]?([0-9]+\.[0-9]*|\.[0-9]+)$")
        return pl.when(has_fraction).then(number).otherwise(bare.cast(dtype, strict=False))

    plain = text.cast(dtype, strict=False)
    return except_where(plain.is_null() & text.is_not_null(), parse_unusual, [text], plain, dtype)


def _parse_binary(text: pl.Expr) -> pl.Expr:
    """Whatever looks like Base64 is decoded, as forgivingly as Hive does it; anything else is taken as it stands."""
    digits = text.str.replace(r"(?s)=.*", "").str.replace_many(["-", "_", *" \t\r\n"], ["+", "/", "", "", "", ""])
    spare = digits.str.len_bytes().cast(pl.Int64) % 4
    # Polars refuses stray bits in the last digit, so fill the last group with zeros and cut their bytes off.
    decoded = (digits + pl.lit("AAA").str.head((4 - spare) % 4)).str.decode("base64", strict=False)
    size = digits.str.len_bytes().cast(pl.Int64) * 3 // 4
    is_base64 = text.str.contains(r"^[A-Za-z0-9+/=_ \t\r\n-]*$") & (size > 0)
    return pl.when(is_base64).then(decoded.bin.head(size)).otherwise(utf8.encode_column(text))
