"""Compute DISTINCT aggregates over one set of arguments by grouping twice, so that both steps run in parallel.

Percentiles of values that repeat are grouped twice too.
"""

from dataclasses import replace

from planner.algebra.partial_aggregates import can_split, split
from planner.algebra.projections import as_columns, select
from planner.plan.expressions import Literal
from planner.plan.operators import Aggregate, Operator, Project
from planner.rules import RuleContext, bottom_up
from planner.rules.count_before_percentiles import count_before_percentiles


@bottom_up
def split_distinct_aggregates(node: Operator, context: RuleContext) -> Operator:
    if isinstance(node, Project):
        return count_before_percentiles(node, context)
    outer = grouped_twice(node) if isinstance(node, Aggregate) else None
    return select(outer, node.output) if outer else node


def grouped_twice(node: Aggregate) -> Aggregate | None:
    """Return the second grouping, whose child is the first."""
    distinct = {column: call for column, call in node.aggregates.items() if call.distinct}
    plain = {column: call for column, call in node.aggregates.items() if not call.distinct}
    arguments = {tuple(arg for arg in call.args if not isinstance(arg, Literal)) for call in distinct.values()}
    if len(arguments) != 1 or not can_split(plain) or any(call.function.ordered for call in node.aggregates.values()):
        return None
    child, columns = as_columns(node.child, arguments.pop())
    if not columns:
        return None
    partials, merges = split(plain)
    for column, call in distinct.items():
        merges[column] = replace(call, args=tuple(columns.get(arg, arg) for arg in call.args), distinct=False)
    values = Aggregate(child, tuple(dict.fromkeys((*node.keys, *columns.values()))), partials)
    return replace(node, child=values, aggregates=merges)
