"""round, bround, floor and ceil."""

import math
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Context, Decimal
from functools import partial

import polars as pl

from formats.types import BIGINT, DOUBLE, FLOAT, INTEGERS, MAX_PRECISION, DecimalType, HiveType
from formats.values import decimals, floats
from formats.values.batches import except_where, over_distinct
from formats.values.convert import convert
from planner.functions.coercion import as_decimal
from planner.functions.signatures import DECIMAL, constant, matching, maybe_constant, optional, scalar
from planner.functions.text.parameters import options_vary
from planner.plan.expressions import Call, Expr, Literal

PLACES = matching("integer", INTEGERS.__contains__)


def _rounded_type(number: Expr, places: Expr | None = None) -> HiveType:
    source = as_decimal(number.type)
    kept = (places.value or 0) if isinstance(places, Literal) else 0
    scale = min(max(kept, 0), MAX_PRECISION)
    return DecimalType(
        max(min(source.precision - source.scale + (kept < source.scale) + scale, MAX_PRECISION), 1), scale
    )


def _round_decimal(half_even: bool, call: Call, number: pl.Expr, places: int = 0) -> pl.Expr:
    source, target = as_decimal(call.args[0].type), as_decimal(call.type)
    if places >= source.scale:
        return decimals.rescale(number, source, target)
    rounded = decimals.drop_digits(number.to_physical(), source.scale - places, half_even)
    if places < 0:
        return decimals.fit(rounded * decimals.wide(10 ** min(-places, MAX_PRECISION)), target)
    return decimals.scaled(rounded, places)


def _round_integer(half_even: bool, call: Call, number: pl.Expr, places: int | pl.Expr = 0) -> pl.Expr:
    if isinstance(places, pl.Expr):
        wide = over_distinct(lambda n, p: int(_exactly(half_even, n, p)), [number, places], pl.Int128())
    elif places >= 0:
        return number
    else:
        dropped = min(-places, 20)
        wide = decimals.drop_digits(number.cast(pl.Int128), dropped, half_even) * decimals.wide(10**dropped)
    return wide.cast(call.type.dtype, wrap_numerical=True)


def _round_float(half_even: bool, call: Call, number: pl.Expr, places: int | pl.Expr = 0) -> pl.Expr:
    def in_python(*operands: pl.Expr) -> pl.Expr:
        return over_distinct(partial(_round_double, half_even), operands, pl.Float64())

    number = number.cast(pl.Float64)
    if isinstance(places, pl.Expr) or abs(places) > floats.MOST_PLACES:
        return in_python(number, pl.lit(places) if isinstance(places, int) else places).cast(call.type.dtype)
    if places == 0:
        whole = number.round(0, "half_to_even" if half_even else "half_away_from_zero")
        return pl.when(whole == 0).then(0.0).otherwise(whole).cast(call.type.dtype)  # never -0.0

    units = number.abs() * 10.0**places
    rounded = floats.unscale(floats.rounded_units(number.abs(), places, half_even), places)
    # A double has at most 17 digits, so beyond them there is nothing to round.
    usual = pl.when(units >= 1e17).then(number).when((number < 0) & (rounded > 0)).then(-rounded).otherwise(rounded)
    long = units.is_between(floats.MOST_UNITS, 1e17)
    return except_where(long, in_python, [number, pl.lit(places)], usual, pl.Float64()).cast(call.type.dtype)


def _exactly(half_even: bool, number: float, places: int) -> Decimal:
    unit = Decimal(1).scaleb(-max(min(places, 400), -400))
    return Decimal(repr(number)).quantize(unit, ROUND_HALF_EVEN if half_even else ROUND_HALF_UP, Context(prec=800))


def _round_double(half_even: bool, number: float, places: int) -> float:
    return float(_exactly(half_even, number, places)) + 0.0 if math.isfinite(number) else number


def _declare_round(name: str, half_even: bool, doc: str) -> None:
    for hive_type in (DOUBLE, FLOAT, *INTEGERS):
        body = _round_integer if hive_type in INTEGERS else _round_float
        scalar(
            name,
            hive_type,
            optional(maybe_constant(PLACES)),
            returns=hive_type,
            doc=doc,
            with_call=True,
            in_python=options_vary,
        )(lambda *operands, body=body: body(half_even, *operands))
    scalar(name, DECIMAL, optional(constant(PLACES)), returns=_rounded_type, with_call=True)(
        partial(_round_decimal, half_even)
    )


_declare_round(
    "round",
    False,
    """round(x[, places]) - x to so many decimal places, or none. A half goes away from zero.

    Negative places round to tens, hundreds and so on.
    > round(2.345D, 2)
    2.35
    > round(1250, -2)
    1300
    """,
)
_declare_round(
    "bround",
    True,
    """bround(x[, places]) - Like round, but a half goes to the even neighbour.

    > bround(2.345, 2)
    2.34
    """,
)


def _whole_type(number: Expr) -> HiveType:
    source = as_decimal(number.type)
    return DecimalType(min(source.precision - source.scale + 1, MAX_PRECISION), 0)


def _unit(call: Call) -> pl.Expr:
    return decimals.wide(10 ** as_decimal(call.args[0].type).scale)


@scalar("floor", DOUBLE, returns=BIGINT)
def floor(number: pl.Expr) -> pl.Expr:
    """floor(x) - The largest whole number that is not above x.

    > floor(-2.5D)
    -3
    """
    return convert(number.floor(), DOUBLE, BIGINT)


@scalar("floor", DECIMAL, returns=_whole_type, with_call=True)
def floor_decimal(call: Call, number: pl.Expr) -> pl.Expr:
    return decimals.scaled(number.to_physical() // _unit(call), 0)


@scalar("ceil", DOUBLE, returns=BIGINT, aliases=["ceiling"])
def ceil(number: pl.Expr) -> pl.Expr:
    """ceil(x) - The smallest whole number that is not below x.

    > ceil(2.1)
    3
    """
    return convert(number.ceil(), DOUBLE, BIGINT)


@scalar("ceil", DECIMAL, returns=_whole_type, with_call=True)
def ceil_decimal(call: Call, number: pl.Expr) -> pl.Expr:
    return -floor_decimal(call, -number)
