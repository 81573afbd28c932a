"""Turns a syntax tree into a typed plan: names become columns, casts become explicit and subqueries become joins."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from formats.table import Table
from formats.types import Field
from planner.binder.context import Environment, StatementState
from planner.binder.context import Macro as Macro
from planner.binder.context import QueryContext as QueryContext
from planner.binder.errors import error
from planner.binder.expansion import Expansion
from planner.binder.expressions import ExpressionBinder
from planner.binder.fetched import as_fetched
from planner.binder.inserts import bind_inserts, create_table, into_table
from planner.binder.partitions import partition_value
from planner.binder.queries import bind_query, with_ctes
from planner.binder.scopes import Relation, Source
from planner.binder.strict import check_plan
from planner.functions import FunctionContext
from planner.hiveql.query import parse_expression, parse_query
from planner.hiveql.syntax import Invocation, features_of
from planner.plan.expressions import Column, Expr
from planner.plan.operators import Fetch, Operator, Statement, Write
from planner.settings import language
from planner.settings.unsupported import Use, check_settings


def bind(tree: exp.Expr, context: QueryContext, create: Table | None = None) -> Statement:
    """`create` is the table, still without columns, of a CREATE TABLE AS SELECT."""
    check_settings(context.settings, Use.QUERY)
    env = _environment(tree, context)
    if isinstance(tree, exp.With):
        tree, env = tree.this, with_ctes(tree, env)
    sinks: tuple[Operator, ...]
    if create is not None:
        sinks = (create_table(_query(tree, env), create, env),)
    elif isinstance(tree, exp.MultitableInserts):
        sinks = bind_inserts(tree, env)
    else:
        relation = bind_query(tree, env)
        qualify = context.settings[language.QUALIFIED_HEADERS]
        columns = zip(relation.qualifiers, relation.names, strict=True)
        names = tuple(f"{table}.{name}" if table and qualify else name for table, name in columns)
        runs_job = context.settings[language.FETCH_CONVERSION].lower() == "none"
        sinks = (Fetch(relation.plan if runs_job else as_fetched(relation.plan), names),)
    statement = Statement(sinks)
    check_plan(statement, env)
    return statement


def bind_view(sql: str, context: QueryContext) -> tuple[tuple[Field, ...], str]:
    """Return the columns of a view's query, and its expanded text."""
    tree = parse_query(sql)
    expansion = Expansion(sql, features_of(tree).names)
    relation = _query(tree, replace(_environment(tree, context), expansion=expansion, level=1))
    columns = zip(relation.names, relation.plan.output, strict=True)
    return tuple(Field(name, column.type) for name, column in columns), expansion.text()


def bind_insert(clause: str, rows: Operator, context: QueryContext) -> Write:
    """Write a ready plan's rows where a clause such as `INSERT INTO t PARTITION (day) (a, b, day)` says.

    Unlike HiveQL's INSERT, it refuses a value that would not read back.
    """
    tree = parse_query(f"{clause} SELECT *")
    write = into_table(tree.expressions[0], Relation.of(rows).as_rows(None), _environment(tree, context))
    return replace(write, target=replace(write.target, lossless=True))


def bind_expression(sql: str, columns: Sequence[Column], context: QueryContext) -> Expr:
    return _expression(parse_expression(sql), columns, context)


def bind_partition_value(sql: str, field: Field, context: QueryContext) -> str:
    """Spell a partition column's value as an INSERT would."""
    tree = parse_expression(sql)
    return partition_value(tree, field, _environment(tree, context))


def define_macro(name: str, parameters: Sequence[Field], body_sql: str, context: QueryContext) -> Macro:
    body = parse_expression(body_sql)
    _expression(body, [Column(field.name, field.type) for field in parameters], context)
    called = {node.this for node in body.find_all(Invocation)}
    return Macro(name, tuple(parameters), body, {key: context.macros[key] for key in called & context.macros.keys()})


def _environment(tree: exp.Expr, context: QueryContext) -> Environment:
    state = StatementState(FunctionContext(context.settings, context.database, user=context.rights.user))
    return Environment(context, features_of(tree), bind_query, state)


def _query(tree: exp.Expr, env: Environment) -> Relation:
    if isinstance(body := tree.this if isinstance(tree, exp.With) else tree, exp.MultitableInserts):
        raise error(body.expressions[0], "A query is needed here, not an INSERT.")
    return bind_query(tree, env)


def _expression(tree: exp.Expr, columns: Sequence[Column], context: QueryContext) -> Expr:
    env = _environment(tree, context)
    value = ExpressionBinder((Source.of(None, [(column.name, column) for column in columns]),), env).bind(tree)
    if env.state.subqueries:
        raise error(tree, "Unsupported SubQuery Expression: only a query can hold a subquery.", 10249)
    return value
