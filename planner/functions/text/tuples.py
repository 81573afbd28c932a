"""Table functions that take one string apart into one row."""

from collections.abc import Callable

from formats.types import STRING, Field
from planner.errors import SemanticError
from planner.functions.collections.constructors import make_struct
from planner.functions.registry import Args, TableRows
from planner.functions.text.parameters import TEXT
from planner.plan.expressions import Expr


def one_row(name: str, member: Callable[[Expr, Expr], Expr], args: Args) -> TableRows:
    """A column for each argument after the first, which `member` computes from the first and that one."""
    if any(TEXT.cost(arg.type) is None for arg in args):
        raise SemanticError(f"Wrong arguments for {name}: it takes strings only.")
    text, *keys = args
    fields = tuple(Field(f"c{place}", STRING) for place in range(len(keys)))
    row = make_struct([field.name for field in fields], [member(text, key) for key in keys])
    return TableRows(row, fields, unnest=True)
