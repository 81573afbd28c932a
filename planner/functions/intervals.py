"""Interval literals, and + and - on dates, timestamps and intervals."""

from collections.abc import Callable, Sequence

import polars as pl

from formats.errors import DataError
from formats.types import (
    DATE,
    FLOATS,
    INTEGERS,
    INTERVAL_DAY_TIME,
    INTERVAL_YEAR_MONTH,
    STRING,
    TIMESTAMP,
    VOID,
    HiveType,
    is_numeric,
    is_text,
)
from formats.values import hybrid_calendar, time
from formats.values.batches import over_batches
from formats.values.intervals import parse_day_time, parse_year_month
from planner.errors import SemanticError
from planner.functions.calls import cast
from planner.functions.folding import fold
from planner.functions.registry import Args, FunctionContext, generic
from planner.plan.expressions import Call, Expr, Literal, ScalarFunction

_MONTHS = {"year": 12, "month": 1}
_FORMS = {"year to month": "'1-6'", "day to second": "'1 02:03:04.5'", "second": "1.5"}


def _from_count(count: pl.Expr, unit: str) -> pl.Expr:
    if unit in _MONTHS:
        return count.cast(pl.Int32, strict=False) * _MONTHS[unit]
    return time.from_seconds(count.cast(pl.Int32, strict=False).cast(pl.Int64) * time.SECONDS_PER_UNIT[unit])


def _from_text(text: pl.Expr, unit: str) -> pl.Expr:
    if unit == "year to month":
        return parse_year_month(text)
    if unit == "day to second":
        return parse_day_time(text)
    if unit == "second":
        return text.str.replace(r"(\.[0-9]{9})[0-9]+\z", "${1}").cast(INTERVAL_DAY_TIME.dtype, strict=False)
    return _from_count(text, unit)


def _lower_interval(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    amount, unit = call.args
    assert isinstance(unit, Literal)
    interval = (_from_text if amount.type == STRING else _from_count)(args[0], unit.value)

    def check(amounts: pl.Series, intervals: pl.Series) -> pl.Series:
        if intervals.null_count() > amounts.null_count():
            wrong = amounts.filter(intervals.is_null()).drop_nulls()[0]
            wanted = _FORMS.get(unit.value, "a whole number")
            raise DataError(f"Invalid interval: {unit.value.upper()} takes a value such as {wanted}, not '{wrong}'.")
        return intervals

    return over_batches(check, [args[0], interval], call.type.dtype)


_INTERVAL = ScalarFunction("interval", _lower_interval)


@generic("interval", arity=2, doc="")
def interval(args: Args, context: FunctionContext) -> Expr:
    """`INTERVAL amount unit`, where the unit is a constant such as 'day' or 'year to month'."""
    amount, unit = args
    if not (isinstance(unit, Literal) and unit.value in (*_MONTHS, *time.SECONDS_PER_UNIT, *_FORMS)):
        raise SemanticError("The unit of an interval is one of year, month, day, hour, minute and second.")
    if amount.type in FLOATS or not (is_numeric(amount.type) or is_text(amount.type) or amount.type == VOID):
        raise SemanticError(f"An interval takes a string, an integer or a decimal, not {amount.type}.")
    if amount.type not in INTEGERS or " to " in unit.value:
        amount = cast(amount, STRING)
    result = INTERVAL_YEAR_MONTH if unit.value.endswith(("year", "month")) else INTERVAL_DAY_TIME
    return Call(_INTERVAL, (amount, unit), result)


def _add_months(moment: pl.Expr, months: pl.Expr, moment_type: HiveType) -> pl.Expr:
    if moment_type == DATE:
        return hybrid_calendar.add_months(moment.to_physical(), months).cast(pl.Int32, strict=False).cast(pl.Date)
    day = time.to_date(moment)
    return moment + time.from_date(_add_months(day, months, DATE).to_physical() - day.to_physical())


def _operator(name: str, apply: Callable[[pl.Expr, pl.Expr], pl.Expr], sign: int) -> ScalarFunction:
    def lower(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
        left, right = args
        if call.args[1].type == INTERVAL_YEAR_MONTH != call.type:
            return _add_months(left, right * sign, call.type)
        return (
            time.from_date(left.to_physical() - right.to_physical())
            if call.args[1].type == DATE
            else apply(left, right)
        )

    return ScalarFunction(name, lower)


_PLUS = _operator("+", pl.Expr.add, 1)
_MINUS = _operator("-", pl.Expr.sub, -1)
_MOMENTS = (DATE, TIMESTAMP)
_INTERVALS = (INTERVAL_YEAR_MONTH, INTERVAL_DAY_TIME)


def _shift(function: ScalarFunction, left: Expr, right: Expr) -> Expr | None:
    if left.type in _MOMENTS and right.type == INTERVAL_DAY_TIME:
        return fold(Call(function, (cast(left, TIMESTAMP), right), TIMESTAMP))
    if right.type in _INTERVALS and left.type in (*_MOMENTS, right.type):
        return fold(Call(function, (left, right), left.type))
    return None


def add(left: Expr, right: Expr) -> Expr | None:
    """None unless Hive can add these as times."""
    return _shift(_PLUS, right, left) if right.type in _MOMENTS else _shift(_PLUS, left, right)


def subtract(left: Expr, right: Expr) -> Expr | None:
    """None unless Hive can subtract these as times."""
    if left.type in _MOMENTS and right.type in _MOMENTS:
        shared = left.type if left.type == right.type else TIMESTAMP
        return fold(Call(_MINUS, (cast(left, shared), cast(right, shared)), INTERVAL_DAY_TIME))
    return _shift(_MINUS, left, right)
