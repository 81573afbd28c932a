"""Tell a sort how few of its rows are wanted."""

from dataclasses import replace

from planner.plan.operators import Limit, Operator, Project, Sort
from planner.rules import RuleContext, bottom_up


@bottom_up
def push_limits(node: Operator, context: RuleContext) -> Operator:
    return _push(node) if isinstance(node, Limit) else node


def _push(limit: Limit) -> Operator:
    match child := limit.child:
        case Project():
            return child.with_children(_push(limit.with_children(child.child)))
        case Sort(limit=None):
            return limit.with_children(replace(child, limit=limit.count + limit.offset))
    return limit
