"""Join adjacent projections where that repeats no work."""

from collections import Counter

from planner.algebra.simplification import inline
from planner.plan.expressions import Call, Column, Expr, Literal
from planner.plan.operators import Operator, Project, Shared
from planner.rules import RuleContext, bottom_up


@bottom_up
def merge_projects(node: Operator, context: RuleContext) -> Operator:
    if not isinstance(node, Project):
        return node
    if isinstance(child := node.child, Project) and (_is_free_to_repeat(child) or _computes_once(node, child)):
        node = Project(child.child, {column: inline(expr, child.items) for column, expr in node.items.items()})
    if isinstance(shared := node.child, Shared):
        items = {column: shared.items[expr] for column, expr in node.items.items() if isinstance(expr, Column)}
        if len(set(items.values())) == len(node.items):
            return Shared(shared.child, items)
    if node.output == node.child.output and all(expr == column for column, expr in node.items.items()):
        return node.child
    return node


def _is_free_to_repeat(project: Project) -> bool:
    """Calls that share their work, such as paths into one document, are best kept in one projection."""
    return all(isinstance(expr, Column | Literal) or _shares_work(expr) for expr in project.items.values())


def _shares_work(expr: Expr) -> bool:
    if not (isinstance(expr, Call) and expr.function.together and isinstance(expr.args[0], Column)):
        return False
    return all(isinstance(arg, Literal) for arg in expr.args[1:])


def _computes_once(upper: Project, lower: Project) -> bool:
    """Whether the upper one only renames, and names nothing twice that the lower one computes."""
    uses = Counter(expr for expr in upper.items.values() if not isinstance(expr, Literal))
    return all(
        isinstance(e, Column) and (n == 1 or isinstance(lower.items[e], Column | Literal)) for e, n in uses.items()
    )
