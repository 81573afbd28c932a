"""Choosing and adding an operator's columns."""

from collections.abc import Iterable, Sequence

from planner.plan.expressions import Column, Expr
from planner.plan.operators import Operator, Project


def select(node: Operator, columns: Sequence[Column]) -> Operator:
    """Return the node giving exactly these of its columns, in this order."""
    if node.output == tuple(columns):
        return node
    if isinstance(node, Project):
        return Project(node.child, {column: node.items[column] for column in columns})
    return Project(node, {column: column for column in columns})


def as_columns(node: Operator, exprs: Iterable[Expr]) -> tuple[Operator, dict[Expr, Column]]:
    """Return the node extended to compute the expressions, and the column that holds each."""
    columns = {
        expr: expr if isinstance(expr, Column) and expr in node.produces else Column("_key", expr.type)
        for expr in exprs
    }
    computed = {column: expr for expr, column in columns.items() if column is not expr}
    return (Project(node, {**{c: c for c in node.output}, **computed}) if computed else node), columns
