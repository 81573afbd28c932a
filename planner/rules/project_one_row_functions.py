"""Turn a table function that always gives one row, such as json_tuple, into a projection."""

from planner.algebra.predicates import is_call
from planner.plan.operators import Generate, Operator, Project, rewrite
from planner.rules import RuleContext


def project_one_row_functions(plan: Operator, context: RuleContext) -> Operator:
    return rewrite(plan, _project)


def _project(node: Operator) -> Operator:
    if not (isinstance(node, Generate) and node.unnest and is_call(node.rows, "struct")):
        return node
    kept = {column: column for column in node.child.output}
    return Project(node.child, {**kept, **dict(zip(node.columns, node.rows.args, strict=True))})
