"""Table functions and scripts, which turn one row into any number of rows."""

from collections.abc import Sequence

from sqlglot import exp

from formats.table import Storage
from formats.types import BINARY, STRING, is_complex
from formats.values.display import nullable_display
from planner.binder.context import Environment
from planner.binder.errors import error, placed
from planner.binder.plans import projected
from planner.errors import StatementError
from planner.functions import table_call
from planner.hiveql.syntax import Invocation
from planner.plan.expressions import Call, Column, Expr, ScalarFunction
from planner.plan.operators import Generate, Operator, Transform
from planner.settings.unsupported import Use, check_settings

_TAB_SEPARATED = {"field.delim": "\t", "serialization.format": "\t"}
# By default a script reads nested values as JSON, and binary ones as they are.
_PRINTED = ScalarFunction("printed", lambda call, args: nullable_display(args[0], call.args[0].type))


def is_table_function(node: exp.Expr, env: Environment) -> bool:
    if not isinstance(node, Invocation) or node.this in env.context.macros:
        return False
    entry = env.function(node)
    return entry is not None and entry.kind == "table"


def generate(
    node: exp.Expr, plan: Operator, args: Sequence[Expr], names: Sequence[str], env: Environment, outer: bool = False
) -> Generate:
    """`node` is the function's call, or VALUES with its rows as one array of structs in `args`."""
    function = node.this if isinstance(node, Invocation) else "inline"
    try:
        entry = env.function(node) if isinstance(node, Invocation) else None
        rows = table_call(entry or function, *args, context=env.state.functions)
    except StatementError as problem:
        raise placed(problem, node) from None
    if names and len(names) != len(rows.fields):
        message = f"{function} gives {len(rows.fields)} columns here, but the AS clause names {len(names)}."
        raise error(node, message, 10083)
    _check_distinct(node, names)
    names = names or [field.name for field in rows.fields]
    columns = tuple(Column(name, field.type) for name, field in zip(names, rows.fields, strict=True))
    return Generate(plan, function, rows.rows, columns, rows.unnest, outer)


def bind_script(script: exp.QueryTransform, plan: Operator, inputs: Sequence[Expr], env: Environment) -> Transform:
    env.context.rights.check_outside("run a script with TRANSFORM, MAP or REDUCE")
    check_settings(env.settings, Use.SCRIPT)
    schema = script.args["schema"]
    _check_distinct(script, [name for name, _ in schema])
    columns = tuple(Column(name, kind or STRING) for name, kind in schema or [("key", None), ("value", None)])
    # With no AS clause, `value` is all that follows the first tab.
    rest = {} if schema else {"serialization.last.column.takes.rest": "true"}
    if not script.args["row_format_before"]:
        inputs = [Call(_PRINTED, (v,), STRING) if is_complex(v.type) or v.type == BINARY else v for v in inputs]
    from planner.settings.secrets import without_credentials

    return Transform(
        projected(plan, [(f"_col{place}", value) for place, value in enumerate(inputs)]),
        script.args["command_script"],
        columns,
        stated_storage(script, "row_format_before", env) or Storage(properties=_TAB_SEPARATED),
        stated_storage(script, "row_format_after", env) or Storage(properties=_TAB_SEPARATED | rest),
        tuple(env.context.files),
        without_credentials(env.settings),
    )


def stated_storage(node: exp.Expr, clause: str, env: Environment) -> Storage | None:
    if not (text := node.args[clause]):
        return None
    from planner.hiveql.commands.storage import parse_storage

    try:
        return parse_storage(text, env.settings)
    except StatementError as problem:
        problem.line = None  # its place is within the fragment
        raise placed(problem, node) from None


def _check_distinct(node: exp.Expr, names: Sequence[str]) -> None:
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise error(node, f"Column alias already exists: {name}.", 10074)
        seen.add(name)
