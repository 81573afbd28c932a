"""Aggregate a join's large side by its join keys first, where that leaves much less to do afterwards.

Two shapes gain: a sum that the other side only selects rows for, as in a pivot, and counts over an outer join.
"""

from dataclasses import replace

from formats.types import FLOATS
from planner.algebra.partial_aggregates import can_split
from planner.algebra.predicates import is_call, is_null_with
from planner.algebra.projections import as_columns
from planner.functions import call
from planner.functions.primitive_aggregates import WIDE_SUM
from planner.plan.expressions import AggregateCall, Column, Expr, Literal, substitute
from planner.plan.operators import Aggregate, Join, JoinKind, Operator, Project
from planner.rules import RuleContext, bottom_up


@bottom_up
def aggregate_below_joins(node: Operator, context: RuleContext) -> Operator:
    if not (isinstance(node, Aggregate) and node.aggregates and can_split(node.aggregates)):
        return node
    join = node.child
    exprs: dict[Column, Expr] = {column: column for column in join.output}
    while isinstance(join, Project):
        exprs = {column: substitute(expr, join.items) for column, expr in exprs.items()}
        join = join.child
    if not isinstance(join, Join) or join.condition or not all(expr.deterministic for expr in exprs.values()):
        return node
    return _push(node, join, exprs, context) or node


def _push(node: Aggregate, join: Join, exprs: dict[Column, Expr], context: RuleContext) -> Operator | None:
    if join.kind not in (JoinKind.INNER, JoinKind.LEFT) or not join.keys:
        return None
    outer = join.kind is JoinKind.LEFT
    large, other = (join.right, join.left) if outer else (join.left, join.right)
    partials: dict[AggregateCall, Column] = {}
    merged: dict[Column, tuple[AggregateCall, Expr]] = {}
    for column, aggregate in node.aggregates.items():
        if len(aggregate.args) != 1 or aggregate.name not in ("sum", "count", "min", "max") or aggregate.type in FLOATS:
            return None
        test, value = _selection(substitute(aggregate.args[0], exprs), other)
        # A padded row has no partial result, which is right only if it would have added nothing.
        if not value.columns <= large.produces or (outer and not is_null_with(value, large.produces)):
            return None
        partial = partials.setdefault(replace(aggregate, args=(value,)), column.fresh())
        if aggregate.function is WIDE_SUM:
            return None  # to it, a partial result of NULL means an overflow
        merged[column] = aggregate, call("if", test, partial, Literal(None, partial.type)) if test else partial
    if not outer and len(partials) * 2 > len(merged):
        return None  # the join costs no more than the extra grouping would

    read = {column for key in node.keys for column in exprs[key].columns} | set(join.expressions)
    keys = tuple(column for column in large.output if column in read)
    grouped = Aggregate(large, keys, {column: aggregate for aggregate, column in partials.items()})
    rows = context.estimator.rows
    if rows(grouped) * context.tuning.eager_aggregate_min_reduction > min(rows(large), rows(join)):
        return None
    joined = join.with_children(other, grouped) if outer else join.with_children(grouped, other)
    child, columns = as_columns(joined, [expr for _, expr in merged.values()])
    items: dict[Column, Expr] = {key: exprs[key] for key in node.keys} | {c: c for c in columns.values()}
    merges = {column: _merge(aggregate, columns[expr]) for column, (aggregate, expr) in merged.items()}
    return replace(node, child=Project(child, items), aggregates=merges)


def _merge(aggregate: AggregateCall, partial: Column) -> AggregateCall:
    assert aggregate.function.merge
    return aggregate.function.merge(aggregate, partial)


def _selection(argument: Expr, other: Operator) -> tuple[Expr | None, Expr]:
    """Split `CASE WHEN test THEN value END`, whose test reads only the other side."""
    if is_call(argument, "when") and len(argument.args) == 3:
        test, value, otherwise = argument.args
        if test.columns <= other.produces and otherwise == Literal(None, otherwise.type):
            return test, value
    return None, argument
