"""A number's digits at a fixed count of decimal places, for printf and format_number."""

from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Context, Decimal

import polars as pl

from formats.types import FLOATS, DecimalType, HiveType
from formats.values.batches import except_where, over_batches, over_distinct
from formats.values.decimals import drop_digits

_EXACT_BELOW = 1e13  # a scaled double this small is within a hundredth of its true value


def rounded(size: float | Decimal, places: int, half_even: bool) -> Decimal:
    # Java starts from the shortest digits that identify a double. DecimalFormat breaks a tie by its true value.
    digits = Decimal(str(size))
    if half_even and digits.as_tuple().exponent == -places - 1:
        digits = Decimal(size)
    context = Context(max(digits.adjusted() + places, 0) + 2, ROUND_HALF_EVEN if half_even else ROUND_HALF_UP)
    return digits.quantize(Decimal(f"1e{-places}"), context=context)


def _units_of_double(size: float, places: int, half_even: bool) -> str:
    return f"{rounded(size, places, half_even):f}".replace(".", "").lstrip("0")


def fixed_digits(number: pl.Expr, source: HiveType, places: int, half_even: bool) -> pl.Expr:
    """The digits of a finite number's size with no point, at least one of them ahead of the `places` decimals."""
    if source in FLOATS:
        size = number.cast(pl.Float64).abs()
        scaled = size * 10.0 ** min(places, 22)
        unsure = (scaled >= _EXACT_BELOW) | ((scaled - scaled.floor() - 0.5).abs() < 0.01) | (places > 22)
        units = except_where(
            unsure & size.is_finite(),
            lambda rows: over_distinct(lambda size: _units_of_double(size, places, half_even), [rows], pl.String()),
            [size],
            scaled.round().cast(pl.Int64, strict=False).cast(pl.String),
            pl.String(),
        )
    else:
        scale = source.scale if isinstance(source, DecimalType) else 0
        whole = drop_digits(number.to_physical().cast(pl.Int128).abs(), max(scale - places, 0), half_even)
        units = whole.cast(pl.String) + "0" * max(places - scale, 0)
    return units.str.pad_start(places + 1, "0")


def is_negative(number: pl.Expr, source: HiveType) -> pl.Expr:
    """True of -0.0 too."""
    return (number < 0) | (1 / number < 0) if source in FLOATS else number.to_physical() < 0


def grouped(digits: pl.Expr, size: int) -> pl.Expr:
    """Put a comma between groups of digits."""

    def group(batch: pl.Series) -> pl.Series:
        longest = int(batch.str.len_bytes().fill_null(0).max())  # type: ignore[arg-type]
        width = -(-max(longest, 1) // size) * size
        padded = batch.str.pad_start(width)
        groups = [padded.str.slice(start, size) for start in range(0, width, size)]
        return pl.select(pl.concat_str(map(pl.lit, groups), separator=",").str.strip_chars_start(" ,")).to_series()

    return over_batches(group, [digits], pl.String())
