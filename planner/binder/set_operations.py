"""UNION, INTERSECT and EXCEPT. Hive applies them from left to right."""

from dataclasses import replace

from sqlglot import exp

from formats.types import HiveType
from planner.algebra.predicates import conjunction
from planner.algebra.projections import select
from planner.binder.context import Environment
from planner.binder.errors import error
from planner.binder.plans import distinct, numbered, projected
from planner.binder.scopes import Relation
from planner.functions import call, cast, union_type
from planner.hiveql.query import UNION_ALIAS
from planner.plan.expressions import Column
from planner.plan.operators import Join, JoinKind, Operator, Union


def bind_set_operation(query: exp.Expr, env: Environment) -> Relation:
    steps = []
    while isinstance(query, exp.SetOperation):
        steps.append(query)
        query = query.this
    env, depth = replace(env, level=env.level + 1), env.state.depth
    first = env.bind_query(query)
    # A run of unions becomes one operator, however long it is.
    inputs, types, unique = [first.plan], [column.type for column in first.plan.output], False
    for step in reversed(steps):
        right = env.bind_query(step.expression).plan
        is_union, wider = isinstance(step, exp.Union), _common_types(step, types, right)
        if not is_union or (unique and not step.args["distinct"]):
            env.state.descend(step, 2)
            inputs, unique = [_union(inputs, unique)], False
        if wider != types:
            inputs, types = [_converted(plan, wider) for plan in inputs], wider
        right = _converted(right, types)
        if is_union:
            inputs.append(right)
            unique = step.args["distinct"]
        else:
            inputs = [_filtered_by(step, inputs[0], right)]
    env.state.depth = depth
    return Relation(_union(inputs, unique), first.names, [UNION_ALIAS] * len(types))


def _common_types(step: exp.SetOperation, types: list[HiveType], right: Operator) -> list[HiveType]:
    problem = f"Schema of both sides of {step.key} should match"
    if len(types) != len(right.output):
        raise error(step, f"{problem}: the left has {len(types)} columns and the right {len(right.output)}.")
    common = []
    for place, (left, column) in enumerate(zip(types, right.output, strict=True), 1):
        if (both := left if left == column.type else union_type(left, column.type)) is None:
            raise error(step, f"{problem}: column {place} is {left} on the left and {column.type} on the right.")
        common.append(both)
    return common


def _converted(plan: Operator, types: list[HiveType]) -> Operator:
    if [column.type for column in plan.output] == types:
        return plan
    return projected(plan, [(column.name, cast(column, kind)) for column, kind in zip(plan.output, types, strict=True)])


def _union(inputs: list[Operator], unique: bool) -> Operator:
    plan = inputs[0] if len(inputs) == 1 else Union(tuple(inputs), tuple(map(Column.fresh, inputs[0].output)))
    return distinct(plan) if unique else plan


def _filtered_by(step: exp.SetOperation, left: Operator, right: Operator) -> Operator:
    columns = left.output
    if not step.args["distinct"]:
        # The nth copy of a row matches the other side's nth copy.
        left, right = numbered(left, left.output), numbered(right, right.output)
    same = conjunction([call("<=>", *pair) for pair in zip(left.output, right.output, strict=True)])
    join = Join(left, right, JoinKind.SEMI if isinstance(step, exp.Intersect) else JoinKind.ANTI, same)
    return distinct(join) if step.args["distinct"] else select(join, columns)
