"""Computes calls of constants while planning, with the same code that would compute them for rows."""

from decimal import Decimal
from functools import lru_cache
from typing import Any

import polars as pl

from formats.types import DATE, DOUBLE, INTEGERS, STRING, DecimalType, HiveType, is_complex, is_text
from planner.functions.lowering import CAST, lower, lower_all
from planner.plan.expressions import Call, Expr, Literal, walk


def fold(call: Call) -> Expr:
    """Return a Literal if the call has one value that a Literal can hold, and otherwise the call."""
    if not call.deterministic:
        return call
    literals = [arg for arg in call.args if isinstance(arg, Literal)]
    if call.function.strict and any(literal.value is None for literal in literals):
        return Literal(None, call.type)
    if call.columns or is_complex(call.type):
        return call
    if len(literals) < len(call.args):
        # Nested constants, such as array(1, 2), remain calls.
        return _evaluate(call) if all(map(_is_nested_constant, call.args)) else call
    if call.function is CAST and (value := _plain_cast(literals[0], call.type)) is not None:
        return Literal(value, call.type)
    return _evaluate(call)


def _is_nested_constant(expr: Expr) -> bool:
    if isinstance(expr, Literal):
        return True
    return is_complex(expr.type) and all(isinstance(node, Call | Literal) for node in walk(expr))


@lru_cache(maxsize=4096)
def _evaluate(call: Call) -> Literal:
    if all(isinstance(arg, Literal) for arg in call.args):
        result = pl.select(lower(call)).to_series()
    else:
        frame, (lowered,) = lower_all(pl.LazyFrame({"row": [0]}), [call])
        result = frame.select(lowered).collect().to_series()
    return Literal((result.to_physical() if call.type == DATE else result).item(), call.type)


def _plain_cast(literal: Literal, target: HiveType) -> Any:
    """The casts that change no value and come by the thousand, as in IN and VALUES. None for any other."""
    value, source = literal.value, literal.type
    if source in INTEGERS and target in INTEGERS:
        return value if abs(value) < 1 << (8 << INTEGERS.index(target)) - 1 else None
    if source in INTEGERS or isinstance(source, DecimalType):
        if target == DOUBLE:
            return float(value)
        if isinstance(target, DecimalType) and not (isinstance(source, DecimalType) and source.scale > target.scale):
            exact = Decimal(f"{Decimal(value):.{target.scale}f}")
            return exact if exact.copy_abs() < 10 ** (target.precision - target.scale) else None
    return value if is_text(source) and target == STRING else None
