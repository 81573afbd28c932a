"""Typed expressions to Polars expressions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import count

import polars as pl

from formats.types import FLOATS, VOID, DecimalType, is_numeric, is_text
from formats.values.convert import convert
from planner.functions.guards import guarded
from planner.plan.expressions import Call, Column, Expr, Literal, ScalarFunction, needs_guard, value_key

CAST = ScalarFunction("cast", lambda call, args: convert(args[0], call.args[0].type, call.type))

# The Polars expressions of these use each argument once. Others may repeat one, which doubles the work at each level.
_OPERATORS = {"and", "or", "not", "=", "<>", "<", "<=", ">", ">=", "<=>", "&", "|", "^", "~", ".", "negative"}
_LINEAR = _OPERATORS | {"isnull", "isnotnull", "when", "coalesce", "concat"}
_MOST_DEPTH = 64
_MOST_CONSTANT_REPEATS = 2
_temporary_ids = count()


@lru_cache(maxsize=1024)
def lower_literal(literal: Literal) -> pl.Expr:
    if isinstance(literal.value, Decimal):  # handed a Decimal, Polars imports NumPy, which doubles a small query's time
        return pl.lit(f"{literal.value:f}", literal.type.dtype)
    return pl.lit(literal.value, literal.type.dtype)


def lower(expr: Expr, known: Mapping[Expr, pl.Expr] | None = None) -> pl.Expr:
    """Give one Polars expression. `known` holds the subexpressions that the caller has computed."""
    return _Lowering(known or {}, binds=False).lower(expr)


def lower_all(
    frame: pl.LazyFrame, exprs: Sequence[Expr], known: Mapping[Expr, pl.Expr] | None = None
) -> tuple[pl.LazyFrame, list[pl.Expr]]:
    """Lower expressions that may be deep or costly. The frame gains temporary columns, for the caller to leave out."""
    lowering = _Lowering(known or {}, binds=True)
    lowered = [lowering.lower(expr) for expr in exprs]
    if lowering.needs_guards:
        lowering = _Lowering(known or {}, binds=True)
        kept = [guarded(expr) for expr in exprs]  # alive to the end, since some are known by their id
        lowered = [lowering.lower(expr) for expr in kept]
    lowering.bind_siblings()
    for stage in lowering.stages:
        frame = frame.with_columns(stage)
    return frame, lowered


@dataclass(slots=True)
class _Lowered:
    expr: pl.Expr
    stage: int = 0  # how many rounds of temporary columns must come first
    depth: int = 0
    repeats: int = 0  # levels of functions that may repeat their arguments


@dataclass(slots=True)
class _Siblings:
    """Calls of one function on one value, such as several paths into a document, whose results share a column."""

    name: str
    value: _Lowered
    constants: list[tuple[object, ...]]


class _Lowering:
    def __init__(self, known: Mapping[Expr, pl.Expr], binds: bool) -> None:
        self.stages: list[list[pl.Expr]] = []
        self.needs_guards = False
        self._binds = binds
        self._done: dict[object, _Lowered] = {value_key(expr): _Lowered(lowered) for expr, lowered in known.items()}
        self._known = known
        self._siblings: dict[tuple[ScalarFunction, object], _Siblings] = {}

    def lower(self, root: Expr) -> pl.Expr:
        pending = [root]
        while pending:
            expr = pending[-1]
            if value_key(expr) in self._done:
                pending.pop()
            elif isinstance(expr, Column):
                self._done[expr] = _Lowered(pl.col(expr.key))
            elif isinstance(expr, Literal):
                self._done[expr] = _Lowered(lower_literal(expr))
            elif expr in self._known:
                self._done[value_key(expr)] = _Lowered(self._known[expr])
            elif missing := [arg for arg in expr.args if value_key(arg) not in self._done]:
                pending += missing
            else:
                assert isinstance(expr, Call), expr
                self._done[value_key(expr)] = self._lower_call(expr)
        return self._done[value_key(root)].expr

    def bind_siblings(self) -> None:
        for (function, _), each in self._siblings.items():
            assert function.together
            self._bind(function.together(each.value.expr, each.constants), each.name, each.value.stage)

    def _bind(self, expr: pl.Expr, name: str, stage: int) -> None:
        self.stages += [[] for _ in range(len(self.stages), stage + 1)]
        self.stages[stage].append(expr.alias(name))

    def _lower_sibling(self, call: Call, constants: tuple[object, ...]) -> _Lowered:
        first = _Siblings(f"t{next(_temporary_ids)}", self._done[value_key(call.args[0])], [])
        siblings = self._siblings.setdefault((call.function, value_key(call.args[0])), first)
        siblings.constants.append(constants)
        return _Lowered(pl.col(siblings.name).struct[len(siblings.constants) - 1], siblings.value.stage + 1)

    def _lower_call(self, call: Call) -> _Lowered:
        if self._binds and call.function.together and call.args[0].columns:
            constants = tuple(arg.value for arg in call.args[1:] if isinstance(arg, Literal))
            if len(constants) == len(call.args) - 1:
                return self._lower_sibling(call, constants)
        linear = _is_linear(call)
        self.needs_guards |= needs_guard(call)
        args = [self._argument(arg, linear) for arg in call.args]
        # Polars takes quadratic time over a long chain of branches, so the last ones become the ELSE of the others.
        while self._binds and call.name == "when" and len(args) > _MOST_DEPTH + 1:
            args[-_MOST_DEPTH - 1 :] = [self._as_column(_applied(call, args[-_MOST_DEPTH - 1 :], linear))]
        return _applied(call, args, linear)

    def _argument(self, arg: Expr, named_once: bool) -> _Lowered:
        lowered = self._done[value_key(arg)]
        # A constant is cheapest left as a scalar.
        allowed = _MOST_CONSTANT_REPEATS if arg.deterministic and not arg.columns else 0
        if self._binds and (lowered.depth > _MOST_DEPTH or (lowered.repeats > allowed and not named_once)):
            lowered = self._done[value_key(arg)] = self._as_column(lowered)
        return lowered

    def _as_column(self, lowered: _Lowered) -> _Lowered:
        name = f"t{next(_temporary_ids)}"
        self._bind(lowered.expr, name, lowered.stage)
        return _Lowered(pl.col(name), lowered.stage + 1)


def _applied(call: Call, args: Sequence[_Lowered], linear: bool) -> _Lowered:
    return _Lowered(
        call.function.lower(call, [arg.expr for arg in args]),
        max([arg.stage for arg in args], default=0),
        max([arg.depth for arg in args], default=0) + 1,
        max([arg.repeats for arg in args], default=0) + (not linear),
    )


def _is_linear(call: Call) -> bool:
    if call.function is CAST:
        source, target = call.args[0].type, call.type
        if isinstance(source, DecimalType) and isinstance(target, DecimalType):
            return 0 <= target.scale - source.scale <= target.precision - source.precision
        return source == VOID or (is_numeric(source) and target in FLOATS) or (is_text(source) and is_text(target))
    if call.name in ("+", "-", "*"):
        return call.type.precision < 38 if isinstance(call.type, DecimalType) else is_numeric(call.type)
    return call.name in _LINEAR
