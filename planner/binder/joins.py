"""Joins, and the names that are visible after them."""

from dataclasses import replace

from sqlglot import exp

from planner.algebra.predicates import conjunction, conjuncts, equated_columns, filtered
from planner.binder.context import Environment
from planner.binder.errors import error
from planner.binder.expressions import ExpressionBinder
from planner.binder.plans import extended
from planner.binder.scopes import Rows, Scope, Source, candidates
from planner.binder.subqueries import columns_read, filter_rows, has_subquery, join_subqueries
from planner.errors import UnsupportedError, did_you_mean
from planner.functions import call
from planner.functions.comparison import join_keys
from planner.hiveql.syntax import UniqueJoin
from planner.plan.expressions import TRUE, Column, Expr
from planner.plan.operators import Join, JoinKind, Operator


def bind_join(node: exp.Join, left: Rows, right: Rows, env: Environment) -> Rows:
    kind = JoinKind[node.args["kind"]]
    scope = _combined(node.expression, left.scope, right.scope)
    condition = None
    if node.args["using"]:
        condition, scope = _using(node, kind, left.scope, right.scope, env)
    elif on := node.args["on"]:
        condition = ExpressionBinder(scope, env).joining(on, right.plan).condition(on)
    late = condition if condition is not None and has_subquery(condition, env) else None
    sides = left.plan, right.plan
    if late and kind is not JoinKind.INNER:
        sides, late = _with_subqueries(node, *sides, late, env), None
    join = Join(*sides, kind, None if late else condition)
    env.state.joins.append((node, join))
    if kind is JoinKind.SEMI:
        scope = (*left.scope, *(_semi_join_keys(source, join) for source in right.scope))
    return Rows(filter_rows(join, late, env) if late else join, scope)


def _with_subqueries(
    node: exp.Join, left: Operator, right: Operator, condition: Expr, env: Environment
) -> tuple[Operator, Operator]:
    """Give each subquery's value to the side that it reads, so that the join can test it."""
    for_left: list[Column] = []
    for_right: list[Column] = []
    for column in condition.columns & env.state.subqueries.keys():
        read = columns_read(column, env)
        if read & left.produces and read & right.produces:
            message = "In the ON clause of an outer or semi join, a subquery may read only one of the two sides."
            raise error(node, message, 10249, UnsupportedError)
        (for_left if read & left.produces else for_right).append(column)
    return join_subqueries(left, for_left, env), join_subqueries(right, for_right, env)


def _combined(node: exp.Expr, left: Scope, right: Scope) -> Scope:
    taken = {source.alias for source in left}
    for source in right:
        if source.alias in taken and source.alias is not None:
            raise error(node, f"Ambiguous table alias '{source.alias}'. Give each use its own alias.", 10008)
    return left + right


def _semi_join_keys(source: Source, join: Join) -> Source:
    """A later ON clause may name a key of the right side, which has the value of its partner on the left."""
    partners: dict[Expr, Expr] = {}
    for pair in filter(None, map(equated_columns, conjuncts(join.condition))):
        partners.update({one: other for one, other in (pair, pair[::-1]) if other in join.left.produces})
    keys = {name: partners[value] for name, value in source.qualified.items() if value in partners}
    return Source(source.alias, (), keys, {}, only_in_joins=True)


def _using(node: exp.Join, kind: JoinKind, left: Scope, right: Scope, env: Environment) -> tuple[Expr | None, Scope]:
    """Each named column appears once in `*`, and first."""
    names = list(dict.fromkeys(node.args["using"]))
    equalities, merged = [], []
    for name in names:
        (left_source, left_value), (right_source, right_value) = (_only(node, side, name) for side in (left, right))
        equalities.append(call("=", *join_keys(left_value, right_value), context=env.state.functions))
        source, value = (right_source, right_value) if kind is JoinKind.RIGHT else (left_source, left_value)
        # After a full join Hive's `*` shows the left side's value; the bare name, which Hive refuses, shows either's.
        bare = call("coalesce", left_value, right_value) if kind is JoinKind.FULL else value
        merged.append(Source(source.alias, [(name, value)], {}, {name: bare}))
    rest = [
        replace(
            source,
            starred=[column for column in source.starred if column[0] not in names],
            bare={name: value for name, value in source.bare.items() if name not in names},
        )
        for source in left + right
    ]
    return conjunction(equalities), (*merged, *rest)


def _only(node: exp.Join, scope: Scope, name: str) -> tuple[Source, Expr]:
    found = candidates(scope, None, name)
    if not found:
        hint = did_you_mean(name, [known for source in scope for known in source.bare])
        raise error(node, f"Invalid column reference '{name}': USING needs it on both sides.{hint}", 10002)
    if len(found) > 1 or name in found[0][0].repeated:
        raise error(node, f"Ambiguous column reference '{name}' in USING. Join with ON instead.", 10007)
    return found[0]


def bind_unique_join(node: UniqueJoin, sides: list[Rows], env: Environment) -> Rows:
    """Keep the keys that every table has, or that a PRESERVE table has."""
    if len({len(keys) for keys in node.args["keys"]}) > 1:
        raise error(node, "Unique join requires the same number of keys for each table.")
    plan: Operator | None = None
    scope: Scope = ()
    joined_keys: list[Expr] = []
    present = []
    for table, side, key_nodes in zip(node.expressions, sides, node.args["keys"], strict=True):
        keys = ExpressionBinder(side.scope, env).arguments(key_nodes)
        marker = Column("_present", TRUE.type)
        marked = extended(side.plan, {marker: TRUE})
        present.append(call("isnotnull", marker))
        scope = _combined(table, scope, side.scope)
        if plan is not None:
            pairs = list(zip(joined_keys, keys, strict=True))
            equal = conjunction([call("=", *join_keys(*pair), context=env.state.functions) for pair in pairs])
            marked = Join(plan, marked, JoinKind.FULL, equal)
            keys = [call("coalesce", *join_keys(*pair)) for pair in pairs]
        plan, joined_keys = marked, keys
    assert plan is not None
    preserved = [test for test, preserve in zip(present, node.args["preserved"], strict=True) if preserve]
    return Rows(filtered(plan, [call("or", *preserved)] if preserved else present), scope)
