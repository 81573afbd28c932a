"""The most rows that an operator on cached columns can give. Unlike an estimate, this is certain."""

from planner.algebra.predicates import conjuncts, equated_columns
from planner.plan import operators as op
from planner.plan.cached import CachedScan
from planner.plan.expressions import Column

UNBOUNDED = 1 << 64


def most_rows(node: op.Operator) -> int:
    return _bound(node)[0]


def _bound(node: op.Operator) -> tuple[int, set[Column]]:
    """Also return the columns in which no value but NULL repeats."""
    match node:
        case CachedScan():
            return node.rows, {column for column in node.columns if node.cached[column.name].unique}
        case op.Filter() | op.Limit() | op.Window():
            return _bound(node.child)
        case op.Project() | op.Shared():
            rows, unique = _bound(node.child)
            return rows, {column for column, expr in node.items.items() if expr in unique}
        case op.Aggregate():
            rows = (most_rows(node.child) + 1) * max(len(node.grouping_sets), 1)
            return rows, set(node.keys if len(node.keys) == 1 and not node.grouping_sets else ())
        case op.Union():
            return sum(map(most_rows, node.inputs)), set()
        case op.Join(kind=op.JoinKind.SEMI | op.JoinKind.ANTI):
            return _bound(node.left)
        case op.Join(kind=op.JoinKind.INNER | op.JoinKind.LEFT):
            return _join_bound(node)
    return UNBOUNDED, set()


def _join_bound(join: op.Join) -> tuple[int, set[Column]]:
    (left, left_unique), (right, right_unique) = _bound(join.left), _bound(join.right)
    pairs = [pair for part in conjuncts(join.condition) if (pair := equated_columns(part))]
    keys = {c for pair in pairs if (pair[0] in join.left.produces) != (pair[1] in join.left.produces) for c in pair}
    if keys & right_unique:
        return left, left_unique | (right_unique if keys & left_unique else set())
    if keys & left_unique and join.kind is op.JoinKind.INNER:
        return right, right_unique
    return left * max(right, 1), set()
