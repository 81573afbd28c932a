"""Apply a selective semi join to the one input that it tests, before that input is joined."""

from dataclasses import replace

from planner.plan.operators import Join, JoinKind, Operator
from planner.rules import RuleContext, bottom_up


@bottom_up
def push_semi_joins(node: Operator, context: RuleContext) -> Operator:
    rows = context.estimator.rows

    # A large subquery is better left last, where the few rows that reach it can filter its scan.
    if isinstance(node, Join) and node.kind is JoinKind.SEMI and rows(node.right) < rows(node.left):
        return _sink(node)
    return node


def _sink(semi: Join) -> Operator:
    below = semi.left
    if semi.condition and semi.condition.deterministic and isinstance(below, Join) and below.kind is JoinKind.INNER:
        tested = semi.condition.columns - semi.right.produces
        if tested <= below.left.produces:
            return replace(below, left=_sink(replace(semi, left=below.left)))
        if tested <= below.right.produces:
            return replace(below, right=_sink(replace(semi, left=below.right)))
    return semi
