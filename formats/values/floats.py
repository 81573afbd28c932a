"""FLOAT and DOUBLE as Java prints, parses and divides them."""

import polars as pl

from formats.values.batches import except_where, over_distinct

BLANKS = "".join(map(chr, range(33)))  # what Java's trim removes
MOST_PLACES = 22  # the largest power of ten that a double holds exactly
MOST_UNITS = 1e14  # with more digits, a tie may have no double of its own
_DECIMAL = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?[dDfF]?$"
_HEXADECIMAL = r"^[+-]?0[xX]([[:xdigit:]]+\.?[[:xdigit:]]*|\.[[:xdigit:]]+)[pP][+-]?[0-9]{1,3}[dDfF]?$"


def in_every_row(constant: pl.Expr | float, beside: pl.Expr) -> pl.Expr:
    """Hide from Polars that a double is constant, so that it takes no inexact shortcut. NULL rows get another value."""
    return beside.is_null().cast(pl.Float64) + constant


def divide(dividend: pl.Expr, divisor: pl.Expr | float) -> pl.Expr:
    """Divide doubles exactly. Polars multiplies by the reciprocal of a constant, which is often one bit off."""
    return dividend / in_every_row(divisor, dividend)


def unscale(units: pl.Expr, places: int) -> pl.Expr:
    return divide(units, 10.0**places) if places > 0 else units * 10.0**-places


def rounded_units(size: pl.Expr, places: int, half_even: bool = False) -> pl.Expr:
    """Round a double that is not negative to a whole count of the last place's units, by the digits that it prints as.

    So 1.005 goes up, although the double lies just below it. Holds for fewer than `MOST_UNITS`.
    """
    units = (size * 10.0**places).floor()
    tie = unscale(units + 0.5, places)
    up = (size > tie) | ((size == tie) & (units % 2 == 1)) if half_even else size >= tie
    return units + up.cast(pl.Float64)


def float_text(number: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    size = number.abs()
    scientific = (size >= 1e7) | ((size < pl.lit(1e-3, dtype)) & (size != 0))
    return except_where(
        scientific, lambda rare: _scientific(rare, dtype), [number], number.cast(pl.String), pl.String()
    )


def _scientific(number: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    size = number.abs()
    bits, least, least_text = (24, 2.0**-149, "1.4e-45") if dtype == pl.Float32 else (53, 2.0**-1074, "4.9e-324")
    digits = (
        pl.when(size.is_between(2.0**bits, 2.0**63, closed="left"))
        .then(_whole_digits(size.cast(pl.Int64, strict=False), bits))
        .when(size == least)
        .then(pl.lit(least_text))
        .otherwise(size.cast(pl.String))
    )
    parts = digits.str.split_exact("e", 1)
    mantissa, exponent = parts.struct[0], parts.struct[1].cast(pl.Int32, strict=False).fill_null(0)
    fraction = mantissa.str.split_exact(".", 1).struct[1].str.len_bytes().cast(pl.Int32).fill_null(0)
    significant = mantissa.str.replace(".", "", literal=True).str.strip_chars_start("0")
    finite = pl.concat_str(
        significant.str.head(1),
        pl.lit("."),
        significant.str.slice(1).str.strip_chars_end("0").str.pad_end(1, "0"),
        pl.lit("E"),
        exponent + significant.str.len_bytes().cast(pl.Int32) - fraction - 1,
    )
    text = pl.when(number.is_nan()).then(pl.lit("NaN")).when(number.is_infinite()).then(pl.lit("Infinity"))
    return pl.when(number < 0).then(pl.lit("-")).otherwise(pl.lit("")) + text.otherwise(finite)


def _whole_digits(whole: pl.Expr, bits: int) -> pl.Expr:
    """Java 8 prints a whole number that fits a long from its exact digits, not from the shortest that identify it."""
    spare_bits = (62 - bits - whole.bitwise_leading_zeros().cast(pl.Int32)).clip(0)
    unit = pl.lit(10, pl.Int64).pow((spare_bits * 30103 // 100000).cast(pl.UInt32))
    return ((whole + unit // 2) // unit * unit).cast(pl.String)


def parse_float(text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    plain = text.cast(dtype, strict=False)
    unusual = text.is_not_null() & ~plain.is_finite().fill_null(False)
    return except_where(unusual, lambda rare: _parse_unusual(rare, dtype), [text], plain, dtype)


def _parse_unusual(text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    trimmed = text.str.strip_chars(BLANKS)
    bare = trimmed.str.strip_chars_end("dDfF")
    # Hive takes any four bytes that start with N for a spelling of NULL.
    special = trimmed.str.contains("^[+-]?(NaN|Infinity)$") & (text != "NaN ")
    return except_where(
        trimmed.str.contains(_HEXADECIMAL),
        lambda rare: over_distinct(_from_hexadecimal, [rare], pl.Float64()).cast(dtype),
        [bare],
        pl.when(trimmed.str.contains(_DECIMAL) | special).then(bare).cast(dtype, strict=False),
        dtype,
    )


def _from_hexadecimal(text: str) -> float:
    try:
        return float.fromhex(text)
    except OverflowError:
        return float("-inf" if text.startswith("-") else "inf")
