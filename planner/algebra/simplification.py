"""Folding constants and factoring conditions."""

from collections.abc import Iterable, Mapping

from formats.types import BOOLEAN, DATE, INTEGERS, STRING
from planner.algebra.predicates import conjuncts, is_call, without_repeats
from planner.functions import call, fold
from planner.plan.expressions import FALSE, Call, Column, Expr, Literal, map_args, substitute


def inline(expr: Expr, values: Mapping[Column, Expr]) -> Expr:
    """Substitute for columns, and fold what becomes constant."""
    result = substitute(expr, values)
    return _fold(result) if any(isinstance(values.get(column), Literal) for column in expr.columns) else result


def _fold(expr: Expr) -> Expr:
    expr = map_args(expr, _fold)
    if not isinstance(expr, Call):
        return expr
    return _connect(expr.name, expr.args) if expr.name in ("and", "or") else fold(expr)


def _connect(name: str, parts: Iterable[Expr]) -> Expr:
    return call(name, *without_repeats(parts))


def factor(predicate: Expr) -> Expr:
    """Turn `(a AND b) OR (a AND c)` into `a AND (b OR c)`, which brings join keys into view."""
    if predicate == Literal(None, BOOLEAN):
        return FALSE  # the same to a filter, and only AND and OR lie above
    if not is_call(predicate, "and", "or") or not predicate.deterministic:
        return predicate
    parts = [factor(arg) for arg in predicate.args]
    if is_call(predicate, "and"):
        return _connect("and", parts)
    branches = [conjuncts(part) for part in parts]
    shared = set(branches[0]).intersection(*branches[1:])
    rests = [_connect("and", [part for part in branch if part not in shared]) for branch in branches]
    return _connect("and", [*(part for part in branches[0] if part in shared), _connect("or", _as_list(rests))])


def _as_list(branches: list[Expr]) -> list[Expr]:
    """Turn `x = 1 OR x = 2` into `x IN (1, 2)`."""
    column = branches[0].args[0] if is_call(branches[0], "=") else None
    if len(branches) < 2 or not isinstance(column, Column) or column.type not in (STRING, DATE, *INTEGERS):
        return branches
    values = [each.args[1] for each in branches if is_call(each, "=") and each.args[0] is column]
    if len(values) < len(branches) or not all(isinstance(v, Literal) and v.type == column.type for v in values):
        return branches
    return [call("in", column, *values)]
