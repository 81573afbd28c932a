"""Find each join's hash keys, and put the side to stream on the left."""

from planner.algebra.joins import key_sides, swap_sides
from planner.algebra.predicates import conjunction, conjuncts, is_call
from planner.algebra.projections import as_columns, select
from planner.plan.operators import Join, JoinKey, JoinKind, Operator
from planner.rules import RuleContext, bottom_up


@bottom_up
def find_join_keys(node: Operator, context: RuleContext) -> Operator:
    if not isinstance(node, Join):
        return node
    join = _with_keys(node)
    rows = context.estimator.rows
    is_free = join.kind is JoinKind.INNER and not join.broadcast
    if join.kind is JoinKind.RIGHT or (is_free and rows(join.right) > rows(join.left)):
        join = swap_sides(join)
    return select(join, node.output)


def _with_keys(join: Join) -> Join:
    pairs, others = [], []
    for part in conjuncts(join.condition):
        if sides := key_sides(part, join.left, join.right):
            pairs.append((*sides, is_call(part, "<=>")))
        else:
            others.append(part)
    left, left_keys = as_columns(join.left, (pair[0] for pair in pairs))
    right, right_keys = as_columns(join.right, (pair[1] for pair in pairs))
    keys = tuple(dict.fromkeys(JoinKey(left_keys[a], right_keys[b], null_safe) for a, b, null_safe in pairs))
    return Join(left, right, join.kind, conjunction(others), keys, broadcast=join.broadcast)
