"""How date functions read a string, a date or a timestamp. Each conversion is a call of its own, so constants fold."""

from collections.abc import Sequence

import polars as pl

from formats.types import BIGINT, DATE, TIMESTAMP, HiveType, LocalTimestampType, is_text
from formats.values import time
from formats.values.convert import is_moment
from formats.values.java_dates.pattern import MILLIS_PER_DAY
from planner.functions.calls import cast
from planner.functions.folding import fold
from planner.functions.signatures import matching
from planner.plan.expressions import Call, Expr, ScalarFunction


def _lower_millis(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    if call.args[0].type == DATE:
        return args[0].to_physical().cast(pl.Int64) * MILLIS_PER_DAY
    return time.to_datetime(args[0], "ms").to_physical()


_PARSE_DATE = ScalarFunction("to_date", lambda call, args: time.parse_date(args[0], stored=True))
_MILLIS = ScalarFunction("to_epoch_milli", _lower_millis)


def read_date(arg: Expr) -> Expr:
    """Unlike CAST, this takes no ISO timestamp with a T in it."""
    return fold(Call(_PARSE_DATE, (arg,), DATE)) if is_text(arg.type) else cast(arg, DATE)


def _read_millis(arg: Expr) -> Expr:
    return fold(Call(_MILLIS, (arg if arg.type == DATE else cast(arg, TIMESTAMP),), BIGINT))


def near(date: pl.Expr) -> pl.Expr:
    """The same day of a like year that Polars can handle: date_add reaches millions of years further than it does."""
    return (date.to_physical() % time.DAYS_PER_ERA).cast(pl.Date)


def tells_time(given: HiveType) -> bool:
    return is_text(given) or is_moment(given)


AS_DATE = matching("date", tells_time, read_date)
AS_WALL_CLOCK = matching(
    "timestamp", lambda given: is_text(given) or given in (DATE, TIMESTAMP), lambda arg: cast(arg, TIMESTAMP)
)
AS_MILLIS = matching("timestamp", tells_time, _read_millis)  # wall-clock milliseconds since 1970
INSTANT = matching("timestamp with local time zone", lambda given: isinstance(given, LocalTimestampType))
