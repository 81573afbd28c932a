"""Powers, logarithms, trigonometry and the like. An argument outside a function's domain gives NULL."""

import math
from collections.abc import Callable
from functools import partial

import polars as pl

from formats.errors import DataError
from formats.types import BIGINT, DOUBLE, FLOATS, INT, VOID, is_numeric
from formats.values import floats
from formats.values.batches import deferred, over_batches
from planner.errors import SemanticError
from planner.functions.calls import cast
from planner.functions.comparison import meeting_type
from planner.functions.registry import Args, FunctionContext, generic
from planner.functions.signatures import DECIMAL, maybe_constant, scalar
from planner.plan.expressions import Call, Expr, ScalarFunction


def _of_double(name: str, body: Callable[[pl.Expr], pl.Expr], meaning: str, argument: str, result: str) -> None:
    scalar(name, DOUBLE, returns=DOUBLE, doc=f"{name}(x) - {meaning}\n> {name}({argument})\n{result}")(body)


def _above(x: pl.Expr, limit: float) -> pl.Expr:
    return pl.when(x > limit).then(x)


def _within_one(x: pl.Expr) -> pl.Expr:
    return pl.when((x.abs() <= 1) | x.is_nan()).then(x)


def _ln(x: pl.Expr) -> pl.Expr:
    return _above(x, 0).log()


def _log10(x: pl.Series) -> pl.Series:
    # Polars divides two natural logarithms, which makes log10(1000) fall short of 3.
    import numpy as np

    return pl.Series(np.log10(x.to_numpy())).set(x.is_null(), None)


_of_double("sqrt", lambda x: pl.when(x >= 0).then(x.sqrt()), "The square root; NULL below zero.", "2.25", "1.5")
_of_double("cbrt", lambda x: x.cbrt(), "The cube root.", "-8", "-2.0")
_of_double("exp", lambda x: x.exp(), "e to the power of x.", "0", "1.0")
_of_double("ln", _ln, "The natural logarithm; NULL unless x is above zero.", "1", "0.0")
_of_double("log2", lambda x: floats.divide(_ln(x), math.log(2)), "The logarithm to base 2.", "8", "3.0")
_of_double(
    "log10", lambda x: over_batches(_log10, [_above(x, 0)], DOUBLE.dtype), "The logarithm to base 10.", "1000", "3.0"
)
_of_double("sin", lambda x: x.sin(), "The sine of an angle in radians.", "0", "0.0")
_of_double("cos", lambda x: x.cos(), "The cosine of an angle in radians.", "0", "1.0")
_of_double("tan", lambda x: x.tan(), "The tangent of an angle in radians.", "0", "0.0")
_of_double("asin", lambda x: _within_one(x).arcsin(), "The arc sine; NULL outside -1 to 1.", "1", "1.5707963267948966")
_of_double("acos", lambda x: _within_one(x).arccos(), "The arc cosine; NULL outside -1 to 1.", "1", "0.0")
_of_double("atan", lambda x: x.arctan(), "The arc tangent.", "1", "0.7853981633974483")
_of_double("degrees", lambda x: floats.divide(x * 180, math.pi), "Radians as degrees.", "pi()", "180.0")
_of_double("radians", lambda x: floats.divide(x, 180) * math.pi, "Degrees as radians.", "180", "3.141592653589793")


@scalar("log", DOUBLE, DOUBLE, returns=DOUBLE)
def log(base: pl.Expr, x: pl.Expr) -> pl.Expr:
    """log([base, ]x) - The logarithm to a base above 1, or the natural one; NULL unless x is above zero.

    > log(2, 1024)
    10.0
    """
    return floats.divide(_ln(x), _above(base, 1).log())


scalar("log", DOUBLE, returns=DOUBLE)(_ln)


@scalar("power", DOUBLE, maybe_constant(DOUBLE), returns=DOUBLE, aliases=["pow"])
def power(base: pl.Expr, exponent: pl.Expr | float) -> pl.Expr:
    """power(x, y) - x to the power of y.

    > power(2, 10)
    1024.0
    """
    if isinstance(exponent, float) and exponent == 2:
        return base * base
    exponent = floats.in_every_row(exponent, base)
    return pl.when((base.abs() == 1) & ~exponent.is_finite()).then(math.nan).otherwise(base.pow(exponent))


@scalar("pi", returns=DOUBLE)
def pi() -> pl.Expr:
    """pi() - The ratio of a circle's circumference to its diameter.

    > pi()
    3.141592653589793
    """
    return pl.lit(math.pi, pl.Float64)


@scalar("e", returns=DOUBLE)
def e() -> pl.Expr:
    """e() - The base of natural logarithms.

    > e()
    2.718281828459045
    """
    return pl.lit(math.e, pl.Float64)


@scalar("abs", DECIMAL, returns=lambda number: number.type)
@scalar("abs", DOUBLE, returns=DOUBLE)
@scalar("abs", BIGINT, returns=BIGINT)
@scalar("abs", INT, returns=INT)
def absolute(number: pl.Expr) -> pl.Expr:
    """abs(x) - x without its sign.

    > abs(-4.5)
    4.5
    """
    return number.abs()


@scalar("sign", DOUBLE, returns=DOUBLE)
def sign(number: pl.Expr) -> pl.Expr:
    """sign(x) - 1, 0 or -1, as x is above, at or below zero. An INT for a DECIMAL, and otherwise a DOUBLE.

    > sign(-40)
    -1.0
    """
    return pl.when(number == 0).then(0.0).otherwise(number.sign().fill_nan(-1.0))


@scalar("sign", DECIMAL, returns=INT)
def sign_decimal(number: pl.Expr) -> pl.Expr:
    return number.to_physical().sign().cast(pl.Int32)


@scalar("factorial", INT, returns=BIGINT)
def factorial(number: pl.Expr) -> pl.Expr:
    """factorial(n) - The product of 1 to n; NULL unless n is 0 to 20.

    > factorial(5)
    120
    """
    return number.replace_strict({n: math.factorial(n) for n in range(21)}, default=None, return_dtype=pl.Int64)


def _check_buckets(wrong: pl.Series) -> pl.Series:
    if wrong.any():
        raise DataError("width_bucket needs a count of buckets above 0, and two ends that differ.")
    return wrong


def _bucket(call: Call, *args: pl.Expr) -> pl.Expr:
    is_float = call.args[0].type in FLOATS
    x, low, high = args[:3] if is_float else [arg.to_physical().cast(pl.Int128) for arg in args[:3]]
    count = args[3]
    if is_float:
        passed, width = count.cast(call.args[0].type.dtype) * (x - low), high - low
        inside = floats.divide(passed.cast(pl.Float64), width.cast(pl.Float64)).cast(call.args[0].type.dtype).floor()
    else:
        inside = count.cast(pl.Int128) * (x - low) // (high - low)
    bucket = (
        pl.when(pl.when(high > low).then(x < low).otherwise(x > low))
        .then(pl.lit(0, pl.Int32))
        .when(pl.when(high > low).then(x >= high).otherwise(x <= high))
        .then(count + 1)
        .otherwise(inside.cast(pl.Int32, strict=False) + 1)
    )
    known = pl.all_horizontal([arg.is_not_null() for arg in args])
    wrong = over_batches(_check_buckets, [known & ((count <= 0) | (low == high))], pl.Boolean())
    return pl.when(known & ~wrong).then(bucket)


_WIDTH_BUCKET = ScalarFunction("width_bucket", lambda call, args: deferred(partial(_bucket, call), args, pl.Int32()))


@generic("width_bucket", 4)
def width_bucket(args: Args, context: FunctionContext) -> Expr:
    """width_bucket(x, low, high, n) - Which of n equal buckets from low to high holds x: 0 before them, n + 1 after.

    > width_bucket(35, 0, 100, 10)
    4
    """
    if not all(is_numeric(arg.type) or arg.type == VOID for arg in args):
        raise SemanticError("Wrong arguments for width_bucket: it takes four numbers.")
    common = meeting_type("width_bucket", args[:3])
    return Call(_WIDTH_BUCKET, (*[cast(arg, common) for arg in args[:3]], cast(args[3], INT)), INT)
