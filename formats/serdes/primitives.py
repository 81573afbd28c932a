"""Text to primitive values, quickly where every field is well formed."""

import polars as pl

from formats import types
from formats.types import DecimalType, HiveType
from formats.values.convert import convert
from formats.values.text import from_text
from formats.values.time import from_datetime

_YEAR_1000 = -354_285  # in days since 1970


def parse_primitive(text: pl.Expr, hive_type: HiveType, timestamp_formats: tuple[str, ...]) -> pl.Expr:
    if hive_type != types.TIMESTAMP or not timestamp_formats:
        return from_text(text, hive_type)
    from formats.values.java_dates.parsing import parse_millis

    millis = (
        text.str.extract(r"^(-?[0-9]+)(\.[0-9]*)?$").cast(pl.Int64, strict=False)
        if pattern.lower() == "millis"
        else parse_millis(text, pattern, whole=True)
        for pattern in timestamp_formats
    )
    return from_datetime(pl.coalesce(millis), "ms").fill_null(from_text(text, hive_type))


def parse_well_formed(texts: pl.Series, hive_type: HiveType) -> pl.Series | None:
    """Parse with one Polars cast, or give None unless the result is certain to be Hive's."""
    if hive_type in types.INTEGERS:
        values = texts.cast(hive_type.dtype, strict=False)
    elif hive_type in types.FLOATS:
        values = texts.cast(hive_type.dtype, strict=False)
        if not values.is_finite().all():  # Polars accepts more spellings of these than Java
            return None
    elif isinstance(hive_type, DecimalType) and hive_type.precision < types.MAX_PRECISION:
        # Polars rounds halves to even. If a further digit is always zero, nothing was near a half.
        finer = texts.cast(pl.Decimal(hive_type.precision + 1, hive_type.scale + 1), strict=False).to_physical()
        finer = finer.cast(pl.Int64) if hive_type.precision < 18 else finer
        ten = pl.Series([10], dtype=finer.dtype)
        unscaled = finer // ten
        if (unscaled * ten != finer).any():
            return None
        values = unscaled.cast(pl.Int128).reinterpret(dtype=hive_type.dtype)
    elif hive_type == types.DATE:
        values = texts.str.to_date("%Y-%m-%d", strict=False, cache=False)
        if ((texts.str.len_bytes() != 10) & values.is_not_null()).any() or (values.to_physical() < _YEAR_1000).any():
            return None
    else:
        return None
    failures = values.null_count() - texts.null_count()
    return values if not failures or failures == (texts == "").sum() else None


def parse_as_java(texts: pl.Series, hive_type: HiveType, timestamp_formats: tuple[str, ...] = ()) -> pl.Series:
    """Parse as `Integer.valueOf` and its kin do, which JsonSerDe and RegexSerDe use."""
    if hive_type == types.STRING:
        return texts
    if hive_type in types.INTEGERS:
        return texts.cast(hive_type.dtype, strict=False)
    if hive_type == types.BOOLEAN:
        return texts.str.to_lowercase() == "true"
    if (values := parse_well_formed(texts, hive_type)) is not None:
        return values
    text = pl.nth(0)
    value = (
        parse_primitive(text, hive_type, timestamp_formats)
        if timestamp_formats
        else convert(text, types.STRING, hive_type)
    )
    return texts.to_frame().select(value).to_series()
