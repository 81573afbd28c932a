"""The FROM clause: finds what each name stands for, and hands joins and samples to their modules."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from planner.binder.context import Environment
from planner.binder.errors import error
from planner.binder.expressions import ExpressionBinder
from planner.binder.generators import generate
from planner.binder.joins import bind_join, bind_unique_join
from planner.binder.ordering import Ordering
from planner.binder.scopes import Relation, Rows, Scope, Source
from planner.binder.subqueries import join_subqueries
from planner.binder.tables import find_table, scan
from planner.binder.values import bind_values, rows_as_array
from planner.binder.views import expand_view
from planner.hiveql.names import quote_name
from planner.hiveql.syntax import PartitionedFunction, UniqueJoin
from planner.hiveql.window_parser import ascending
from planner.plan.expressions import Expr


def bind_source(node: exp.Expr, env: Environment, base: Rows | None = None) -> Rows:
    """`base` is what the lateral views after a SELECT list apply to."""
    rows = _source(node, env, base)
    return Rows(rows.plan, tuple(source for source in rows.scope if not source.only_in_joins))


def _source(node: exp.Expr, env: Environment, base: Rows | None = None) -> Rows:
    if isinstance(node, exp.Table):
        return _named(node, env)
    env.state.descend(node)
    match node:
        case exp.Join():
            rows = bind_join(node, _source(node.this, env), _source(node.expression, env), env)
        case exp.Lateral():
            source = node.args["source"]
            rows = _lateral_view(node, base if source is None and base else _source(source, env, base), env)
        case UniqueJoin():
            rows = bind_unique_join(node, [_named(table, env) for table in node.expressions], env)
        case PartitionedFunction():
            rows = _partitioned(node, _source(node.args["source"], env), env)
        case _:
            query = node.this
            relation = bind_values(query, env) if isinstance(query, exp.Values) else env.bind_inner(query)
            rows = _renamed(node, relation, node.args["columns"]).as_rows(node.args["alias"])
    env.state.depth -= 1
    return rows


def _named(node: exp.Table, env: Environment) -> Rows:
    name = node.this
    alias = node.args["alias"] or name
    if node.args["db"] is None and (cte := env.cte(name)):
        env.state.count_expansion(node)
        relation = replace(cte.env, open_ctes=env.open_ctes | {cte}, level=env.level + 1).bind_query(cte.node.this)
        relation = _renamed(cte.node, relation, cte.node.args["columns"])
    else:
        table = find_table(node, env)
        env.context.rights.check_read(table)
        if env.expansion and node.args["db"] is None:
            env.expansion.replace(node, quote_name(table.database, name))
        if table.view_text is None and table.expanded_view_text is None:
            return scan(node, table, alias, env)
        relation = expand_view(node, table, env)
    if node.args.get("sample"):
        raise error(node, f"TABLESAMPLE needs a table, and {name} is a view or CTE. Filter on rand() instead.")
    return relation.as_rows(alias)


def _renamed(node: exp.Expr, relation: Relation, names: Sequence[str]) -> Relation:
    if names and len(names) != len(relation.names):
        message = f"{node.args['alias']} has {len(relation.names)} columns, but its list names {len(names)}."
        raise error(node, message)
    return replace(relation, names=names) if names else relation


def _lateral_view(node: exp.Lateral, rows: Rows, env: Environment) -> Rows:
    function, binder = node.this, ExpressionBinder(rows.scope, env)
    if isinstance(function, exp.Values):
        args = [rows_as_array(function, binder)]
    else:
        args = binder.arguments(function.expressions)
    plan = join_subqueries(rows.plan, args, env)
    plan = generate(function, plan, args, node.args["columns"], env, node.args["outer"])
    return Rows(plan, _with_columns(rows.scope, node.args["alias"], {column.name: column for column in plan.columns}))


def _with_columns(scope: Scope, alias: str | None, columns: Mapping[str, Expr]) -> Scope:
    """A lateral view may repeat an alias. Its columns then join that alias's, and replace those of the same names."""
    places = [place for place, source in enumerate(scope) if alias is not None and source.alias == alias]
    if not places:
        return (*scope, Source.of(alias, columns.items()))
    sources, new = list(scope), dict(columns)
    for place in places:  # several after a join with USING
        source = scope[place]
        own = {name: new.pop(name) for name, _ in source.starred if name in new}
        if place == places[-1]:
            own |= new
        starred = [(name, own.get(name, value)) for name, value in source.starred]
        sources[place] = replace(
            source,
            starred=[*starred, *(new.items() if place == places[-1] else ())],
            qualified={name: value for name, value in source.qualified.items() if name not in columns} | own,
            bare={**source.bare, **own},
        )
    return tuple(sources)


def _partitioned(node: PartitionedFunction, rows: Rows, env: Environment) -> Rows:
    """The noop functions give their input, partitioned and sorted."""
    keys = node.args["partition_by"]
    clauses = exp.Select(distribute=keys, sort=[*ascending(keys), *node.args["order"]])
    plan = Ordering(clauses, ExpressionBinder(rows.scope, env), ()).apply(rows.plan)
    if alias := node.args["alias"]:
        return Rows(plan, (Source.of(alias, [column for source in rows.scope for column in source.starred]),))
    return Rows(plan, rows.scope)
