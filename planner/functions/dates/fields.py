"""The fields of a date, a timestamp or an interval, and rounding down to one."""

import polars as pl

from formats.types import (
    INT,
    INTERVAL_DAY_TIME,
    INTERVAL_YEAR_MONTH,
    STRING,
    TIMESTAMP,
    LocalTimestampType,
    is_numeric,
    is_text,
)
from formats.values import hybrid_calendar as calendar
from formats.values import time, zones
from formats.values.batches import over_span
from formats.values.decimals import wide
from planner.errors import SemanticError
from planner.functions.calls import call
from planner.functions.dates.parameters import AS_DATE, AS_MILLIS, AS_WALL_CLOCK, INSTANT, near, read_date, tells_time
from planner.functions.registry import Args, FunctionContext, generic
from planner.functions.signatures import maybe_constant, scalar
from planner.functions.text.parameters import for_each_option, options_vary
from planner.plan.expressions import Call, Expr

_PERIODS = {"year": "1y", "quarter": "1q", "month": "1mo", "week": "1w"}
_TRUNC_UNITS = {
    "YEAR": "1y",
    "YYYY": "1y",
    "YY": "1y",
    "QUARTER": "1q",
    "Q": "1q",
    "MONTH": "1mo",
    "MON": "1mo",
    "MM": "1mo",
}


@scalar("year", AS_DATE, returns=INT)
def year(date: pl.Expr) -> pl.Expr:
    """year(date) - The year of a date, a timestamp or a string, or the years of an interval.

    > year('2024-07-30 12:58:59')
    2024
    """
    return calendar.year_of_era(date.to_physical())


@scalar("quarter", AS_DATE, returns=INT)
def quarter(date: pl.Expr) -> pl.Expr:
    """quarter(date) - The quarter of the year, from 1 to 4.

    > quarter('2024-07-30')
    3
    """
    return near(date).dt.quarter().cast(pl.Int32)


@scalar("month", AS_DATE, returns=INT)
def month(date: pl.Expr) -> pl.Expr:
    """month(date) - The month, from 1 to 12, or the months of an interval beyond its years.

    > month('2024-07-30')
    7
    """
    return calendar.stand_in(date.to_physical()).dt.month().cast(pl.Int32)


@scalar("day", AS_DATE, returns=INT, aliases=["dayofmonth"])
def day(date: pl.Expr) -> pl.Expr:
    """day(date) - The day of the month, or the days of an interval.

    > day('2024-07-30')
    30
    """
    return calendar.stand_in(date.to_physical()).dt.day().cast(pl.Int32)


@scalar("dayofweek", AS_DATE, returns=INT)
def day_of_week(date: pl.Expr) -> pl.Expr:
    """dayofweek(date) - The day of the week, from 1 for Sunday to 7 for Saturday.

    > dayofweek('2024-07-30')
    3
    """
    return (date.to_physical() + 4) % 7 + 1


@scalar("weekofyear", AS_DATE, returns=INT)
def week_of_year(date: pl.Expr) -> pl.Expr:
    """weekofyear(date) - The ISO week: weeks start on Monday, and week 1 holds the year's first Thursday.

    > weekofyear('2021-01-03')
    53
    """
    return calendar.stand_in(date.to_physical()).dt.week().cast(pl.Int32)


@scalar("hour", AS_MILLIS, returns=INT)
def hour(millis: pl.Expr) -> pl.Expr:
    """hour(timestamp) - The hour, from 0 to 23, or the hours of an interval beyond its days.

    > hour('2024-07-30 12:58:59')
    12
    """
    return (millis // 3_600_000 % 24).cast(pl.Int32)


@scalar("minute", AS_MILLIS, returns=INT)
def minute(millis: pl.Expr) -> pl.Expr:
    """minute(timestamp) - The minute, or the minutes of an interval beyond its hours.

    > minute('2024-07-30 12:58:59')
    58
    """
    return (millis // 60_000 % 60).cast(pl.Int32)


@scalar("second", AS_MILLIS, returns=INT)
def second(millis: pl.Expr) -> pl.Expr:
    """second(timestamp) - The whole second, or the seconds of an interval beyond its minutes.

    > second('2024-07-30 12:58:59.9')
    59
    """
    return (millis // 1000 % 60).cast(pl.Int32)


def _declare_interval_field(name: str, unit: int, count: int | None) -> None:
    """The field counts `unit` months or nanoseconds up to `count`, and has the interval's sign."""

    @scalar(name, INTERVAL_YEAR_MONTH if name in _PERIODS else INTERVAL_DAY_TIME, returns=INT)
    def field(interval: pl.Expr) -> pl.Expr:
        total = interval.to_physical().cast(pl.Int128)
        units = total.abs() // wide(unit)
        return ((units % wide(count) if count else units) * total.sign()).cast(pl.Int32, wrap_numerical=True)


_declare_interval_field("year", 12, None)
_declare_interval_field("month", 1, 12)
for _name, _count in {"day": None, "hour": 24, "minute": 60, "second": 60}.items():
    _declare_interval_field(_name, time.SECONDS_PER_UNIT[_name] * time.NANOS_PER_SECOND, _count)


@generic("to_date", arity=1)
def to_date(args: Args, context: FunctionContext) -> Expr:
    """to_date(timestamp) - The date of a timestamp or a string.

    > to_date('2024-07-30 12:58:59')
    2024-07-30
    """
    if AS_DATE.cost(args[0].type) is None:
        raise SemanticError(f"Wrong arguments for to_date: it takes a string, date or timestamp, not {args[0].type}.")
    return read_date(args[0])


def _start_of(date: pl.Expr, period: str) -> pl.Expr:
    def first_day(days: pl.Expr) -> pl.Expr:
        return days - (near(days).to_physical() - near(days).dt.truncate(period).to_physical())

    return over_span(first_day, date.to_physical(), pl.Int32()).cast(pl.Date)


@generic("trunc", arity=(1, 2))
def trunc(args: Args, context: FunctionContext) -> Expr:
    """trunc(date, unit) - The first day of the date's year, quarter or month. trunc(x[, n]) cuts a number to n places.

    The units are YEAR, YYYY and YY; QUARTER and Q; MONTH, MON and MM.
    > trunc('2024-07-30', 'MM')
    2024-07-01
    > trunc(1234.567D, 2)
    1234.56
    """
    of_date = len(args) == 2 and (tells_time(args[0].type) or is_text(args[1].type))
    if of_date and is_numeric(args[1].type):
        raise SemanticError("trunc of a date takes a unit, such as 'MM', and not a number.")
    return call("trunc_date" if of_date else "trunc_number", *args, context=context)


@scalar("trunc_date", AS_DATE, maybe_constant(STRING), returns=STRING, in_python=options_vary)
def _trunc_date(date: pl.Expr, unit: str | pl.Expr) -> pl.Expr:
    def first_day(date: pl.Expr, unit: str) -> pl.Expr:
        if unit not in _TRUNC_UNITS:
            return pl.lit(None, pl.String)
        return time.date_text(_start_of(date, _TRUNC_UNITS[unit]))

    return for_each_option(first_day, [date], [unit], pl.String())


def _declare_floor(unit: str, example: str) -> None:
    doc = f"""floor_{unit}(timestamp) - The start of the {unit}. Also floor(timestamp TO {unit.upper()}).

    > floor_{unit}(TIMESTAMP '2024-08-15 12:58:59.9')
    {example}
    """

    @scalar(f"floor_{unit}", AS_WALL_CLOCK, returns=TIMESTAMP, doc=doc)
    def floor(moment: pl.Expr) -> pl.Expr:
        if unit in _PERIODS:
            return time.from_date(_start_of(time.to_date(moment), _PERIODS[unit]))
        length = time.SECONDS_PER_UNIT[unit]
        return time.from_seconds(time.whole_seconds(moment) // length * length)

    @scalar(f"floor_{unit}", INSTANT, returns=lambda instant: instant.type, with_call=True)
    def floor_in_zone(call: Call, instant: pl.Expr) -> pl.Expr:
        assert isinstance(call.type, LocalTimestampType)
        return zones.from_zone(floor(zones.to_zone(instant, call.type.zone)), call.type.zone)


_declare_floor("year", "2024-01-01 00:00:00")
_declare_floor("quarter", "2024-07-01 00:00:00")
_declare_floor("month", "2024-08-01 00:00:00")
_declare_floor("week", "2024-08-12 00:00:00")
_declare_floor("day", "2024-08-15 00:00:00")
_declare_floor("hour", "2024-08-15 12:00:00")
_declare_floor("minute", "2024-08-15 12:58:00")
_declare_floor("second", "2024-08-15 12:58:59")
