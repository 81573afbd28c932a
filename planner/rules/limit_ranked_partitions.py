"""Tell a ranking window that only the first rows of each partition are wanted."""

from dataclasses import replace

from planner.algebra.predicates import conjuncts
from planner.cost.selectivity import comparison_with_constant
from planner.plan.expressions import Column, Expr
from planner.plan.operators import Filter, Operator, Window
from planner.rules import RuleContext, bottom_up


@bottom_up
def limit_ranked_partitions(node: Operator, context: RuleContext) -> Operator:
    if not (isinstance(node, Filter) and isinstance(window := node.child, Window) and window.order_by):
        return node
    if any(call.name not in ("rank", "row_number") for call in window.calls.values()):
        return node  # another function may look at later rows
    limits = [limit for part in conjuncts(node.predicate) if (limit := _highest_rank(part, window)) is not None]
    return node.with_children(replace(window, limit=max(min(limits), 1))) if limits else node


def _highest_rank(condition: Expr, window: Window) -> int | None:
    found = comparison_with_constant(condition)
    if found and isinstance(found[0], Column) and found[0] in window.calls and found[1] in ("<", "<=", "="):
        return found[2].value  # type: ignore[no-any-return]
    return None
