"""The two sides of a join."""

from planner.algebra.predicates import is_call
from planner.plan.expressions import Expr
from planner.plan.operators import Join, JoinKey, JoinKind, Operator


def swap_sides(join: Join) -> Join:
    kind = JoinKind.LEFT if join.kind is JoinKind.RIGHT else join.kind
    keys = tuple(JoinKey(key.right, key.left, key.null_safe) for key in join.keys)
    return Join(join.right, join.left, kind, join.condition, keys)


def key_sides(predicate: Expr, left: Operator, right: Operator) -> tuple[Expr, Expr] | None:
    """Return the left and right operands of an equality that a hash join can serve."""
    if is_call(predicate, "=", "<=>") and all(arg.columns for arg in predicate.args):
        for first, second in (predicate.args, predicate.args[::-1]):
            if first.columns <= left.produces and second.columns <= right.produces:
                return first, second
    return None
