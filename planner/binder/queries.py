"""Any query: a SELECT or a set operation, with or without CTEs."""

from dataclasses import replace

from sqlglot import exp

from planner.binder.context import Environment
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
    """A CTE is bound wherever it is used, and sees those before it."""
    ctes, names = dict(env.ctes), set()
    for cte in clause.expressions:
        if (name := cte.args["alias"]) in names:
            raise error(cte, f"Ambiguous table alias '{name}': WITH defines it twice.", 10008)
        names.add(name)
        ctes = {**ctes, name: (cte, replace(env, ctes=ctes, nested=True))}
    return replace(env, ctes=ctes)
