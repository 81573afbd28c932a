"""Fold constants, and simplify the conditions that then appear."""

from dataclasses import replace

from planner.algebra.predicates import conjunction
from planner.algebra.simplification import factor
from planner.plan.expressions import TRUE, Expr
from planner.plan.operators import Filter, Join, Operator, rewrite
from planner.rules import RuleContext


def simplify_conditions(plan: Operator, context: RuleContext) -> Operator:
    def visit(node: Operator) -> Operator:
        match node:
            case Filter(child=child, predicate=predicate):
                simpler = factor(predicate)
                return child if simpler == TRUE else node if simpler == predicate else Filter(child, simpler)
            case Join(condition=Expr() as condition):
                return replace(node, condition=conjunction([factor(condition)]))
        return node

    return rewrite(plan, visit)
