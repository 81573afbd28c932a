"""trunc of a number. The dates family holds the name, and calls this for numbers."""

import math
from decimal import Decimal
from fractions import Fraction

import polars as pl

from formats.types import DOUBLE, FLOAT, FLOATS, INTEGERS, DecimalType
from formats.values import decimals, floats
from formats.values.batches import over_distinct
from formats.values.convert import convert
from planner.functions.coercion import as_decimal
from planner.functions.rounding import PLACES
from planner.functions.signatures import DECIMAL, maybe_constant, optional, scalar
from planner.functions.text.parameters import options_vary
from planner.plan.expressions import Call

_DECIMAL_RESULT = DecimalType(38, 18)
_MOST_SPLIT_PLACES = 11  # ten to this power has 26 significant bits, half of a double's


def _exactly(number: float | Decimal, places: int) -> Fraction:
    unit = Fraction(10) ** max(min(places, 400), -400)
    return math.trunc(Fraction(number) * unit) / unit


def _truncate_float(call: Call, number: pl.Expr, places: int | pl.Expr) -> pl.Expr:
    """Hive cuts the exact binary value, so 0.29D, which lies just below 0.29, gives 0.28."""
    number = number.cast(pl.Float64)
    if isinstance(places, pl.Expr) or not 0 <= places <= _MOST_SPLIT_PLACES:
        operands = [number, places if isinstance(places, pl.Expr) else pl.lit(places)]
        cut = over_distinct(lambda x, n: float(_exactly(x, n)) if math.isfinite(x) else x, operands, pl.Float64())
        return cut.cast(call.type.dtype)
    size, unit = number.abs(), 10.0**places
    product = size * unit
    # Dekker's split gives the product's rounding error exactly.
    spread = size * (2.0**27 + 1)
    high = spread - (spread - size)
    rounded_up_to_whole = (product == product.floor()) & ((high * unit - product) + (size - high) * unit < 0)
    cut = floats.divide(product.floor() - rounded_up_to_whole.cast(pl.Float64), unit)
    return (
        pl.when(product >= 2.0**53)
        .then(number)
        .when((number < 0) & (cut > 0))
        .then(-cut)
        .otherwise(cut)
        .cast(call.type.dtype)
    )


def _truncate_exact(call: Call, number: pl.Expr, places: int | pl.Expr) -> pl.Expr:
    source = as_decimal(call.args[0].type)
    unscaled = number.to_physical().cast(pl.Int128)
    if isinstance(places, pl.Expr):
        cut = over_distinct(lambda x, n: int(_exactly(x, n - source.scale)), [unscaled, places], pl.Int128())
    else:
        unit = decimals.wide(10 ** min(max(source.scale - places, 0), 38))
        cut = unscaled.truncdiv(unit) * unit
    return convert(decimals.scaled(cut, source.scale), source, call.type)


def _truncate(call: Call, number: pl.Expr, places: int | pl.Expr | None = None) -> pl.Expr:
    """Hive takes NULL places for 0."""
    places = places.cast(pl.Int64).fill_null(0) if isinstance(places, pl.Expr) else places or 0
    return (_truncate_float if call.type in FLOATS else _truncate_exact)(call, number, places)


for _type in (DOUBLE, FLOAT, *INTEGERS, DECIMAL):
    scalar(
        "trunc_number",
        _type,
        optional(maybe_constant(PLACES)),
        returns=_DECIMAL_RESULT if _type is DECIMAL else lambda number, *_: number.type,
        doc="",
        strict=False,
        with_call=True,
        in_python=options_vary,
    )(_truncate)
