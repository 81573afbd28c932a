"""Errors that point at a node of the syntax tree."""

from sqlglot import exp

from planner.errors import SemanticError, StatementError
from planner.hiveql.syntax import token_of


def error(
    node: exp.Expr, message: str, number: int | None = None, kind: type[SemanticError] = SemanticError
) -> StatementError:
    """`number` is Hive's, where it has one."""
    return placed(kind(f"{message} [Error {number}]" if number else message), node)


def placed(problem: StatementError, node: exp.Expr) -> StatementError:
    """Give an error the node's position, unless it has one."""
    if problem.line is None and (token := token_of(node)):
        problem.line, problem.column = token.line, token.col
    return problem
