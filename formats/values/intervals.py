"""The text of intervals: `1-2` for years and months, `3 04:05:06.000000000` for days and time."""

import polars as pl

from formats.values.decimals import wide
from formats.values.floats import BLANKS
from formats.values.time import NANOS_PER_SECOND, SECONDS_PER_DAY, from_nanos, to_nanos


def _sign(number: pl.Expr) -> pl.Expr:
    return pl.when(number < 0).then(pl.lit("-")).otherwise(pl.lit(""))


def year_month_text(months: pl.Expr) -> pl.Expr:
    size = months.cast(pl.Int64).abs()
    return pl.concat_str(_sign(months), size // 12, pl.lit("-"), size % 12)


def day_time_text(seconds: pl.Expr) -> pl.Expr:
    size, day = to_nanos(seconds).abs(), wide(SECONDS_PER_DAY * NANOS_PER_SECOND)
    clock = (size % day).cast(pl.Int64).cast(pl.Datetime("ns")).dt.to_string(" %H:%M:%S%.9f")
    return pl.concat_str(_sign(to_nanos(seconds)), size // day, clock)


def _signed(parts: pl.Expr, size: pl.Expr) -> pl.Expr:
    return pl.when(parts.struct[0] == "-").then(size * -1).otherwise(size)


def parse_year_month(text: pl.Expr) -> pl.Expr:
    parts = text.str.strip_chars(BLANKS).str.extract_groups(r"^([+-]?)([0-9]+)-([0-9]+)$")
    years, months = (parts.struct[place].cast(pl.Int32, strict=False) for place in (1, 2))
    return _signed(parts, pl.when(months < 12).then(years * 12 + months))


def parse_day_time(text: pl.Expr) -> pl.Expr:
    pattern = r"^([+-]?)([0-9]+) ([0-9]+):([0-9]+):([0-9]+)(?:\.([0-9]{1,9})[0-9]*)?$"
    parts = text.str.strip_chars(BLANKS).str.extract_groups(pattern)
    days, hours, minutes, seconds = (
        parts.struct[place].cast(pl.Int32, strict=False).cast(pl.Int128) for place in range(1, 5)
    )
    nanos = parts.struct[5].str.pad_end(9, "0").cast(pl.Int128).fill_null(0)
    whole = days * SECONDS_PER_DAY + hours * 3600 + minutes * 60 + seconds
    return from_nanos(_signed(parts, pl.when((hours < 24) & (minutes < 60)).then(whole * NANOS_PER_SECOND + nanos)))
