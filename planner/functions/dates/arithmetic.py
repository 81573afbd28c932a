"""Moving dates by days and months, and the distances between them."""

from functools import partial

import polars as pl

from formats.types import BOOLEAN, DATE, DOUBLE, INT, STRING, TIMESTAMP, LocalTimestampType
from formats.values import hybrid_calendar as calendar
from formats.values import time
from formats.values.batches import deferred, over_span
from formats.values.floats import divide
from formats.values.java_dates.pattern import MILLIS_PER_DAY, WEEKDAYS
from formats.values.java_dates.printing import format_millis
from planner.functions.calls import cast
from planner.functions.dates.parameters import AS_DATE, AS_MILLIS, near, tells_time
from planner.functions.signatures import constant, matching, optional, scalar
from planner.functions.text.parameters import TEXT
from planner.plan.expressions import Expr

_SECONDS_PER_MONTH = 31 * time.SECONDS_PER_DAY


@scalar("date_add", AS_DATE, INT, returns=DATE)
def date_add(date: pl.Expr, days: pl.Expr) -> pl.Expr:
    """date_add(date, n) - The date n days later.

    > date_add('2024-02-28', 2)
    2024-03-01
    """
    return (date.to_physical() + days).cast(pl.Date)


@scalar("date_sub", AS_DATE, INT, returns=DATE)
def date_sub(date: pl.Expr, days: pl.Expr) -> pl.Expr:
    """date_sub(date, n) - The date n days earlier.

    > date_sub('2024-03-01', 1)
    2024-02-29
    """
    return date_add(date, -days)


def _read_day_in_utc(arg: Expr) -> Expr:
    return cast(cast(arg, LocalTimestampType("UTC")) if isinstance(arg.type, LocalTimestampType) else arg, DATE)


_DAY_IN_UTC = matching("date", tells_time, _read_day_in_utc)


@scalar("datediff", _DAY_IN_UTC, _DAY_IN_UTC, returns=INT)
def datediff(end: pl.Expr, start: pl.Expr) -> pl.Expr:
    """datediff(end, start) - The number of days from start to end. Times of day are ignored.

    > datediff('2024-03-01', '2024-02-01 23:00:00')
    29
    """
    return end.to_physical() - start.to_physical()


@scalar("add_months", AS_MILLIS, INT, optional(constant(STRING), "yyyy-MM-dd"), returns=STRING, strict=False)
def add_months(millis: pl.Expr, count: pl.Expr, pattern: str | None) -> pl.Expr:
    """add_months(date, n[, pattern]) - The date n months later, as a string. A month's last day stays the last.

    > add_months('2024-02-29', 1)
    2024-03-31
    """
    days = calendar.add_months(millis // MILLIS_PER_DAY, count, keep_month_end=True)
    shown = partial(format_millis, pattern="yyyy-MM-dd" if pattern is None else pattern)
    return deferred(shown, [days * MILLIS_PER_DAY + millis % MILLIS_PER_DAY], pl.String())


@scalar("months_between", AS_MILLIS, AS_MILLIS, optional(constant(BOOLEAN), True), returns=DOUBLE, strict=False)
def months_between(end: pl.Expr, start: pl.Expr, rounded: bool | None) -> pl.Expr:
    """months_between(end, start[, rounded]) - The months from start to end, to 8 places unless rounded is false.

    It is whole for the same day of the month, or two last days. Otherwise the rest counts in months of 31 days.
    > months_between('2024-03-16', '2024-01-01')
    2.48387097
    """

    def between(end: pl.Expr, start: pl.Expr, end_day: pl.Expr, start_day: pl.Expr) -> pl.Expr:
        return _months_between(end, start, end_day, start_day, bool(rounded))

    days = [calendar.month_and_day(millis // MILLIS_PER_DAY) for millis in (end, start)]
    return deferred(between, [end, start, *days], pl.Float64())


def _months_between(end: pl.Expr, start: pl.Expr, end_day: pl.Expr, start_day: pl.Expr, rounded: bool) -> pl.Expr:
    months, days = (end_day.struct[name] - start_day.struct[name] for name in ("month", "day"))
    seconds = days * time.SECONDS_PER_DAY + end % MILLIS_PER_DAY // 1000 - start % MILLIS_PER_DAY // 1000
    is_whole = (days == 0) | (end_day.struct["is_last"] & start_day.struct["is_last"])
    seconds = pl.when(is_whole).then(0).otherwise(seconds)
    if not rounded:
        return months + divide(seconds.cast(pl.Float64), _SECONDS_PER_MONTH)
    # No whole number of seconds falls half way between two results, so the direction of a tie does not matter.
    places = months * 10**8 + (seconds * 10**8 + _SECONDS_PER_MONTH // 2) // _SECONDS_PER_MONTH
    return divide(places.cast(pl.Float64), 1e8)


@scalar("last_day", AS_DATE, returns=STRING)
def last_day(date: pl.Expr) -> pl.Expr:
    """last_day(date) - The last day of the date's month, as a string.

    > last_day('2024-02-10')
    2024-02-29
    """

    def text(days: pl.Expr) -> pl.Expr:
        return time.date_text((days + near(days).dt.days_in_month() - near(days).dt.day()).cast(pl.Date))

    return over_span(text, date.to_physical(), pl.String())


@scalar("next_day", AS_DATE, TEXT, returns=STRING)
def next_day(date: pl.Expr, weekday: pl.Expr) -> pl.Expr:
    """next_day(date, weekday) - The first later date on that weekday, named in full or by 2 or 3 letters, as a string.

    > next_day('2024-07-30', 'TU')
    2024-08-06
    """
    names = {name[:size].lower(): place for place, name in enumerate(WEEKDAYS) for size in (2, 3, None)}
    wanted = weekday.str.to_lowercase().replace_strict(names, default=None, return_dtype=pl.Int32)
    days = date.to_physical()
    return time.date_text((days + (wanted - days - 5) % 7 + 1).cast(pl.Date))


@scalar("datetime_legacy_hybrid_calendar", DATE, returns=DATE)
def legacy_date(date: pl.Expr) -> pl.Expr:
    """datetime_legacy_hybrid_calendar(date) - What a date or timestamp was called in the Julian calendar, before 1582.

    > datetime_legacy_hybrid_calendar(DATE '0601-03-07')
    0601-03-04
    """
    text = format_millis(date.to_physical().cast(pl.Int64) * MILLIS_PER_DAY, "yyyy-MM-dd")
    return deferred(time.parse_date, [text], pl.Date())


@scalar("datetime_legacy_hybrid_calendar", TIMESTAMP, returns=TIMESTAMP)
def legacy_timestamp(moment: pl.Expr) -> pl.Expr:
    date = time.to_date(moment)
    return moment + time.from_date(legacy_date(date).to_physical() - date.to_physical())
