"""A query that Hive answers without running a job prints a constant decimal without its trailing zeros.

`SELECT 1 / 2.0` gives 0.5, but 0.500000 once there is an ORDER BY, a join or a GROUP BY.
"""

from formats.types import DecimalType
from planner.functions.coercion import tightest_decimal
from planner.plan.expressions import Column, Expr, Literal
from planner.plan.operators import Filter, Generate, Limit, Operator, Project, Scan, Values


def trim_constant_decimals(plan: Operator) -> Operator:
    if not any(isinstance(column.type, DecimalType) for column in plan.output):
        return plan
    origins: dict[Column, Expr] = {column: column for column in plan.output}
    node = plan
    while isinstance(node, Project | Filter | Limit | Generate):
        if isinstance(node, Project):
            origins = {
                column: node.items.get(origin, origin) if isinstance(origin, Column) else origin
                for column, origin in origins.items()
            }
        node = node.child
    trimmed = {
        column: tightest_decimal(origin)
        for column, origin in origins.items()
        if isinstance(origin, Literal) and isinstance(origin.type, DecimalType) and origin.value is not None
    }
    if not trimmed or not isinstance(node, Scan | Values):
        return plan
    values = [trimmed.get(column, column) for column in plan.output]
    return Project(
        plan, {Column(column.name, value.type): value for column, value in zip(plan.output, values, strict=True)}
    )
