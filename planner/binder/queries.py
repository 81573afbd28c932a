"""Any query: a SELECT or a set operation, with or without CTEs."""

from dataclasses import replace

from sqlglot import exp

from planner.binder.context import Cte, Environment
from planner.binder.errors import error
from planner.binder.scopes import Relation
from planner.binder.select import bind_select
from planner.binder.set_operations import bind_set_operation
from planner.hiveql.syntax import QUERY_DEPTH


def bind_query(query: exp.Expr, env: Environment) -> Relation:
    env.state.descend(query, QUERY_DEPTH)
    if isinstance(query, exp.With):
        query, env = query.this, with_ctes(query, env)
    if isinstance(query, exp.Select):
        relation = bind_select(query, env)
    elif isinstance(query, exp.With):
        relation = bind_query(query, env)
    else:
        relation = bind_set_operation(query, env)
    env.state.depth -= QUERY_DEPTH
    return relation


def with_ctes(clause: exp.With, env: Environment) -> Environment:
    """A CTE is bound wherever it is used. As in Hive, it may use one that is defined after it."""
    ctes = dict(env.ctes)
    inside = replace(env, ctes=ctes)
    for node in clause.expressions:
        name = node.args["alias"]
        if ctes.get(name) is not env.ctes.get(name):
            raise error(node, f"Ambiguous table alias '{name}': WITH defines it twice.", 10008)
        ctes[name] = Cte(node, inside, env.ctes.get(name))
    return inside
