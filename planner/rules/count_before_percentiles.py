"""Where values repeat, read a percentile from the count of each value instead of from a sorted list of them all."""

from dataclasses import replace

from formats.types import BIGINT, DOUBLE, STRING
from planner.algebra.partial_aggregates import can_split, split
from planner.algebra.projections import as_columns
from planner.cost.estimates import Estimator
from planner.functions.calls import call, cast
from planner.functions.primitive_aggregates import COLLECT_SORTED, COLLECT_UNORDERED, COUNT
from planner.plan.expressions import AggregateCall, Column, Expr, Literal, substitute
from planner.plan.operators import Aggregate, Filter, Operator, Project
from planner.rules import RuleContext


def count_before_percentiles(node: Project, context: RuleContext) -> Operator:
    having = node.child if isinstance(node.child, Filter) else None
    grouping = (having or node).child
    if not isinstance(grouping, Aggregate):
        return node
    lists = [column for column, each in grouping.aggregates.items() if each.function is COLLECT_SORTED]
    # The list changes its type, so all the percentiles that read it must be in sight.
    if len(lists) != 1 or lists[0] in node.items.values() or not (counted := _counted(grouping, lists[0], context)):
        return node
    child: Operator
    child, histogram = counted
    if having:
        child = Filter(child, substitute(having.predicate, {lists[0]: histogram}))
    return Project(child, {column: substitute(expr, {lists[0]: histogram}) for column, expr in node.items.items()})


def _counted(node: Aggregate, values: Column, context: RuleContext) -> tuple[Aggregate, Column] | None:
    """Return the aggregate with a histogram in place of the sorted `values`, and that histogram."""
    from planner.functions.aggregates.histograms import HISTOGRAM

    if not can_split(node.aggregates) or any(each.function.ordered for each in node.aggregates.values()):
        return None
    (argument,) = node.aggregates[values].args
    child, columns = as_columns(node.child, [argument])
    keys = tuple(dict.fromkeys((*node.keys, columns[argument])))
    if not _repeat_enough(child, keys, context):
        return None
    partials, merges = split({column: each for column, each in node.aggregates.items() if column != values})
    count, histogram = Column("count", BIGINT), Column("histogram", HISTOGRAM)
    counts = Aggregate(child, keys, {**partials, count: AggregateCall(COUNT, (), BIGINT)})
    merges[histogram] = AggregateCall(COLLECT_UNORDERED, (_bin(columns[argument], count),), HISTOGRAM)
    return replace(node, child=counts, aggregates=merges), histogram


def _bin(value: Expr, count: Expr) -> Expr:
    return call("named_struct", Literal("x", STRING), cast(value, DOUBLE), Literal("y", STRING), cast(count, DOUBLE))


def _repeat_enough(node: Operator, keys: tuple[Column, ...], context: RuleContext) -> bool:
    if context.estimator.rows(node) < context.tuning.percentile_count_min_rows:
        return False
    estimate = Estimator(context.catalog, detailed=True)(node)  # the statement's own may have no column statistics
    return estimate.distinct(keys) * context.tuning.percentile_count_min_reduction <= estimate.rows
