"""Operations on the bits of integers, in two's complement."""

import operator
from collections.abc import Callable

import polars as pl

from formats.types import BIGINT, INT, INTEGERS
from planner.functions.signatures import scalar
from planner.plan.expressions import Call

for _type in INTEGERS:
    for _name, _operation, _doc in (
        ("&", operator.and_, "a & b - The bits that are set in both.\n> 12 & 10\n8"),
        ("|", operator.or_, "a | b - The bits that are set in either.\n> 12 | 10\n14"),
        ("^", operator.xor, "a ^ b - The bits that are set in just one.\n> 12 ^ 10\n6"),
    ):
        scalar(_name, _type, _type, returns=_type, doc=_doc)(lambda a, b, operation=_operation: operation(a, b))
    scalar("~", _type, returns=_type, doc="~a - The integer with every bit flipped.\n> ~12\n-13")(lambda a: ~a)


def _shift(name: str, apply: Callable[[pl.Expr, pl.Expr], pl.Expr], doc: str) -> None:
    """Java counts places modulo the width. `apply` gets unsigned bits and the power of two to shift by."""

    def body(call: Call, number: pl.Expr, places: pl.Expr) -> pl.Expr:
        unsigned, width = (pl.UInt32(), 32) if call.type == INT else (pl.UInt64(), 64)
        factor = pl.lit(2, unsigned).pow((places % width).cast(pl.UInt32))
        return apply(number, factor).reinterpret(signed=True)

    for signed in (INT, BIGINT):
        scalar(name, signed, INT, returns=signed, doc=doc, with_call=True)(body)


def _unsigned(number: pl.Expr) -> pl.Expr:
    return number.reinterpret(signed=False)


_shift(
    "shiftleft",
    lambda number, factor: _unsigned(number) * factor,
    "shiftleft(a, n) - The bits of a, moved n places left.\n> shiftleft(3, 4)\n48",
)
_shift(
    "shiftright",
    lambda number, factor: (
        pl.when(number < 0).then(~(_unsigned(~number) // factor)).otherwise(_unsigned(number) // factor)
    ),
    "shiftright(a, n) - The bits of a, moved n places right. The sign is kept.\n> shiftright(-17, 2)\n-5",
)
_shift(
    "shiftrightunsigned",
    lambda number, factor: _unsigned(number) // factor,
    "shiftrightunsigned(a, n) - The bits of a, moved n places right behind zeros.\n> shiftrightunsigned(-1, 28)\n15",
)
