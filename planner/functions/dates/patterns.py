"""Between moments, text and seconds since 1970. Hive 3.1 does all of this in UTC, whatever the session's zone."""

import polars as pl

from formats.types import BIGINT, DATE, STRING, TIMESTAMP
from formats.values import time
from formats.values.java_dates.parsing import parse_millis
from formats.values.java_dates.pattern import DatePatternError
from formats.values.java_dates.printing import format_millis
from planner.functions.calls import call
from planner.functions.dates.clock import statement_start
from planner.functions.dates.parameters import AS_MILLIS, INSTANT
from planner.functions.registry import Args, FunctionContext, generic
from planner.functions.signatures import PRIMITIVE, constant, maybe_constant, optional, scalar
from planner.functions.text.parameters import TEXT, for_each_option, options_vary
from planner.plan.expressions import Expr

_PATTERN = optional(maybe_constant(STRING), "yyyy-MM-dd HH:mm:ss")


@scalar("date_format", AS_MILLIS, constant(TEXT), returns=STRING)
def date_format(millis: pl.Expr, pattern: str) -> pl.Expr:
    """date_format(timestamp, pattern) - The text for a pattern of Java's SimpleDateFormat. NULL if that is invalid.

    > date_format('2024-07-30 14:05:00', 'EEE d MMM yyyy, h:mm a')
    Tue 30 Jul 2024, 2:05 PM
    """
    try:
        return format_millis(millis, pattern)
    except DatePatternError:
        return pl.lit(None, pl.String)


@scalar("from_unixtime", BIGINT, _PATTERN, returns=STRING, in_python=options_vary)
def from_unixtime(seconds: pl.Expr, pattern: str | pl.Expr) -> pl.Expr:
    """from_unixtime(seconds[, pattern]) - The time in UTC that many seconds after 1970 began, as a string.

    > from_unixtime(86400)
    1970-01-02 00:00:00
    """
    return for_each_option(format_millis, [seconds * 1000], [pattern], pl.String())


@scalar("to_unix_timestamp", TEXT, _PATTERN, returns=BIGINT, in_python=options_vary)
def parse_seconds(text: pl.Expr, pattern: str | pl.Expr) -> pl.Expr:
    """to_unix_timestamp(time[, pattern]) - The seconds since 1970, taking the time as UTC. NULL if it does not fit.

    A string is read with a pattern of Java's SimpleDateFormat, by default yyyy-MM-dd HH:mm:ss.
    > to_unix_timestamp('02/01/1970', 'dd/MM/yyyy')
    86400
    """
    return for_each_option(parse_millis, [text], [pattern], pl.Int64()).truncdiv(1000)


@scalar("to_unix_timestamp", DATE, optional(PRIMITIVE), returns=BIGINT, strict=False)
def seconds_of_date(date: pl.Expr, unused_pattern: pl.Expr | None = None) -> pl.Expr:
    return date.to_physical().cast(pl.Int64) * time.SECONDS_PER_DAY


@scalar("to_unix_timestamp", INSTANT, optional(PRIMITIVE), returns=BIGINT, strict=False)
@scalar("to_unix_timestamp", TIMESTAMP, optional(PRIMITIVE), returns=BIGINT, strict=False)
def seconds_of_timestamp(moment: pl.Expr, unused_pattern: pl.Expr | None = None) -> pl.Expr:
    return time.whole_seconds(moment)


@generic("unix_timestamp", arity=(0, 2))
def unix_timestamp(args: Args, context: FunctionContext) -> Expr:
    """unix_timestamp([time[, pattern]]) - As to_unix_timestamp. With no argument, when the statement started.

    > unix_timestamp('1970-01-01 00:01:00')
    60
    """
    return call("to_unix_timestamp", *args or [statement_start(context)])


@scalar("to_epoch_milli", INSTANT, returns=BIGINT)
def to_epoch_milli(instant: pl.Expr) -> pl.Expr:
    """to_epoch_milli(instant) - The milliseconds since 1970 of a timestamp with local time zone.

    > to_epoch_milli(CAST('1970-01-01 00:00:01 UTC' AS TIMESTAMP WITH LOCAL TIME ZONE))
    1000
    """
    return time.to_datetime(instant, "ms").to_physical()
