"""The calls that turn a narrow integer back into the value that it stands for."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import polars as pl

from formats.types import INTEGERS, DecimalType, HiveType
from planner.algebra.predicates import is_call
from planner.functions import cast
from planner.functions.primitive_aggregates import SUM
from planner.plan.cached import ColumnInfo
from planner.plan.expressions import AggregateCall, AggregateFunction, Call, Column, Expr, Lookup, ScalarFunction

MAKE_DECIMAL = ScalarFunction(
    "make_decimal", lambda call, args: args[0].cast(pl.Int128).reinterpret(dtype=call.type.dtype)
)
_INT64_DIGITS = 18


def _unscaled(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    """Check each value only where statistics, and not its type, promise that it fits."""
    declared = call.args[0].type
    fits = isinstance(declared, DecimalType) and declared.precision <= _INT64_DIGITS
    return args[0].to_physical().cast(pl.Int64, wrap_numerical=fits)


UNSCALED = ScalarFunction("unscaled", _unscaled)


def _sum_unscaled(call: AggregateCall, args: Sequence[pl.Expr]) -> pl.Expr:
    values = (args[0].unique() if call.distinct else args[0]).cast(pl.Int128)
    return pl.when(values.count() > 0).then(values.sum()).reinterpret(dtype=call.type.dtype)


# The DECIMAL sum of unscaled integers. No number of rows makes 64-bit values overflow its 128 bits.
SUM_UNSCALED = AggregateFunction("sum", _sum_unscaled, lambda call, partial: AggregateCall(SUM, (partial,), call.type))


def _look_up(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    assert isinstance(call.function, Lookup)
    return pl.lit(call.function.values).gather(args[0])


def lookup(values: pl.Series, ordered: bool = False) -> Lookup:
    return Lookup("from_dictionary" if ordered else "lookup", _look_up, values=values, ordered=ordered)


# Two scans of one column get the same function, so that their codes can be compared.
_decoders: WeakKeyDictionary[ColumnInfo, Lookup] = WeakKeyDictionary()


def restore(stored: Column, info: ColumnInfo, declared: HiveType) -> Expr:
    if info.dictionary is not None:
        if info not in _decoders:
            _decoders[info] = lookup(info.dictionary, ordered=True)
        return Call(_decoders[info], (stored,), declared)
    if isinstance(declared, DecimalType) and stored.type in INTEGERS:
        return Call(MAKE_DECIMAL, (stored,), declared)
    return cast(stored, declared)


def is_widening(expr: Expr) -> bool:
    if not (is_call(expr, "cast") and expr.type in INTEGERS and expr.args[0].type in INTEGERS):
        return False
    return INTEGERS.index(expr.args[0].type) < INTEGERS.index(expr.type)


def narrow_form(expr: Expr) -> Expr | None:
    """Return the integer behind the expression, if the two group, compare and sort alike."""
    if not isinstance(expr, Call):
        return None
    function = expr.function
    keeps_order = function is MAKE_DECIMAL or (isinstance(function, Lookup) and function.ordered) or is_widening(expr)
    return expr.args[0] if keeps_order else None
