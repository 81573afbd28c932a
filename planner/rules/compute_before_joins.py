"""Compute the parts of a join's condition that read only its small side before the join, once for each row."""

from dataclasses import replace

from formats.types import is_numeric
from planner.algebra.projections import as_columns, select
from planner.plan.expressions import Call, Expr, ScalarFunction, map_args, walk
from planner.plan.operators import Join, Operator
from planner.rules import RuleContext, bottom_up

# These give NULL instead of failing, so they may see rows that the join would have dropped.
_HARMLESS = frozenset(("+", "-", "*", "/", "cast", "mean", "make_decimal", "unscaled", "sum_if_any", "coalesce"))


@bottom_up
def compute_before_joins(node: Operator, context: RuleContext) -> Operator:
    rows = context.estimator.rows

    ratio = context.tuning.precompute_min_size_ratio
    if not (isinstance(node, Join) and node.condition and rows(node.right) * ratio <= rows(node.left)):
        return node
    if not (parts := _of_one_side(node.condition, node.right)):
        return node
    right, columns = as_columns(node.right, parts)

    def rewritten(expr: Expr) -> Expr:
        return columns.get(expr) or map_args(expr, rewritten)

    return select(replace(node, right=right, condition=rewritten(node.condition)), node.output)


def _of_one_side(expr: Expr, side: Operator) -> list[Expr]:
    if not isinstance(expr, Call) or expr.columns.isdisjoint(side.produces):
        return []
    if expr.columns <= side.produces and all(_is_harmless(part) for part in walk(expr)):
        return [expr]
    return [part for arg in expr.args for part in _of_one_side(arg, side)]


def _is_harmless(expr: Expr) -> bool:
    is_safe = not isinstance(expr, Call) or (expr.name in _HARMLESS and type(expr.function) is ScalarFunction)
    return is_safe and is_numeric(expr.type)
