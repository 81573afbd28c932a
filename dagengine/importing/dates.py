"""Dates and times as people write them."""

import re

import polars as pl

from formats import types
from formats.types import HiveType
from formats.values.time import from_date, from_nanos, from_seconds

_TIME = (
    r"(?:T|,? +)(?<hour>[01]?[0-9]|2[0-3]):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9])(?:[.,](?<nanos>[0-9]{1,9}))?)?"
    r" ?(?<half>(?i:[ap]m))? ?(?<zone>Z|UTC|(?<sign>[+-])(?<zone_hour>[01][0-9])(?::?(?<zone_minute>[0-5][0-9]))?)?$"
)
_AFTERNOON_AM = r"[T ](1[3-9]|2[0-3]):[0-9:.,]+ ?(?i:am)"
DAY_FIRST, MONTH_FIRST = "%d/%m/%Y", "%m/%d/%Y"
# Each format, with the shape that a date must have for it. A year of two digits is never guessed at.
_SHAPES = {
    "%Y/%m/%d": r"^[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}$",
    DAY_FIRST: r"^[0-9]{1,2}(?:[-/.]|\. )[0-9]{1,2}(?:[-/.]|\. )[0-9]{4}$",
    MONTH_FIRST: r"^[0-9]{1,2}[-/][0-9]{1,2}[-/][0-9]{4}$",
    "%d/%B/%Y": r"^[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{4}$",
    "%B/%d/%Y": r"^[A-Za-z]{3,9} [0-9]{1,2},? [0-9]{4}$",
}
FORMATS = tuple(_SHAPES)
SERIAL = "serial"  # days since the end of 1899, as a spreadsheet shows a date that has lost its format
SHORT_YEAR = r"^[0-9]{1,2}[-/](?:[0-9]{1,2}|[A-Za-z]{3})[-/][0-9]{2}(?: |$)"


def days(texts: pl.Series, date_format: str) -> pl.Series:
    """Return the date that each text starts with, in one of FORMATS or the user's own. Anything else becomes null."""
    if date_format == SERIAL:
        return (_serial_seconds(texts) // 86400).cast(pl.Date)
    text = pl.nth(0).str.strip_chars()
    text = pl.when(~text.str.contains(_AFTERNOON_AM)).then(text.str.replace(_TIME, ""))
    if shape := _SHAPES.get(date_format):
        text = pl.when(text.str.contains(shape)).then(text.str.replace_all("[-., ]+", "/"))
    return texts.to_frame().select(text.str.to_date(date_format, strict=False)).to_series()


def may_be_serials(name: str, texts: pl.Series) -> bool:
    """Guess, from a column's name and from numbers that would be days between 1950 and 2050."""
    named = re.search(r"date|datum|fecha|birth|born|(^|_)(day|dob|time|timestamp|created|updated|at|on)$", name)
    return bool(named) and bool(texts.cast(pl.Float64, strict=False).is_between(18264, 54789).all(ignore_nulls=False))


def narrowest_type(texts: pl.Series) -> HiveType:
    return types.TIMESTAMP if texts.str.contains(_TIME).any() else types.DATE


def have_zones(texts: pl.Series) -> bool:
    return bool(_time_parts(texts)["zone"].is_not_null().any())


def timestamps(texts: pl.Series, date_format: str) -> pl.Series:
    """Read dates with their times of day. A time with a zone is given in UTC."""
    if date_format == SERIAL:
        return _serial_seconds(texts).to_frame().select(from_seconds(pl.nth(0))).to_series()

    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(part("hour")).otherwise(part("hour") % 12 + 12 * (half == "pm"))
    ahead = (part("zone_hour") * 60 + part("zone_minute")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    seconds = (hour * 60 + part("minute") - ahead) * 60 + part("second")
    nanos = pl.col("nanos").str.pad_end(9, "0").cast(pl.Int128).fill_null(0)
    moment = from_date(pl.col("date")) + from_seconds(seconds) + from_nanos(nanos)
    return _time_parts(texts).with_columns(date=days(texts, date_format)).select(moment).to_series()


def _serial_seconds(texts: pl.Series) -> pl.Series:
    serials = texts.str.extract(r"^([0-9]{1,6}(?:[.,][0-9]+)?)$").str.replace(",", ".").cast(pl.Float64)
    return ((serials - 25569) * 86400).round().cast(pl.Int64)


def _time_parts(texts: pl.Series) -> pl.DataFrame:
    return texts.str.strip_chars().str.extract_groups(_TIME).struct.unnest()
