"""Find each join's hash keys, and put the side to stream on the left."""

from collections.abc import Iterable

from planner.plan.expressions import Column, Expr
from planner.plan.operators import Join, JoinKey, JoinKind, Operator, Project, rewrite
from planner.rules.context import RuleContext
from planner.rules.estimates import key_sides
from planner.rules.predicates import conjunction, conjuncts, is_call
from planner.rules.prune_columns import select


def find_join_keys(plan: Operator, context: RuleContext) -> Operator:
    def visit(node: Operator) -> Operator:
        if not isinstance(node, Join):
            return node
        join = _with_keys(node)
        rows = context.estimator.rows
        is_free = join.kind is JoinKind.INNER and not join.broadcast
        if join.kind is JoinKind.RIGHT or (is_free and rows(join.right) > rows(join.left)):
            join = swap_sides(join)
        return select(join, node.output)

    return rewrite(plan, visit)


def swap_sides(join: Join) -> Join:
    kind = JoinKind.LEFT if join.kind is JoinKind.RIGHT else join.kind
    keys = tuple(JoinKey(key.right, key.left, key.null_safe) for key in join.keys)
    return Join(join.right, join.left, kind, join.condition, keys)


def as_columns(node: Operator, exprs: Iterable[Expr]) -> tuple[Operator, dict[Expr, Column]]:
    """Return the node extended to compute the expressions, and the column that holds each."""
    columns = {
        expr: expr if isinstance(expr, Column) and expr in node.produces else Column("_key", expr.type)
        for expr in exprs
    }
    computed = {column: expr for expr, column in columns.items() if column is not expr}
    return (Project(node, {**{c: c for c in node.output}, **computed}) if computed else node), columns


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
