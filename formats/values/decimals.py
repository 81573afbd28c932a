"""Exact decimal arithmetic with Hive's rules: halves round away from zero, and what does not fit is NULL.

The work is done on unscaled 128-bit integers, which wrap where Polars' decimals would raise.
"""

from collections.abc import Callable
from fractions import Fraction
from math import trunc

import polars as pl

from formats.types import MAX_PRECISION, DecimalType
from formats.values import floats
from formats.values.batches import except_where, over_distinct

_LIMIT = 10**MAX_PRECISION
_NEAR_LIMIT = 0.999e38  # a double's estimate below this is surely below the limit


def wide(value: int) -> pl.Expr:
    return pl.lit(value, pl.Int128)


def scaled(unscaled: pl.Expr, scale: int) -> pl.Expr:
    """The inverse of `to_physical()`."""
    return unscaled.reinterpret(dtype=pl.Decimal(MAX_PRECISION, scale))


def fit(unscaled: pl.Expr, target: DecimalType) -> pl.Expr:
    return scaled(pl.when(unscaled.abs() < wide(10**target.precision)).then(unscaled), target.scale)


def drop_digits(unscaled: pl.Expr, count: int, half_even: bool = False) -> pl.Expr:
    """Divide by a power of ten and round."""
    if count == 0:
        return unscaled
    if count > MAX_PRECISION:
        return unscaled * wide(0)
    unit, size = wide(10**count), unscaled.abs()
    half = wide(10**count // 2)
    if half_even:
        half = half - wide(1) + (size // unit) % wide(2)
    return (size + half) // unit * unscaled.sign()


def rescale(number: pl.Expr, source: DecimalType, target: DecimalType) -> pl.Expr:
    spare_digits = (target.precision - target.scale) - (source.precision - source.scale)
    if target.scale < source.scale:
        rounded = drop_digits(number.to_physical(), source.scale - target.scale)
        return scaled(rounded, target.scale) if spare_digits > 0 else fit(rounded, target)
    if spare_digits < 0:
        limit = 10 ** (target.precision - target.scale + source.scale)
        number = pl.when(number.to_physical().abs() < wide(limit)).then(number)
    return number if target.scale == source.scale else number.cast(target.dtype)


def add(left: pl.Expr, right: pl.Expr, a: DecimalType, b: DecimalType, result: DecimalType) -> pl.Expr:
    scale = max(a.scale, b.scale)
    if _holds_sum(a, b, result):
        return left + right
    x, y = left.to_physical(), right.to_physical()
    x_unit, y_unit = 10 ** (scale - a.scale), 10 ** (scale - b.scale)
    total = drop_digits(x * wide(x_unit) + y * wide(y_unit), scale - result.scale)
    huge = (x.abs() >= wide(_LIMIT // 2 // x_unit)) | (y.abs() >= wide(_LIMIT // 2 // y_unit))
    return _finish(total, huge, lambda p, q: p + q, x, y, a, b, result)


def subtract(left: pl.Expr, right: pl.Expr, a: DecimalType, b: DecimalType, result: DecimalType) -> pl.Expr:
    return left - right if _holds_sum(a, b, result) else add(left, -right, a, b, result)


def _holds_sum(a: DecimalType, b: DecimalType, result: DecimalType) -> bool:
    whole_digits = max(a.precision - a.scale, b.precision - b.scale)
    return result.scale == max(a.scale, b.scale) and whole_digits + result.scale < result.precision


def multiply(left: pl.Expr, right: pl.Expr, a: DecimalType, b: DecimalType, result: DecimalType) -> pl.Expr:
    x, y = left.to_physical(), right.to_physical()
    dropped = a.scale + b.scale - result.scale
    if dropped == 0 and a.precision + b.precision <= result.precision:
        return scaled(x * y, result.scale)
    huge = (x.cast(pl.Float64) * y.cast(pl.Float64)).abs() >= _NEAR_LIMIT * 10.0**dropped
    if dropped == 0:
        product = x * y
    elif dropped > MAX_PRECISION:
        huge, product = x.is_not_null(), x
    else:
        nearest = (scaled(pl.when(~huge).then(x), dropped) * scaled(y, dropped)).to_physical()
        product = _away_from_zero(nearest, x * y, wide(10**dropped), x.sign() * y.sign())
    return _finish(product, huge, lambda p, q: p * q, x, y, a, b, result)


def divide(left: pl.Expr, right: pl.Expr, a: DecimalType, b: DecimalType, result: DecimalType) -> pl.Expr:
    """NULL for a zero divisor."""
    x, y = left.to_physical(), _nonzero(right)
    added = result.scale - a.scale + b.scale
    if added >= 0 and a.precision + added <= result.precision:
        return scaled((x * wide(10**added) + x.sign() * (y.abs() // wide(2))).truncdiv(y), result.scale)
    if 0 <= added <= MAX_PRECISION:
        huge = (x.cast(pl.Float64) / y.cast(pl.Float64)).abs() >= _NEAR_LIMIT / 10.0**added
        nearest = (scaled(pl.when(~huge).then(x), added) / scaled(y, added)).to_physical()
        quotient = _away_from_zero(nearest, x * wide(10**added), y, x.sign() * y.sign())
    else:
        huge, quotient = x.is_not_null(), x
    return _finish(quotient, huge, lambda p, q: p / q, x, y, a, b, result)


def remainder(
    left: pl.Expr, right: pl.Expr, a: DecimalType, b: DecimalType, result: DecimalType, floored: bool = False
) -> pl.Expr:
    """Has the dividend's sign or, when `floored`, the divisor's. NULL for a zero divisor."""
    x, y = left.to_physical(), _nonzero(right)
    x_unit, y_unit = 10 ** (result.scale - a.scale), 10 ** (result.scale - b.scale)
    dividend, divisor = x * wide(x_unit), y * wide(y_unit)
    rest = dividend % divisor if floored else dividend - dividend.truncdiv(divisor) * divisor
    huge = (x.abs() >= wide(_LIMIT // x_unit)) | (y.abs() >= wide(_LIMIT // y_unit))
    return _finish(rest, huge, lambda p, q: p % q if floored else p - trunc(p / q) * q, x, y, a, b, result)


def _nonzero(number: pl.Expr) -> pl.Expr:
    return pl.when(number.to_physical() != wide(0)).then(number.to_physical())


def _away_from_zero(nearest: pl.Expr, dividend: pl.Expr, divisor: pl.Expr, sign: pl.Expr) -> pl.Expr:
    """Mend the ties that Polars rounded to even. The remainder is small, so it is exact even if `dividend` wrapped."""
    fell_short = (dividend - nearest * divisor) * wide(2) == divisor * sign
    return nearest + sign * fell_short.cast(pl.Int128)


def _finish(
    usual: pl.Expr,
    huge: pl.Expr,
    operation: Callable[[Fraction, Fraction], Fraction],
    x: pl.Expr,
    y: pl.Expr,
    a: DecimalType,
    b: DecimalType,
    result: DecimalType,
) -> pl.Expr:
    """Leave the rows that 128 bits cannot serve to Python's integers."""

    def exact(p: int, q: int) -> int | None:
        value = operation(Fraction(p, 10**a.scale), Fraction(q, 10**b.scale)) * 10**result.scale
        size = trunc(abs(value) + Fraction(1, 2))
        return None if size >= _LIMIT else -size if value < 0 else size

    unscaled = except_where(huge, lambda p, q: over_distinct(exact, [p, q], pl.Int128()), [x, y], usual, pl.Int128())
    return scaled(unscaled, result.scale) if result.precision == MAX_PRECISION else fit(unscaled, result)


def parse_decimal(text: pl.Expr, target: DecimalType) -> pl.Expr:
    def parse(digits: pl.Expr) -> pl.Expr:
        return digits.cast(pl.Decimal(target.precision, target.scale), strict=False).cast(target.dtype)

    def parse_rounding(digits: pl.Expr) -> pl.Expr:
        # Polars rounds a tie to even. One more digit, past all that count, makes it round away from zero.
        padded = digits.str.replace(
            r"^([+-]?)(?:([0-9]+)\.?|\.([0-9]))([0-9]*)[eE]", "${1}0${2}.${3}${4}" + "0" * 80 + "1e"
        )
        return parse(pl.when(digits.str.contains("[eE]")).then(padded).otherwise(digits + "1"))

    may_round = text.str.contains(rf"\.[0-9]{{{target.scale + 1}}}|[0-9.][eE]")
    return except_where(may_round, parse_rounding, [text], parse(text), target.dtype)


def from_float(number: pl.Expr, dtype: pl.DataType, target: DecimalType) -> pl.Expr:
    """Hive goes by the digits that the number prints as."""

    def through_text(exact: pl.Expr) -> pl.Expr:
        return parse_decimal(exact.cast(pl.String), target)

    if dtype == pl.Float32 or target.scale > floats.MOST_PLACES:
        return through_text(number)
    units = floats.rounded_units(number.abs(), target.scale) * number.sign()
    usual = fit(units.cast(pl.Int64, strict=False).cast(pl.Int128), target)
    return except_where(
        number.abs() >= floats.MOST_UNITS / 10**target.scale, through_text, [number], usual, target.dtype
    )


def trimmed_text(number: pl.Expr, scale: int) -> pl.Expr:
    """The digits without trailing zeros, as a cast to STRING gives them."""
    text = number.cast(pl.String)
    return text.str.strip_chars_end("0").str.strip_suffix(".") if scale else text
