"""Fold constants, and simplify the conditions that then appear."""

from dataclasses import replace

from planner.algebra.predicates import conjunction
from planner.algebra.simplification import factor
from planner.plan.expressions import TRUE, Expr
from planner.plan.operators import Filter, Join, Operator
from planner.rules import RuleContext, bottom_up


@bottom_up
def simplify_conditions(node: Operator, context: RuleContext) -> Operator:
    match node:
        case Filter(child=child, predicate=predicate):
            simpler = factor(predicate)
            return child if simpler == TRUE else node if simpler == predicate else Filter(child, simpler)
        case Join(condition=Expr() as condition):
            return replace(node, condition=conjunction([factor(condition)]))
    return node
