"""Remove duplicates before a semi or anti join instead of carrying them through it, as INTERSECT and EXCEPT would."""

from planner.algebra.projections import select
from planner.plan.expressions import Column
from planner.plan.operators import Aggregate, Join, JoinKind, Operator
from planner.rules import RuleContext, bottom_up


@bottom_up
def distinct_before_semi_joins(node: Operator, context: RuleContext) -> Operator:
    def distinct(node: Operator, keys: tuple[Column, ...]) -> Operator | None:
        estimate = context.estimator(node)
        shrinks = estimate.distinct(keys) * context.tuning.semi_join_distinct_min_reduction <= estimate.rows
        return Aggregate(node, keys, {}) if shrinks else None

    match node:
        # One key is tested against a bitmap or a set, to which duplicates make no difference.
        case Join(kind=JoinKind.SEMI | JoinKind.ANTI, condition=None) if len(node.keys) > 1:
            right = distinct(node.right, tuple(dict.fromkeys(key.right for key in node.keys)))
            return node.with_children(node.left, right) if right else node
        case Aggregate(child=Join(kind=JoinKind.SEMI | JoinKind.ANTI, condition=None) as join) if node.keys:
            only_distinct = not node.aggregates and node.grand_total_id is None
            if only_distinct and all(key.left in node.keys for key in join.keys):
                left = distinct(join.left, node.keys)
                return select(join.with_children(left, join.right), node.output) if left else node
    return node
