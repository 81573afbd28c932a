"""Mathematics. Outside a function's domain Pig gives NaN or an infinity, where Hive gives NULL."""

from collections.abc import Callable

import polars as pl

from planner.errors import SemanticError, UnsupportedError
from planner.pig.functions.registry import builtin, constant_of
from planner.pig.values.casts import cast
from planner.pig.values.types import DOUBLE, FLOAT, INT, LONG, NUMBERS, UNTYPED, check_computable
from planner.pig.values.value import Value, hive, polars

_ROUNDINGS = {4: "round", 6: "bround"}  # by Java's numbers for HALF_UP and HALF_EVEN


def _as_in_hive(name: str) -> None:
    builtin(name, DOUBLE)(lambda x: hive(name.lower(), DOUBLE, x))


def _in_polars(name: str, body: Callable[[pl.Expr], pl.Expr]) -> None:
    builtin(name, DOUBLE)(lambda x: polars(name, DOUBLE, body, x))


for _name in ("ATAN", "CBRT", "COS", "EXP", "SIN", "TAN"):
    _as_in_hive(_name)
for _name, _method in {"ACOS": "arccos", "ASIN": "arcsin"}.items():
    _in_polars(_name, getattr(pl.Expr, _method))
for _name in ("CEIL", "COSH", "FLOOR", "LOG", "SINH", "SQRT", "TANH"):
    _in_polars(_name, getattr(pl.Expr, _name.lower()))


@builtin("LOG10", DOUBLE)
def log10(x: Value) -> Value:
    return hive("coalesce", DOUBLE, hive("log10", DOUBLE, x), polars("LOG", DOUBLE, pl.Expr.log, x))


def _number(name: str, x: Value) -> Value:
    check_computable(x.type)
    if x.type not in (*NUMBERS, *UNTYPED):
        raise SemanticError(f"{name} takes a number, not {x.type}. Cast it.")
    return cast(x, DOUBLE) if x.type in UNTYPED else x


@builtin("ABS")
def absolute(x: Value) -> Value:
    x = _number("ABS", x)
    return polars("ABS", x.type, pl.Expr.abs, x)


@builtin("ROUND")
def round_to_whole(x: Value) -> Value:
    """A half goes up, so -2.5 becomes -2."""
    x = _number("ROUND", x)
    nearest = polars("ROUND", DOUBLE, lambda v: v.floor() + (v - v.floor() >= 0.5).cast(pl.Float64), cast(x, DOUBLE))
    return cast(nearest, INT if x.type in (FLOAT, INT) else LONG)


@builtin("ROUND_TO", None, INT, INT)
def round_to(x: Value, digits: Value, mode: Value | None = None) -> Value:
    x = _number("ROUND_TO", x)
    if (rounding := _ROUNDINGS.get(6 if mode is None else constant_of(mode, "The mode of ROUND_TO"))) is None:
        raise UnsupportedError("ROUND_TO supports the modes 4 (half up) and 6 (half even) only.")
    kind = DOUBLE if x.type in (DOUBLE, LONG) else FLOAT
    return cast(hive(rounding, DOUBLE, cast(x, DOUBLE), digits), kind)


@builtin("RANDOM")
def random() -> Value:
    return hive("rand", DOUBLE)
