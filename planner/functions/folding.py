"""Computes calls of constants while planning, with the same code that would compute them for rows."""

import re
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

import polars as pl

from formats.types import (
    DATE,
    DOUBLE,
    INTEGERS,
    STRING,
    TIMESTAMP,
    CharType,
    DecimalType,
    HiveType,
    VarcharType,
    is_complex,
    is_numeric,
    is_text,
)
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
    """Do a simple cast in Python, since IN and VALUES bring thousands. Return None where Hive's rules are needed."""
    value, source = literal.value, literal.type
    if is_text(source):
        return _plain_cast_of_text(value, target)
    if source in INTEGERS and target == STRING:
        return str(value)
    if source in INTEGERS or isinstance(source, DecimalType):
        return _plain_cast_of_number(Decimal(value), target)
    return None


def _plain_cast_of_number(number: Decimal, target: HiveType) -> Any:
    if target in INTEGERS:
        return int(number) if abs(int(number)) < 2 ** (8 * 2 ** INTEGERS.index(target) - 1) else None
    if isinstance(target, DecimalType):
        padded = Decimal(f"{number:.{target.scale}f}")
        return padded if padded == number and padded.copy_abs() < 10 ** (target.precision - target.scale) else None
    return float(number) if target == DOUBLE else None


def _plain_cast_of_text(text: str, target: HiveType) -> Any:
    if isinstance(target, CharType | VarcharType):
        return text if len(text) <= target.length and not text.endswith(" ") else None
    if target in (DATE, TIMESTAMP) and re.fullmatch(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{1,6})?)?", text):
        with suppress(ValueError):
            since = datetime.fromisoformat(text) - datetime(1970, 1, 1)
            return since.days if target == DATE else Decimal(since // since.resolution).scaleb(-6)
    if is_numeric(target) and re.fullmatch(r"(-?[1-9][0-9]*|0)(\.[0-9]+)?", text):
        return _plain_cast_of_number(Decimal(text), target)
    return text if target == STRING else None
