"""Turn grouping sets into a plain aggregate over expanded rows."""

from formats.types import BIGINT
from planner.algebra.partial_aggregates import can_split, split
from planner.algebra.projections import select
from planner.plan.expressions import Column
from planner.plan.operators import Aggregate, Expand, Operator
from planner.rules import RuleContext, bottom_up


@bottom_up
def expand_grouping_sets(node: Operator, context: RuleContext) -> Operator:
    return expanded(node, Aggregate)


def expanded(node: Operator, first_step: type[Aggregate] | None) -> Operator:
    """`first_step` is the kind of aggregate that groups by all the keys first, to leave fewer rows to repeat."""
    if not (isinstance(node, Aggregate) and node.grouping_sets):
        return node
    child, aggregates = node.child, node.aggregates
    if first_step and can_split(aggregates) and not any(call.function.ordered for call in aggregates.values()):
        partials, aggregates = split(aggregates)
        child = first_step(child, node.keys, partials)
    grouping_id = node.grouping_id or Column("grouping__id", BIGINT)
    repeated = Expand(child, node.keys, node.grouping_sets, grouping_id)
    total = (1 << len(node.keys)) - 1 if frozenset() in node.grouping_sets else None
    return select(Aggregate(repeated, (*node.keys, grouping_id), aggregates, grand_total_id=total), node.output)
