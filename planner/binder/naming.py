"""The names that Hive gives to the items of a SELECT list that have no alias."""

from sqlglot import exp

from formats.types import PRIMITIVES
from planner.binder.scopes import Rows
from planner.hiveql.syntax import Invocation
from planner.plan.operators import Scan


def suggested_names(select: exp.Select, rows: Rows) -> list[str | None]:
    """Give a name for each item, or None where it goes by its position."""
    items = select.expressions
    if any(map(_is_window_call, items)):
        nodes = (node for item in items for node in item.dfs(prune=lambda node: isinstance(node, exp.Select)))
        places = {call: place for place, call in enumerate(dict.fromkeys(filter(_is_window_call, nodes)))}
        return [f"{item.this}_window_{places[item]}" if _is_window_call(item) else None for item in items]
    reads_table = isinstance(rows.plan, Scan) and not select.args.get("group") and not select.args.get("distinct")
    return [_cast_column(item, rows) if reads_table else None for item in items]


def _is_window_call(node: exp.Expr) -> bool:
    return isinstance(node, Invocation) and bool(node.args.get("over"))


def _cast_column(item: exp.Expr, rows: Rows) -> str | None:
    """A cast of a table's column keeps the column's name."""
    if isinstance(item, exp.Cast):
        value = item.this
    elif isinstance(item, Invocation) and item.this in PRIMITIVES and len(item.expressions) == 1:
        value = item.expressions[0]
    else:
        return None
    source = rows.scope[0]
    if isinstance(value, exp.Dot) and value.this.this == source.alias:
        value = value.expression
    return value.this if isinstance(value, exp.Identifier) and value.this in source.bare else None
