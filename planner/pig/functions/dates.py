"""Functions of datetimes."""

import re
from collections.abc import Callable
from functools import partial
from time import time
from zoneinfo import available_timezones

import polars as pl

from formats.values.batches import deferred
from formats.values.java_dates.parsing import parse_millis
from formats.values.java_dates.printing import format_millis
from formats.values.zones import fixed_offset
from planner.errors import SemanticError, UnsupportedError
from planner.functions import call
from planner.pig.functions.registry import builtin, constant_of
from planner.pig.values import datetimes, operators
from planner.pig.values.casts import cast, implicit
from planner.pig.values.datetimes import instant, offset, wall
from planner.pig.values.types import CHARARRAY, DATETIME, INT, LONG
from planner.pig.values.value import Value, constant, only_if, polars

_MILLIS = {"MilliSeconds": 1, "Seconds": 1000, "Minutes": 60_000, "Hours": 3_600_000, "Days": 86_400_000}
_MILLIS["Weeks"] = 7 * _MILLIS["Days"]
_FIELDS = {"Year": "year", "Month": "month", "Day": "day", "Hour": "hour", "Minute": "minute", "Second": "second"}
_FIELDS |= {"MilliSecond": "millisecond", "Week": "week", "WeekYear": "iso_year"}
_JODA_LETTERS = str.maketrans("Yxe", "yYu")  # to SimpleDateFormat's
_QUOTED = "('[^']*')"
_PERIOD = r"(?i)^P(?:(-?\d+)Y)?(?:(-?\d+)M)?(?:(-?\d+)W)?(?:(-?\d+)D)?(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?[\d.]+)S)?)?$"


def _java_pattern(joda: str) -> str:
    parts = re.split(_QUOTED, joda)
    return "".join(part if n % 2 else part.translate(_JODA_LETTERS) for n, part in enumerate(parts))


def _required(result: Value, source: Value, message: str) -> Value:
    """Pig fails where text is not what a function expects."""
    fits = call("or", call("isnull", source.expr), call("isnotnull", result.expr))
    return Value(only_if(call("enforce_constraint", fits, constant(message, CHARARRAY).expr), result.expr), result.type)


@builtin("CurrentTime")
def current_time() -> Value:
    return cast(constant(int(time() * 1000), LONG), DATETIME)


@builtin("ToDate", None, CHARARRAY, CHARARRAY)
def to_date(value: Value, format: Value | None = None, zone: Value | None = None) -> Value:
    if format is None and value.type in (INT, LONG):
        return cast(value, DATETIME).named(None)
    text = implicit(value, CHARARRAY, "Argument 1 of ToDate")
    if format is None:
        return _required(cast(text, DATETIME), text, "ToDate got text that is not an ISO 8601 time. Give a format.")
    pattern = constant_of(format, "The format of ToDate")
    name = datetimes.default_zone() if zone is None else check_zone(constant_of(zone, "The zone of ToDate"))
    has_zone = re.search("[Zz]", re.sub(_QUOTED, "", pattern))
    java = re.sub(f"{_QUOTED}|ZZ", lambda found: found[1] or "XXX", _java_pattern(pattern))

    def parse(each: pl.Expr) -> pl.Expr:
        millis = parse_millis(each, java, joda=True)
        if has_zone:
            return datetimes.at_instant(millis, name)
        return datetimes.at_wall(deferred(partial(_if_in_range, java), [each, millis], pl.Int64()), name)

    parsed = polars("ToDate", DATETIME, parse, text)
    return _required(parsed, text, f"ToDate got text that does not fit the format '{pattern}'.")


def _if_in_range(pattern: str, text: pl.Expr, millis: pl.Expr) -> pl.Expr:
    """The parser carries February 30 into March. Printing the time again shows whether it kept the text's numbers."""
    whole_seconds = re.sub(f"{_QUOTED}|S.*|y+", lambda found: found[1] or "yyyy" * (found[0][0] == "y"), pattern)
    given, kept = (each.str.extract_all("[0-9]+") for each in (text, format_millis(millis, whole_seconds)))
    # Only a number's last two digits count, so a year may be short.
    ending = pl.element().str.zfill(2).str.tail(2)
    return pl.when(given.list.head(kept.list.len()).list.eval(ending) == kept.list.eval(ending)).then(millis)


def check_zone(name: str) -> str:
    if fixed_offset(name) is None and name not in available_timezones():
        raise SemanticError(f"'{name}' is no time zone. Give one such as Europe/Paris or +08:00.")
    return name


@builtin("ToString", DATETIME, CHARARRAY)
def to_string(moment: Value, format: Value | None = None) -> Value:
    if format is None:
        return cast(moment, CHARARRAY).named(None)
    pattern = _java_pattern(constant_of(format, "The format of ToString"))
    if re.search("z|ZZZ", re.sub(_QUOTED, "", pattern)):
        raise UnsupportedError("ToString cannot print a zone's name. Use Z or ZZ for its offset.")

    def printed(each: pl.Expr) -> pl.Expr:
        return pl.concat_str(
            datetimes.offset_text(offset(each), ":" * (part == "ZZ"))
            if part[0] == "Z"
            else format_millis(wall(each), part)
            for part in re.findall(r"Z+|(?:'[^']*'|[^Z])+", pattern or "''")
        )

    return polars("ToString", CHARARRAY, printed, moment)


@builtin("ToMilliSeconds", DATETIME)
def to_milliseconds(moment: Value) -> Value:
    return operators.comparable(moment)


@builtin("ToUnixTime", DATETIME)
def to_unix_time(moment: Value) -> Value:
    return operators.binary("/", to_milliseconds(moment), constant(1000, LONG))


def _clock(millis: pl.Expr) -> pl.Expr:
    return millis.cast(pl.Datetime("ms"))


def _plus_months(millis: pl.Expr, months: pl.Expr) -> pl.Expr:
    return _clock(millis).dt.offset_by(months.cast(pl.String) + "mo").to_physical()


def _field(name: str, method: str) -> None:
    def body(moment: pl.Expr) -> pl.Expr:
        part: pl.Expr = getattr(_clock(wall(moment)).dt, method)()
        return part.cast(pl.Int32)

    builtin(name, DATETIME)(lambda moment: polars(name, INT, body, moment))


def _between(unit: str, body: Callable[[pl.Expr, pl.Expr], pl.Expr]) -> None:
    name = f"{unit}Between"
    builtin(name, DATETIME, DATETIME)(lambda end, start: polars(name, LONG, body, end, start))


def _units(size: int, end: pl.Expr, start: pl.Expr) -> pl.Expr:
    return (instant(end) - instant(start)).truncdiv(size)


def _months(end: pl.Expr, start: pl.Expr) -> pl.Expr:
    """Whole months, on the clocks of the start."""
    one, other = instant(end) + offset(start), wall(start)
    late, early = (pl.when(one >= other).then(a).otherwise(b) for a, b in ((one, other), (other, one)))
    late_month, early_month = (_clock(t).dt.year().cast(pl.Int64) * 12 + _clock(t).dt.month() for t in (late, early))
    months = late_month - early_month
    return (months - (_plus_months(early, months) > late).cast(pl.Int64)) * (one - other).sign()


for _name, _method in _FIELDS.items():
    _field(f"Get{_name}", _method)
for _name, _size in _MILLIS.items():
    _between(_name, partial(_units, _size))
_between("Months", _months)
_between("Years", lambda end, start: _months(end, start).truncdiv(12))


def _shifted(sign: int, zone: str, moment: pl.Expr, period: pl.Expr) -> pl.Expr:
    """Years to days move the clocks, and hours to seconds the instant."""
    parts = period.str.extract_groups(_PERIOD)
    years, months, weeks, days, hours, minutes, seconds = (
        parts.struct[place].cast(pl.Float64, strict=False).fill_null(0) * sign for place in range(7)
    )
    moved = _plus_months(_plus_months(wall(moment), (years * 12).cast(pl.Int64)), months.cast(pl.Int64))
    moved = pl.when(period.str.contains(_PERIOD)).then(moved + ((weeks * 7 + days) * _MILLIS["Days"]).cast(pl.Int64))
    passed = (((hours * 60 + minutes) * 60 + seconds) * 1000).round().cast(pl.Int64)
    # A time that has the default zone's offset is taken to be in that zone, and follows its changes of the clocks.
    is_local = offset(datetimes.at_instant(instant(moment), zone)) == offset(moment)
    local = datetimes.at_instant(instant(datetimes.at_wall(moved, zone)) + passed, zone)
    return pl.when(is_local).then(local).otherwise(datetimes.make(moved - offset(moment) + passed, offset(moment)))


def _duration(name: str, sign: int) -> None:
    @builtin(name, DATETIME, CHARARRAY)
    def shift(moment: Value, period: Value) -> Value:
        body = partial(_shifted, sign, datetimes.default_zone())
        result = polars(name, DATETIME, lambda *args: deferred(body, args, DATETIME.hive.dtype), moment, period)
        valid = polars("period", CHARARRAY, lambda text: text.str.extract(_PERIOD, 0), period)
        message = f"{name} takes an ISO 8601 period, such as 'P1DT2H'."
        return Value(only_if(call("isnotnull", _required(valid, period, message).expr), result.expr), DATETIME)


_duration("AddDuration", 1)
_duration("SubtractDuration", -1)
