"""The constraints that bear on an INSERT: DEFAULT, NOT NULL and CHECK."""

from dataclasses import replace

from formats.table import DEFAULT_PARTITION, Table
from formats.types import PRIMITIVES, STRING, Field
from planner.algebra.predicates import filtered
from planner.binder.context import Environment
from planner.binder.expressions import NULL, ExpressionBinder
from planner.binder.scopes import Source
from planner.functions import call, cast
from planner.hiveql.query import parse_expression
from planner.plan.expressions import Expr, Literal
from planner.plan.operators import Operator, WriteTarget
from planner.settings import language


def default_value(table: Table, field: Field, env: Environment) -> Expr:
    for constraint in table.constraints:
        if constraint.kind == "DEFAULT" and constraint.enabled and constraint.columns == (field.name,):
            binder = ExpressionBinder((), _unshadowed(env))
            return cast(binder.bind(parse_expression(constraint.expression or "")), field.type)
    return NULL


def checked(plan: Operator, target: WriteTarget, env: Environment) -> Operator:
    """Make the plan, whose columns have the table's names, fail on a row that breaks a constraint."""
    table = target.table
    enabled = [constraint for constraint in table.constraints if constraint.enabled]
    if not enabled:
        return plan
    values: dict[str, Expr] = {column.name: column for column in plan.output}
    for field, text in zip(table.partition_columns, target.static_partition, strict=False):
        values[field.name] = cast(Literal(None if text == DEFAULT_PARTITION else text, STRING), field.type)
    binder = ExpressionBinder((Source.of(table.name, values.items()),), _unshadowed(env))
    tests = {}
    for constraint in enabled:
        if constraint.kind == "CHECK":
            holds = call("isnotfalse", binder.condition(parse_expression(constraint.expression or "")))
            tests[f"CHECK constraint {constraint.name} ({constraint.expression})"] = holds
        elif constraint.kind == "NOT NULL" and env.settings[language.ENFORCE_NOT_NULL]:
            tests |= {f"NOT NULL constraint on {name}": call("isnotnull", values[name]) for name in constraint.columns}
    messages = {what: Literal(f"A row for {table.full_name} breaks the {what}.", STRING) for what in tests}
    return filtered(plan, [call("enforce_constraint", holds, messages[what]) for what, holds in tests.items()])


def _unshadowed(env: Environment) -> Environment:
    """A constraint is its table's, so the writer's macro must not stand in for, say, length() or current_user()."""
    context = env.context
    macros = {
        name: macro for name, macro in context.macros.items() if not (name in PRIMITIVES or context.function(name))
    }
    return replace(env, context=replace(context, macros=macros))
