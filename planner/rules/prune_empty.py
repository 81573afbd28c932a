"""Replace what can give no rows by an empty table, so that nothing is read for it."""

from planner.algebra.predicates import never_true
from planner.plan import operators as op
from planner.rules import RuleContext, bottom_up


@bottom_up
def prune_empty(node: op.Operator, context: RuleContext) -> op.Operator:
    if _gives_no_rows(node):
        return op.Values(node.output, ())
    if isinstance(node, op.Union) and any(map(_is_empty, node.inputs)):
        return node.with_children(*(branch for branch in node.inputs if not _is_empty(branch)))
    return node


def _is_empty(node: op.Operator) -> bool:
    return isinstance(node, op.Values) and not node.rows


def _gives_no_rows(node: op.Operator) -> bool:
    match node:
        case op.Filter():
            return never_true(node.predicate) or _is_empty(node.child)
        case op.Limit(count=0):
            return True
        case op.Project() | op.Limit() | op.Sort() | op.Distribute() | op.Window() | op.Generate():
            return _is_empty(node.child)
        case op.Aggregate():
            return bool(node.keys) and all(node.grouping_sets) and _is_empty(node.child)
        case op.Join(kind=op.JoinKind.INNER | op.JoinKind.SEMI):
            return _is_empty(node.left) or _is_empty(node.right) or never_true(node.condition)
        case op.Join(kind=op.JoinKind.LEFT | op.JoinKind.ANTI):
            return _is_empty(node.left)
        case op.Union():
            return all(map(_is_empty, node.inputs))
    return False
