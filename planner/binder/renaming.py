"""Copies of operators that read or define other columns."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, TypeVar

from planner.plan.expressions import Column, Expr, SortKey, substitute
from planner.plan.operators import Operator, Shared

O = TypeVar("O", bound=Operator)  # noqa: E741


def with_inputs(node: O, children: Sequence[Operator], columns: Mapping[Column, Column]) -> O:
    """Return the node over other children, with the given columns replaced wherever it names them."""

    def renamed(value: Any) -> Any:
        match value:
            case Expr():
                return substitute(value, columns)
            case SortKey():
                return replace(value, column=renamed(value.column))
            case tuple() | frozenset():
                return type(value)(map(renamed, value))
            case dict():
                return {renamed(key): renamed(item) for key, item in value.items()}
        return value

    changes = {field.name: renamed(getattr(node, field.name)) for field in fields(node)} if columns else {}
    return replace(node, **changes).with_children(*children)


def with_fresh_columns(plan: Operator) -> Operator:
    """Copy a plan, with a new column in place of each that it defines. What it shares stays shared."""
    columns: dict[Column, Column] = {}

    def copy(node: Operator) -> Operator:
        children = node.children if isinstance(node, Shared) else [copy(child) for child in node.children]
        columns.update({column: column.fresh() for column in node.output if column not in columns})
        return with_inputs(node, children, columns)

    return copy(plan)
