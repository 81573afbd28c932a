"""Integers written in other bases."""

import polars as pl

from formats.types import BIGINT, INT, STRING
from formats.values.batches import over_batches
from planner.functions.signatures import maybe_constant, scalar
from planner.functions.text.parameters import for_each_option

_DIGITS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_ALL_BITS = 2**64 - 1


def _written(unsigned: pl.Series, base: int) -> pl.Series:
    """Look the digits up a few at a time."""
    import numpy as np

    width = next(width for width in range(12, 0, -1) if base**width <= 4096)
    groups = [""]
    for _ in range(width):
        groups = [group + digit for group in groups for digit in _DIGITS[:base]]
    table, rest = pl.Series(groups), unsigned.fill_null(0).to_numpy()
    parts: list[pl.Series] = []
    while not parts or rest.any():
        rest, group = np.divmod(rest, np.uint64(len(groups)))
        parts.append(table.gather(group))
    digits = pl.concat_str(parts[::-1]).str.strip_chars_start("0").str.pad_end(1, "0")
    return pl.select(pl.when(unsigned.is_not_null()).then(digits)).to_series()


def _in_base(unsigned: pl.Expr, base: int) -> pl.Expr:
    return over_batches(lambda batch: _written(batch, base), [unsigned], pl.String())


@scalar("bin", BIGINT, returns=STRING)
def bin_(number: pl.Expr) -> pl.Expr:
    """bin(n) - The integer in base 2. A negative one shows all 64 bits.

    > bin(13)
    1101
    """
    return _in_base(number.reinterpret(signed=False), 2)


@scalar("conv", STRING, maybe_constant(INT), maybe_constant(INT), returns=STRING)
def conv(text: pl.Expr, source: pl.Expr | int, target: pl.Expr | int) -> pl.Expr:
    """conv(digits, from, to) - A number of 64 bits, taken from one base to another. Bases run from 2 to 36.

    Reading stops at the first character that is no digit. The result is unsigned unless `to` is negative.
    > conv('ff', 16, 10)
    255
    > conv(-10, 10, -16)
    -A
    """
    if isinstance(source, pl.Expr) or isinstance(target, pl.Expr):
        return for_each_option(conv, [text], [source, target], pl.String())
    if not (2 <= source <= 36 and 2 <= abs(target) <= 36):
        return pl.when(text.is_null()).then(text)
    allowed = _DIGITS[:source] + _DIGITS[10:source].lower()
    negative = text.str.starts_with("-")
    bare = text.str.strip_prefix("-")
    digits = "0" + bare.str.strip_suffix(bare.str.strip_chars_start(allowed))
    size = digits.str.to_integer(base=source, dtype=pl.UInt64, strict=False).fill_null(pl.lit(_ALL_BITS, pl.UInt64))
    bits = pl.when(text.is_not_null()).then(size).reinterpret(signed=True)
    if target > 0:
        signed = pl.when(~negative).then(bits).when(bits < 0).then(-1).otherwise(-bits)
        return _in_base(signed.reinterpret(signed=False), target)
    sign = pl.when(negative | (bits < 0)).then(pl.lit("-")).otherwise(pl.lit(""))
    return sign + _in_base(bits.abs().reinterpret(signed=False), -target)
