"""A view in a FROM clause stands for its query, bound afresh."""

from dataclasses import replace
from functools import lru_cache

from sqlglot import exp

from formats.table import Table
from planner.binder.context import Environment
from planner.binder.errors import error, placed
from planner.binder.scopes import Relation
from planner.errors import StatementError
from planner.hiveql.query import parse_query
from planner.hiveql.syntax import features_of
from planner.plan.operators import Limit, Project, Scan, walk

_ALL_ROWS = 2**32 - 2  # as many as Polars can count
_parse_view = lru_cache(maxsize=128)(parse_query)


def expand_view(node: exp.Table, view: Table, env: Environment) -> Relation:
    if view.full_name in env.views:
        raise error(node, f"Recursive view {view.full_name} detected: {' -> '.join((*env.views, view.full_name))}.")
    env.state.count_expansion(node)
    context = replace(env.context, database=view.database, rights=env.context.rights.inside(view))
    if borrowed := context.rights is not env.context.rights:
        context = replace(context, macros={})  # the reader's macro must not stand in for, say, mask()
    try:
        query = _parse_view(view.expanded_view_text or view.view_text or "")
        relation = Environment(
            context,
            features_of(query),
            env.query_binder,
            env.state,
            views=(*env.views, view.full_name),
            level=env.level + 1,
        ).bind_query(query)
    except StatementError as problem:
        if env.views:
            raise
        raise placed(type(problem)(f"In the definition of view {view.full_name}: {problem.message}"), node) from None
    names = [field.name for field in (*view.columns, *view.partition_columns)]
    if len(names) != len(relation.names):
        message = f"The view {view.full_name} has {len(names)} columns, but its query now gives {len(relation.names)}."
        raise error(node, message + " Define it again.")
    if borrowed and not all(isinstance(operator, Project | Scan) for operator in walk(relation.plan)):
        # Nothing moves below a LIMIT, so no expression of the reader's can fail on a hidden row, and show it.
        relation = replace(relation, plan=Limit(relation.plan, _ALL_ROWS))
    return replace(relation, names=names)
