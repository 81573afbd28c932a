"""Takes the outer query's columns out of a subquery's plan, so that it runs once and is joined.

Conditions on outer columns are lifted to the top of the plan, where they become the join's. An equality passes an
aggregate, window or limit by becoming one more key of it. Where that is not enough, the plan is joined to the
*domain*, the distinct values of the outer columns, and reads those instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from formats.types import BIGINT
from planner.algebra.predicates import conjunction, conjuncts, filtered, is_call
from planner.algebra.projections import as_columns
from planner.algebra.simplification import factor
from planner.binder.plans import bigint, distinct, extended, numbered, projected, reader
from planner.binder.renaming import with_fresh_columns, with_inputs
from planner.errors import UnsupportedError
from planner.functions import call
from planner.plan import operators as op
from planner.plan.expressions import Column, Expr, substitute

U = TypeVar("U", bound=op.Unary)

_NULL_WITHOUT_ROWS = ("sum", "min", "max", "any_value")


@dataclass(frozen=True)
class Lifted:
    """For one outer row, the rows of `plan` that meet the conditions are those of the correlated plan."""

    plan: op.Operator
    conditions: list[Expr]


class Decorrelator:
    """Joins one subquery to `plan`, the outer query's. Columns of queries further out pass as constants."""

    def __init__(self, plan: op.Operator, subquery: op.Operator) -> None:
        self.plan = plan
        self._correlated: set[op.Operator] = set()
        used: set[Column] = set()
        for node in op.children_first(subquery):
            read = [column for expr in node.expressions for column in expr.columns if column in plan.produces]
            used.update(read)
            if read or any(child in self._correlated for child in node.children):
                self._correlated.add(node)
        self.parameters = frozenset(used)
        self._outer_rows: op.Shared | None = None
        self._shared: dict[op.Operator, Lifted] = {}

    def join(self, rows: Lifted, kind: op.JoinKind) -> None:
        self.plan = op.Join(self.plan, rows.plan, kind, conjunction(rows.conditions))

    def join_aggregates(self, node: op.Aggregate) -> dict[Column, Expr]:
        """Join an aggregate without keys to the outer rows, and return the value of each of its columns."""
        groups = self._grouped(node)
        if not groups.conditions:
            self.join(groups, op.JoinKind.INNER)
            return {column: column for column in node.aggregates}
        self.plan, values = _join_groups(self.plan, groups.plan, groups.conditions, node)
        return values

    def lift(self, node: op.Operator) -> Lifted:
        """The result has all of the node's columns, and maybe more."""
        if node not in self._correlated:
            return Lifted(node, [])
        match node:
            case op.Filter():
                rows = self.lift(node.child)
                local, lifted = self._split(node.predicate)
                return Lifted(filtered(rows.plan, local), rows.conditions + lifted)
            case op.Project():
                rows, node = self._readable(node)
                return Lifted(op.Project(rows.plan, {**node.items, **{c: c for c in _inner(rows)}}), rows.conditions)
            case op.Generate():
                rows, node = self._readable(node)
                return Lifted(node, rows.conditions)
            case op.Aggregate():
                return self._grouped(node) if node.keys else self._one_row_each(node)
            case op.Window():
                rows, node = self._readable(node)
                rows, keys = self.keyed(rows)
                keys = list(dict.fromkeys([*keys, *node.partition_by]))
                return Lifted(replace(node, child=rows.plan, partition_by=tuple(keys)), rows.conditions)
            case op.Limit():
                return self._limited(node)
            case op.Sort() | op.Distribute():
                return self.lift(node.child)
            case op.Join():
                return self._joined(node)
            case op.Union():
                return self._united(node)
            case op.Shared():
                if node.child not in self._shared:
                    self._shared[node.child] = self.lift(node.child)
                rows = self._shared[node.child]
                columns = {column: column.fresh() for column in _inner(rows)}
                plan = op.Shared(rows.plan, {**node.items, **{new: old for old, new in columns.items()}})
                return Lifted(plan, [substitute(condition, columns) for condition in rows.conditions])
        raise UnsupportedError("TRANSFORM cannot read an outer query's columns. Join the tables first.")

    def keyed(self, rows: Lifted) -> tuple[Lifted, list[Column]]:
        """Return the same rows with conditions that fix the value of each returned column, and read no other."""
        fixed: dict[Expr, Expr] = {}
        for condition in rows.conditions:
            if not condition.columns.isdisjoint(rows.plan.produces):
                if (inner := self._inner_side(condition, rows.plan)) is None:
                    rows, domain = self._with_domain(rows)
                    return rows, list(domain.values())
                fixed[condition] = inner
        plan, columns = as_columns(rows.plan, fixed.values())
        conditions = [
            condition.with_args(tuple(columns.get(arg, arg) for arg in condition.args))
            if condition in fixed
            else condition
            for condition in rows.conditions
        ]
        return Lifted(plan, conditions), list(columns.values())

    def _inner_side(self, condition: Expr, plan: op.Operator) -> Expr | None:
        if is_call(condition, "=", "<=>") and condition.deterministic:
            for inner, outer in (condition.args, condition.args[::-1]):
                if inner.columns.isdisjoint(self.parameters) and outer.columns.isdisjoint(plan.produces):
                    return inner
        return None

    def _split(self, condition: Expr | None) -> tuple[list[Expr], list[Expr]]:
        """Return the conjuncts that read no outer column, and the others."""
        parts = conjuncts(None if condition is None else factor(condition))
        local = [part for part in parts if part.columns.isdisjoint(self.parameters)]
        return local, [part for part in parts if not part.columns.isdisjoint(self.parameters)]

    def _domain(self) -> tuple[op.Operator, dict[Column, Column]]:
        if self._outer_rows is None:
            # The outer rows are now read twice. Their columns move up to the main reader, where the query expects them.
            copy = with_fresh_columns(self.plan)
            self.plan = self._outer_rows = op.Shared(copy, dict(zip(self.plan.output, copy.output, strict=True)))
        source, columns = reader(self._outer_rows.child)
        domain = {outer: columns[self._outer_rows.items[outer]] for outer in sorted(self.parameters, key=hash)}
        return distinct(op.Project(source, {column: column for column in domain.values()})), domain

    def _with_domain(self, rows: Lifted) -> tuple[Lifted, dict[Column, Column]]:
        plan, domain = self._domain()
        condition = conjunction([substitute(condition, domain) for condition in rows.conditions])
        return Lifted(op.Join(rows.plan, plan, op.JoinKind.INNER, condition), _same_values(domain)), domain

    def _readable(self, node: U) -> tuple[Lifted, U]:
        """Lift the child, and return the node over it, reading the domain if it needs outer columns."""
        rows = self.lift(node.child)
        domain: dict[Column, Column] = {}
        if any(not expr.columns.isdisjoint(self.parameters) for expr in node.expressions):
            rows, domain = self._with_domain(rows)
        return rows, with_inputs(node, [rows.plan], domain)

    def _grouped(self, node: op.Aggregate) -> Lifted:
        rows, node = self._readable(node)
        rows, keys = self.keyed(rows)
        plan, conditions = rows.plan, rows.conditions
        if node.grouping_sets:
            # A key of every set, placed first, changes no GROUPING__ID. Aggregates may not read a key, so it is a copy.
            copies = {key: key.fresh() for key in keys}
            plan, keys = extended(plan, {new: old for old, new in copies.items()}), list(copies.values())
            conditions = [substitute(condition, copies) for condition in conditions]
        sets = tuple(members.union(keys) for members in node.grouping_sets)
        all_keys = tuple(dict.fromkeys([*keys, *node.keys]))
        return Lifted(replace(node, child=plan, keys=all_keys, grouping_sets=sets), conditions)

    def _one_row_each(self, node: op.Aggregate) -> Lifted:
        inner = replace(node, aggregates={column.fresh(): value for column, value in node.aggregates.items()})
        groups = self._grouped(inner)
        plan, domain = self._domain()
        conditions = [substitute(condition, domain) for condition in groups.conditions]
        plan, values = _join_groups(plan, groups.plan, conditions, inner)
        return Lifted(extended(plan, dict(zip(node.aggregates, values.values(), strict=True))), _same_values(domain))

    def _limited(self, node: op.Limit) -> Lifted:
        order = node.child.keys if isinstance(node.child, op.Sort) else ()
        rows, keys = self.keyed(self.lift(node.child))
        plan = numbered(rows.plan, keys, order)
        kept = call("between", plan.output[-1], bigint(node.offset + 1), bigint(node.offset + node.count))
        return Lifted(op.Filter(plan, kept), rows.conditions)

    def _joined(self, node: op.Join) -> Lifted:
        left, right, kind = self.lift(node.left), self.lift(node.right), node.kind
        local, lifted = self._split(node.condition)
        if kind is op.JoinKind.INNER:
            plan = op.Join(left.plan, right.plan, kind, conjunction(local))
            return Lifted(plan, left.conditions + right.conditions + lifted)
        if kind is op.JoinKind.RIGHT:
            left, right, kind = right, left, op.JoinKind.LEFT
        if kind is not op.JoinKind.FULL and not right.conditions and not lifted:
            return Lifted(op.Join(left.plan, right.plan, kind, node.condition), left.conditions)
        left, domain = self._with_domain(left)
        if kind is not op.JoinKind.FULL:
            matching = [substitute(condition, domain) for condition in lifted + right.conditions]
            return Lifted(op.Join(left.plan, right.plan, kind, conjunction(local + matching)), left.conditions)
        right, other = self._with_domain(right)
        matching = [substitute(condition, domain) for condition in lifted + right.conditions]
        either = {outer: outer.fresh() for outer in domain}
        items = {either[outer]: call("coalesce", domain[outer], other[outer]) for outer in domain}
        return Lifted(
            extended(op.Join(left.plan, right.plan, kind, conjunction(local + matching)), items), _same_values(either)
        )

    def _united(self, node: op.Union) -> Lifted:
        inputs = []
        for branch in node.inputs:
            rows, domain = self._with_domain(self.lift(branch))
            inputs.append(projected(rows.plan, [(c.name, c) for c in (*branch.output, *domain.values())]))
        united = {outer: outer.fresh() for outer in sorted(self.parameters, key=hash)}
        return Lifted(op.Union(tuple(inputs), (*node.columns, *united.values())), _same_values(united))


def _inner(rows: Lifted) -> list[Column]:
    """The plan's columns that the conditions read."""
    return sorted({c for condition in rows.conditions for c in condition.columns if c in rows.plan.produces}, key=hash)


def _same_values(domain: dict[Column, Column]) -> list[Expr]:
    return [call("<=>", inner, outer) for outer, inner in domain.items()]


def _join_groups(
    plan: op.Operator, groups: op.Operator, conditions: Sequence[Expr], node: op.Aggregate
) -> tuple[op.Operator, dict[Column, Expr]]:
    """A row with no group gets what each aggregate gives over no rows: for a count that is 0, not NULL."""
    values: dict[Column, Expr] = {}
    others = {}
    for column, aggregate in node.aggregates.items():
        values[column] = call("coalesce", column, bigint(0)) if aggregate.name == "count" else column
        if aggregate.name not in (*_NULL_WITHOUT_ROWS, "count"):
            others[column.fresh()] = column
    if not others:
        return op.Join(plan, groups, op.JoinKind.LEFT, conjunction(conditions)), values

    matched = Column("_matched", BIGINT)
    plan = op.Join(plan, extended(groups, {matched: bigint(1)}), op.JoinKind.LEFT, conjunction(conditions))
    inputs = {c: c.fresh() for column in others.values() for c in node.aggregates[column].columns}
    no_rows = op.Aggregate(node.child, (), {empty: node.aggregates[column] for empty, column in others.items()})
    values.update({column: call("if", call("isnull", matched), empty, column) for empty, column in others.items()})
    empty_result = with_inputs(no_rows, [op.Values(tuple(inputs.values()), ())], inputs)
    return op.Join(plan, empty_result, op.JoinKind.INNER), values
