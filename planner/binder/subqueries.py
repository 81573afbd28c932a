"""Subqueries in expressions become joins.

Binding one gives a column that stands for its value. Once the plan that the expression reads is known, a join defines
that column. A subquery that is a whole conjunct of a filter needs no value: it becomes a semi or anti join.
"""

from collections.abc import Iterable
from dataclasses import replace

from sqlglot import exp

from formats.types import BOOLEAN
from planner.algebra.predicates import conjunction, conjuncts, filtered, is_call
from planner.binder.context import Environment, Subquery
from planner.binder.correlation import Decorrelator, Lifted
from planner.binder.errors import error
from planner.binder.plans import bigint, distinct, extended, primitive_aggregate, projected, reader
from planner.functions import call, cast, comparison_type
from planner.plan.expressions import FALSE, TRUE, Column, Expr, Literal, substitute
from planner.plan.operators import Aggregate, Filter, JoinKind, Limit, Operator, Project, Sort, children_first

_UNKNOWN = Literal(None, BOOLEAN)


def bind_subquery(node: exp.Expr, plan: Operator, operand: Expr | None, env: Environment) -> Column:
    if isinstance(node, exp.Exists):
        subquery = Subquery(_any_rows(plan), exists=True)
    elif len(plan.output) != 1:
        raise error(node, f"Invalid SubQuery expression: it must give one column, not {len(plan.output)}.", 10250)
    elif operand is not None and comparison_type(operand.type, plan.output[0].type) is None:
        raise error(node, f"IN cannot compare {operand.type} with the subquery's {plan.output[0].type}.", 10014)
    else:
        subquery = Subquery(plan, operand=operand)
    value = Column("_subquery", plan.output[0].type if isinstance(node, exp.Subquery) else BOOLEAN)
    env.state.subqueries[value] = subquery
    return value


def _any_rows(plan: Operator) -> Operator:
    """Drop the last steps that cannot change whether there are rows."""
    while isinstance(plan, Project | Sort) or (isinstance(plan, Limit) and plan.count and not plan.offset):
        plan = plan.child
    return plan


def has_subquery(value: Expr, env: Environment) -> bool:
    waiting = env.state.subqueries
    return bool(waiting) and any(column in waiting for column in value.columns)


def columns_read(column: Column, env: Environment) -> set[Column]:
    """Return every column that a waiting subquery or its operand reads."""
    subquery = env.state.subqueries[column]
    read = {each for node in children_first(subquery.plan) for value in node.expressions for each in value.columns}
    for each in subquery.operand.columns if subquery.operand else ():
        read |= columns_read(each, env) if each in env.state.subqueries else {each}
    return read


def join_subqueries(plan: Operator, values: Iterable[Expr], env: Environment) -> Operator:
    """Extend the plan with the column of each subquery that the values read."""
    if not (waiting := env.state.subqueries):
        return plan
    items: dict[Column, Expr] = {}
    for column in sorted({column for value in values for column in value.columns if column in waiting}, key=hash):
        if subquery := waiting.pop(column, None):
            if subquery.operand is not None and any(c in waiting or c in items for c in subquery.operand.columns):
                plan, items = join_subqueries(extended(plan, items), [subquery.operand], env), {}
            plan, subquery = _fix_operand(plan, subquery)
            outer = Decorrelator(plan, subquery.plan)
            items[column] = _value(outer, subquery)
            plan = outer.plan
    return extended(plan, items)


def filter_rows(plan: Operator, condition: Expr, env: Environment) -> Operator:
    if not has_subquery(condition, env):
        return plan if condition == TRUE else Filter(plan, condition)
    waiting, parts = env.state.subqueries, conjuncts(condition)
    with_subqueries = [part for part in parts if has_subquery(part, env)]
    plan = filtered(plan, [part for part in parts if not has_subquery(part, env)])
    remaining = []
    for part in with_subqueries:
        negated = is_call(part, "not")
        column = part.args[0] if negated else part
        subquery = waiting.get(column) if isinstance(column, Column) else None
        if subquery is None or not (subquery.exists or subquery.operand) or _is_read_twice(column, with_subqueries):
            remaining.append(part)
            continue
        assert isinstance(column, Column)
        del waiting[column]
        plan = join_subqueries(plan, [subquery.operand] if subquery.operand else [], env)
        plan, subquery = _fix_operand(plan, subquery)
        plan = _keep_rows(Decorrelator(plan, subquery.plan), subquery, negated)
    return filtered(join_subqueries(plan, remaining, env), remaining)


def _fix_operand(plan: Operator, subquery: Subquery) -> tuple[Operator, Subquery]:
    """Draw a random operand once for each row, not once for each value that it is compared with."""
    if subquery.operand is None or subquery.operand.deterministic:
        return plan, subquery
    drawn = Column("_operand", subquery.operand.type)
    return extended(plan, {drawn: subquery.operand}), replace(subquery, operand=drawn)


def _is_read_twice(column: Expr, parts: list[Expr]) -> bool:
    """As it can be through a macro or BETWEEN."""
    return sum(column in part.columns for part in parts) > 1


def _keep_rows(outer: Decorrelator, subquery: Subquery, negated: bool) -> Operator:
    plan, operand = subquery.plan, subquery.operand
    if (value := _single_row_value(outer, subquery)) is not None:
        return Filter(outer.plan, call("not", value) if negated else value)
    if operand is not None and negated:
        matches, count, known = _count_candidates(outer, plan, operand)
        outer.join(matches, JoinKind.ANTI)
        no_nulls = call("and", call("isnotnull", operand), call("=", known, count))
        return Filter(outer.plan, call("or", _is_zero(count), no_nulls))
    rows = outer.lift(plan)
    if operand is not None:
        rows = Lifted(rows.plan, [*rows.conditions, _equals(operand, plan.output[0])])
    elif not rows.conditions:
        rows = Lifted(Limit(rows.plan, 1), [])
    outer.join(rows, JoinKind.ANTI if negated else JoinKind.SEMI)
    return outer.plan


def _value(outer: Decorrelator, subquery: Subquery) -> Expr:
    """Join what the subquery's value needs to the outer plan, keeping its rows, and return the value."""
    plan, operand = subquery.plan, subquery.operand
    if (value := _single_row_value(outer, subquery)) is not None:
        return value
    count = Column("_count", bigint(0).type)
    counted = {count: primitive_aggregate("count")}
    if subquery.exists:
        rows = plan if outer.parameters else Limit(plan, 1)
        return call(">", outer.join_aggregates(Aggregate(rows, (), counted))[count], bigint(0))
    if operand is not None:
        matches, total, known = _count_candidates(outer, plan, operand)
        outer.join(matches, JoinKind.LEFT)
        found = call("isnotnull", matches.plan.output[0])
        unknown = call("or", call("isnull", operand), call("<", known, total))
        return call("when", found, TRUE, _is_zero(total), FALSE, unknown, _UNKNOWN, FALSE)

    first = plan.output[0].fresh()
    summary = Aggregate(plan, (), counted | {first: primitive_aggregate("any_value", plan.output[0])})
    if not outer.parameters:
        checked = Filter(summary, call("sq_count_check", count))
        outer.join(Lifted(projected(checked, [(first.name, first)]), []), JoinKind.INNER)
        return first
    values = outer.join_aggregates(summary)
    return call("if", call("sq_count_check", values[count]), values[first], Literal(None, first.type))


def _equals(operand: Expr, value: Expr) -> Expr:
    common = comparison_type(operand.type, value.type) or value.type
    return call("=", cast(operand, common), cast(value, common))


def _is_zero(count: Expr) -> Expr:
    return call("=", call("coalesce", count, bigint(0)), bigint(0))


def _count_candidates(outer: Decorrelator, plan: Operator, operand: Expr) -> tuple[Lifted, Column, Column]:
    """Join in how many distinct values IN has to choose from, and how many of those are not NULL.

    Return the values too, as the first column of rows that match where they equal the operand.
    """
    value = plan.output[0]
    rows, keys = outer.keyed(outer.lift(plan))
    shared = distinct(Project(rows.plan, {column: column for column in (value, *keys)}))

    source, columns = reader(shared)
    count, known = Column("_count", bigint(0).type), Column("_known", bigint(0).type)
    counts = {count: primitive_aggregate("count"), known: primitive_aggregate("count", columns[value])}
    summary = Aggregate(source, tuple(columns[key] for key in keys), counts)
    conditions = [substitute(condition, columns) for condition in rows.conditions]
    outer.join(Lifted(summary, conditions), JoinKind.LEFT if conditions else JoinKind.INNER)

    matches: Operator
    matches, columns = reader(shared)
    conditions = [substitute(condition, columns) for condition in rows.conditions]
    common = comparison_type(operand.type, value.type) or value.type
    if common != value.type:
        # Distinct values may be equal after the cast. As in Hive, one that the cast makes NULL matches nothing.
        converted = [cast(columns[value], common), *(columns[key] for key in keys)]
        matches = distinct(projected(matches, [("_value", item) for item in converted]))
    return Lifted(matches, [*conditions, _equals(operand, matches.output[0])]), count, known


def _single_row_value(outer: Decorrelator, subquery: Subquery) -> Expr | None:
    """Serve a subquery that aggregates to one row, which HAVING may remove. Return None for any other."""
    steps, source = [], subquery.plan
    while isinstance(source, Project | Filter):
        steps.append(source)
        source = source.child
    if not isinstance(source, Aggregate) or source.keys:
        return None
    if not outer.parameters and not subquery.exists and all(isinstance(step, Project) for step in steps):
        outer.join(Lifted(subquery.plan, []), JoinKind.INNER)
        steps, values = [], {}
    else:
        values = outer.join_aggregates(source)
    tests = []
    for step in reversed(steps):
        if isinstance(step, Filter):
            tests.append(call("istrue", substitute(step.predicate, values)))
        else:
            values = {column: substitute(item, values) for column, item in step.items.items()}
    present = conjunction(tests)
    if subquery.exists:
        return present or TRUE
    value = substitute(subquery.plan.output[0], values)
    if subquery.operand is not None:
        return conjunction([*tests, _equals(subquery.operand, value)]) or TRUE
    return call("if", present, value, Literal(None, value.type)) if present else value
