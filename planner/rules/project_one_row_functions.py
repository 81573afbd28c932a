"""Turn a table function that always gives one row, such as json_tuple, into a projection."""

from planner.algebra.predicates import is_call
from planner.plan.operators import Generate, Operator, Project
from planner.rules import RuleContext, bottom_up


@bottom_up
def project_one_row_functions(node: Operator, context: RuleContext) -> Operator:
    if not (isinstance(node, Generate) and node.unnest and is_call(node.rows, "struct")):
        return node
    kept = {column: column for column in node.child.output}
    return Project(node.child, {**kept, **dict(zip(node.columns, node.rows.args, strict=True))})
