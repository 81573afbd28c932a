"""Taking conditions apart and putting them together."""

from collections.abc import Iterable, Set

from planner.functions import call
from planner.plan.expressions import TRUE, Call, Column, Expr, Literal, value_key
from planner.plan.operators import Filter, Operator


def is_call(expr: Expr, *names: str) -> bool:
    return isinstance(expr, Call) and expr.function.name in names


def conjuncts(predicate: Expr | None) -> list[Expr]:
    if predicate is None or (isinstance(predicate, Literal) and predicate == TRUE):
        return []
    return [part for arg in predicate.args for part in conjuncts(arg)] if is_call(predicate, "and") else [predicate]


def without_repeats(predicates: Iterable[Expr]) -> Iterable[Expr]:
    return {value_key(predicate): predicate for predicate in predicates}.values()


def conjunction(predicates: Iterable[Expr]) -> Expr | None:
    parts = [part for part in without_repeats(predicates) if part != TRUE]
    return call("and", *parts) if len(parts) > 1 else next(iter(parts), None)


def filtered(child: Operator, predicates: Iterable[Expr]) -> Operator:
    predicate = conjunction(predicates)
    return child if predicate is None else Filter(child, predicate)


def never_true(predicate: Expr | None) -> bool:
    return isinstance(predicate, Literal) and not predicate.value


def equated_columns(predicate: Expr) -> tuple[Column, Column] | None:
    if is_call(predicate, "="):
        left, right = predicate.args
        if isinstance(left, Column) and isinstance(right, Column) and left.type == right.type and left != right:
            return left, right
    return None


def rejects_nulls(predicate: Expr, columns: Set[Column]) -> bool:
    """Whether the predicate cannot be true when all these columns are NULL."""
    if is_call(predicate, "and"):
        return any(rejects_nulls(arg, columns) for arg in predicate.args)
    if is_call(predicate, "or"):
        return all(rejects_nulls(arg, columns) for arg in predicate.args)
    if is_call(predicate, "isnotnull", "in"):
        return is_null_with(predicate.args[0], columns)
    return is_null_with(predicate, columns)


def is_null_with(expr: Expr, columns: Set[Column]) -> bool:
    if isinstance(expr, Call):
        return expr.function.strict and any(is_null_with(arg, columns) for arg in expr.args)
    return expr in columns
