"""Checks that several aggregates make of their arguments."""

from typing import Any

import polars as pl

from formats.types import TIMESTAMP, is_numeric, is_text
from planner.errors import SemanticError
from planner.functions.lowering import lower
from planner.plan.expressions import AggregateCall, Expr, walk


def check_number(name: str, arg: Expr, text_too: bool = False) -> None:
    if not (is_numeric(arg.type) or arg.type == TIMESTAMP or (text_too and is_text(arg.type))):
        wanted = "numbers or strings" if text_too else "numbers"
        raise SemanticError(f"Wrong arguments for {name}: it takes {wanted}, not {arg.type}.")


def is_constant(arg: Expr) -> bool:
    return not arg.columns and arg.deterministic and not any(isinstance(node, AggregateCall) for node in walk(arg))


def constant_value(name: str, what: str, arg: Expr) -> Any:
    """Return the Python value of a constant argument; an array's is a list."""
    if not is_constant(arg):
        raise SemanticError(f"{name} needs a constant for {what}.")
    return pl.select(lower(arg)).to_series().to_list()[0]


def constant_at_least(name: str, what: str, arg: Expr, least: int) -> int:
    value = constant_value(name, what, arg)
    if not arg.type.dtype.is_integer() or value is None or value < least:
        raise SemanticError(f"{name} needs an integer of at least {least} for {what}.")
    return int(value)
