"""+, -, *, / and the remainders. Integers wrap as Java's do; decimals follow Hive's rules for precision and scale."""

from collections.abc import Callable, Sequence
from functools import partial

import polars as pl

from formats.types import (
    BIGINT,
    DOUBLE,
    FLOATS,
    INTEGERS,
    INTERVAL_DAY_TIME,
    INTERVAL_YEAR_MONTH,
    MAX_PRECISION,
    VOID,
    DecimalType,
    HiveType,
    is_numeric,
    is_text,
)
from formats.values import decimals, floats
from formats.values.batches import over_batches
from planner.errors import SemanticError
from planner.functions.calls import cast
from planner.functions.coercion import as_decimal, common_type, tightest_decimal
from planner.functions.registry import Args, FunctionContext, generic
from planner.functions.signatures import scalar
from planner.plan.expressions import Call, Expr, Literal, ScalarFunction

_LEAST_KEPT_SCALE = 6
_DecimalOperation = Callable[[pl.Expr, pl.Expr, DecimalType, DecimalType, DecimalType], pl.Expr]


def _operator(
    name: str, plain: Callable[[pl.Expr, pl.Expr, HiveType], pl.Expr], decimal: _DecimalOperation
) -> ScalarFunction:
    def lower(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
        if isinstance(call.type, DecimalType):
            return decimal(args[0], args[1], as_decimal(call.args[0].type), as_decimal(call.args[1].type), call.type)
        x, y = args
        if call.type in FLOATS:
            # Polars drops a constant zero from a sum, and so gives -0.0 for 0 - 0.0.
            zero = Literal(0.0, call.type)
            if call.args[0] == zero:
                x = floats.in_every_row(0.0, y).cast(call.type.dtype)
            elif call.args[1] == zero:
                y = floats.in_every_row(0.0, x).cast(call.type.dtype)
        return plain(x, y, call.type)

    return ScalarFunction(name, lower)


def _quotient(x: pl.Expr, y: pl.Expr, result: HiveType) -> pl.Expr:
    return pl.when(y != 0).then(floats.divide(x, y))


def _remainder(x: pl.Expr, y: pl.Expr, result: HiveType) -> pl.Expr:
    if result in INTEGERS:
        return x - x.truncdiv(y) * y
    return over_batches(_fmod, [x, pl.when(y != 0).then(y)], result.dtype)


def _fmod(x: pl.Series, y: pl.Series) -> pl.Series:
    # Polars' own remainder of doubles goes through a rounded quotient.
    import numpy as np

    with np.errstate(invalid="ignore"):
        return pl.Series(np.fmod(x.to_numpy(), y.to_numpy())).set(x.is_null() | y.is_null(), None)


def _positive_remainder(x: pl.Expr, y: pl.Expr, result: HiveType) -> pl.Expr:
    if result in INTEGERS[:2]:
        return x % y  # Java widens these, so the sum below would not wrap
    return _remainder(_remainder(x, y, result) + y, y, result)


PLUS = _operator("+", lambda x, y, _: x + y, decimals.add)
MINUS = _operator("-", lambda x, y, _: x - y, decimals.subtract)
TIMES = _operator("*", lambda x, y, _: x * y, decimals.multiply)
DIVIDE = _operator("/", _quotient, decimals.divide)
MODULO = _operator("%", _remainder, decimals.remainder)
PMOD = _operator("pmod", _positive_remainder, partial(decimals.remainder, floored=True))
NEGATIVE = ScalarFunction("negative", lambda call, args: -args[0])


def _decimal_result(function: ScalarFunction, a: DecimalType, b: DecimalType) -> DecimalType:
    a_whole, b_whole, scale = a.precision - a.scale, b.precision - b.scale, max(a.scale, b.scale)
    if function is PMOD:
        return DecimalType(min(max(a_whole, b_whole) + scale, MAX_PRECISION), scale)
    if function is TIMES:
        whole, scale = a_whole + b_whole + 1, a.scale + b.scale
    elif function is DIVIDE:
        whole, scale = a_whole + b.scale, max(_LEAST_KEPT_SCALE, a.scale + b.precision + 1)
    else:
        whole = min(a_whole, b_whole) if function is MODULO else max(a_whole, b_whole) + 1
    if whole + scale <= MAX_PRECISION:
        return DecimalType(whole + scale, scale)
    return DecimalType(MAX_PRECISION, max(MAX_PRECISION - whole, min(scale, _LEAST_KEPT_SCALE)))


def _decimal_operand(operand: Expr) -> Expr:
    """Hive gives a constant the precision and scale of its value, whatever its type."""
    if not isinstance(operand, Literal) or operand.value is None:
        return cast(operand, as_decimal(operand.type))
    return tightest_decimal(operand)


def _is_number(operand: Expr) -> bool:
    return is_numeric(operand.type) or is_text(operand.type) or operand.type == VOID


def _wrong_operands(name: str, args: Args) -> SemanticError:
    return SemanticError(f"Wrong arguments for {name}: it does not take {' and '.join(str(arg.type) for arg in args)}.")


def _bind(function: ScalarFunction, args: Args) -> Expr:
    if not all(map(_is_number, args)):
        from planner.functions import intervals

        if function in (PLUS, MINUS) and (moved := (intervals.add if function is PLUS else intervals.subtract)(*args)):
            return moved
        raise _wrong_operands(function.name, args)
    types = [DOUBLE if is_text(arg.type) else arg.type for arg in args]
    result = common_type(types)
    if isinstance(result, DecimalType) and VOID not in types:
        left, right = map(_decimal_operand, args)
        return Call(function, (left, right), _decimal_result(function, as_decimal(left.type), as_decimal(right.type)))
    if function is DIVIDE or result is None or result == VOID or isinstance(result, DecimalType):
        result = DOUBLE
    return Call(function, (cast(args[0], result), cast(args[1], result)), result)


@generic("+", 2)
def plus(args: Args, context: FunctionContext) -> Expr:
    """a + b - The sum of two numbers, or of an interval and a date, timestamp or interval.

    > 2147483647 + 1
    -2147483648
    > 1.25 + 2
    3.25
    """
    return _bind(PLUS, args)


@generic("-", (1, 2))
def minus(args: Args, context: FunctionContext) -> Expr:
    """a - b - The difference of two numbers, dates, timestamps or intervals.

    > 7 - '2'
    5.0
    """
    return negative(args, context) if len(args) == 1 else _bind(MINUS, args)


@generic("*", 2)
def times(args: Args, context: FunctionContext) -> Expr:
    """a * b - The product of two numbers.

    > 1.25 * 1.25
    1.5625
    """
    return _bind(TIMES, args)


@generic("/", 2)
def divide(args: Args, context: FunctionContext) -> Expr:
    """a / b - The quotient: a DECIMAL if either number is one and the other is exact, else a DOUBLE. NULL if b is 0.

    > 7 / 2
    3.5
    > 2.5 / 3
    0.833333
    """
    return _bind(DIVIDE, args)


@generic("%", 2, aliases=["mod"])
def modulo(args: Args, context: FunctionContext) -> Expr:
    """a % b - The remainder of a / b, with the sign of a. NULL if b is 0.

    > -7 % 3
    -1
    > 5.5D % 2
    1.5
    """
    return _bind(MODULO, args)


@generic("pmod", 2)
def pmod(args: Args, context: FunctionContext) -> Expr:
    """pmod(a, b) - The remainder of a / b, with the sign of b. NULL if b is 0.

    > pmod(-7, 3)
    2
    """
    return _bind(PMOD, args)


@scalar("div", BIGINT, BIGINT, returns=BIGINT)
def div(dividend: pl.Expr, divisor: pl.Expr) -> pl.Expr:
    """a div b - The quotient of two integers, rounded towards zero. NULL if b is 0.

    > -7 div 2
    -3
    """
    return dividend.truncdiv(divisor)


def _signed_operand(name: str, operand: Expr) -> Expr:
    if is_numeric(operand.type) or operand.type in (INTERVAL_YEAR_MONTH, INTERVAL_DAY_TIME):
        return operand
    if not _is_number(operand):
        raise _wrong_operands(name, (operand,))
    return cast(operand, DOUBLE)


@generic("negative", 1)
def negative(args: Args, context: FunctionContext) -> Expr:
    """negative(a) - The number or interval with its sign changed, as -a is.

    > negative(4)
    -4
    """
    operand = _signed_operand("-", args[0])
    return Call(NEGATIVE, (operand,), operand.type)


@generic("positive", 1)
def positive(args: Args, context: FunctionContext) -> Expr:
    """positive(a) - The number or interval itself, as +a is.

    > positive(-4)
    -4
    """
    return _signed_operand("+", args[0])
