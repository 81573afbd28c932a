"""Turn `LEFT JOIN ... WHERE right.key IS NULL` into an anti join, which builds no padded rows."""

from dataclasses import replace

from planner.algebra.predicates import conjuncts, filtered, is_call, rejects_nulls
from planner.plan.expressions import Column, Expr, Literal
from planner.plan.operators import Filter, Join, JoinKind, Operator, Project
from planner.rules import RuleContext, bottom_up


@bottom_up
def find_anti_joins(node: Operator, context: RuleContext) -> Operator:
    if not (isinstance(node, Filter) and isinstance(join := node.child, Join) and join.kind is JoinKind.LEFT):
        return node
    parts = conjuncts(node.predicate)
    others = [part for part in parts if not _means_unmatched(part, join)]
    if len(others) == len(parts):
        return node
    nulls: dict[Column, Expr] = {column: Literal(None, column.type) for column in join.right.output}
    return filtered(Project(replace(join, kind=JoinKind.ANTI), {c: c for c in join.left.output} | nulls), others)


def _means_unmatched(predicate: Expr, join: Join) -> bool:
    if not (is_call(predicate, "isnull") and predicate.args[0] in join.right.produces):
        return False
    return join.condition is not None and rejects_nulls(join.condition, predicate.columns)
