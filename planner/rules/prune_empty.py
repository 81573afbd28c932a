"""Replace what can give no rows by an empty table, so that nothing is read for it."""

from planner.algebra.predicates import never_true
from planner.plan.operators import (
    Aggregate,
    Distribute,
    Filter,
    Generate,
    Join,
    JoinKind,
    Limit,
    Operator,
    Project,
    Sort,
    Union,
    Values,
    Window,
)
from planner.rules import RuleContext, bottom_up


@bottom_up
def prune_empty(node: Operator, context: RuleContext) -> Operator:
    if _gives_no_rows(node):
        return Values(node.output, ())
    if isinstance(node, Union) and any(map(_is_empty, node.inputs)):
        return node.with_children(*(branch for branch in node.inputs if not _is_empty(branch)))
    return node


def _is_empty(node: Operator) -> bool:
    return isinstance(node, Values) and not node.rows


def _gives_no_rows(node: Operator) -> bool:
    match node:
        case Filter():
            return never_true(node.predicate) or _is_empty(node.child)
        case Limit(count=0):
            return True
        case Project() | Limit() | Sort() | Distribute() | Window() | Generate():
            return _is_empty(node.child)
        case Aggregate():
            return bool(node.keys) and all(node.grouping_sets) and _is_empty(node.child)
        case Join(kind=JoinKind.INNER | JoinKind.SEMI):
            return _is_empty(node.left) or _is_empty(node.right) or never_true(node.condition)
        case Join(kind=JoinKind.LEFT | JoinKind.ANTI):
            return _is_empty(node.left)
        case Union():
            return all(map(_is_empty, node.inputs))
    return False
