"""The calendar of java.util.Calendar: Julian before 15 October 1582, Gregorian from then on.

Hive 3.1 stores and prints dates as Gregorian throughout, but functions such as `day` and `date_format` use this one.
All values here are days since 1970.
"""

import polars as pl

from formats.values.batches import deferred, over_span
from formats.values.time import DAYS_PER_ERA

FIRST_GREGORIAN_DAY = -141_427
# The Julian calendar repeats every 28 years, and its years 1 to 28 are the same as our 2005 to 2032.
_JULIAN_CYCLE = 10_227
_JULIAN_YEAR_1 = -719_164
_YEAR_2005 = 12_784


def stand_in(days: pl.Expr) -> pl.Expr:
    """A modern date with the same month, day and weekday, in a year of the same length."""
    julian = (days - _JULIAN_YEAR_1) % _JULIAN_CYCLE + _YEAR_2005
    return pl.when(days < FIRST_GREGORIAN_DAY).then(julian).otherwise(days % DAYS_PER_ERA).cast(pl.Int32).cast(pl.Date)


def year(days: pl.Expr) -> pl.Expr:
    """1 BC is year 0."""
    julian = (days - _JULIAN_YEAR_1) // _JULIAN_CYCLE * 28 - 2004
    return stand_in(days).dt.year() + pl.when(days < FIRST_GREGORIAN_DAY).then(julian).otherwise(
        days // DAYS_PER_ERA * 400
    )


def year_of_era(days: pl.Expr) -> pl.Expr:
    """Years BC count backwards from 1."""
    return (year(days) - (days < _JULIAN_YEAR_1).cast(pl.Int32)).abs()


def months(days: pl.Expr) -> pl.Expr:
    """The months since January of year 0."""
    return year(days).cast(pl.Int64) * 12 + stand_in(days).dt.month() - 1


def day_in_month(month: pl.Expr, day: pl.Expr | int) -> pl.Expr:
    """The inverse of `months`. A day outside the month runs on into its neighbours."""
    years, since_march = (month - 2) // 12, (month - 2) % 12  # a year that ends with its leap day
    julian = years * 365 + years // 4 + (since_march * 153 + 2) // 5 + day - 719_471
    gregorian = julian - years // 100 + years // 400 + 2
    return pl.when(gregorian < FIRST_GREGORIAN_DAY).then(julian).otherwise(gregorian)


def month_and_day(days: pl.Expr) -> pl.Expr:
    """A struct of `month`, as `months` gives it, `day`, and whether that `is_last` in the month."""

    def split(days: pl.Expr) -> pl.Expr:
        day = stand_in(days).dt.day().cast(pl.Int64)
        return pl.struct(month=months(days), day=day, is_last=stand_in(days + 1).dt.day() == 1)

    return over_span(split, days, pl.Struct({"month": pl.Int64, "day": pl.Int64, "is_last": pl.Boolean}))


def add_months(days: pl.Expr, count: pl.Expr, keep_month_end: bool = False) -> pl.Expr:
    """A day that the new month lacks becomes its last."""

    def move(date: pl.Expr, count: pl.Expr) -> pl.Expr:
        month, day = date.struct["month"] + count, date.struct["day"]
        if keep_month_end:
            day = pl.when(date.struct["is_last"]).then(31).otherwise(day)
        return day_in_month(month, day).clip(upper_bound=day_in_month(month + 1, 0))

    if count.meta.is_literal():
        return over_span(lambda days: deferred(move, [month_and_day(days), count], pl.Int64()), days, pl.Int64())
    return deferred(move, [month_and_day(days), count], pl.Int64())
