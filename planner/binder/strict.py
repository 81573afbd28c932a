"""Hive's strict checks, which refuse a query that is likely to be a costly mistake."""

from sqlglot import exp

from planner.algebra.partitions import partition_columns
from planner.algebra.predicates import conjuncts
from planner.binder.context import Environment
from planner.binder.errors import error
from planner.errors import SemanticError
from planner.plan.expressions import Column
from planner.plan.operators import Filter, Join, Operator, Project, Scan, Shared, Union, walk
from planner.settings import Setting, Settings, language


def _refusal(what: str, check: Setting[bool]) -> str:
    return (
        f"{what} are disabled for safety reasons. To allow them, set {check.name} to false and make sure that "
        f"{language.STRICT_MODE.name} is not strict."
    )


def check_order_has_limit(node: exp.Expr, settings: Settings) -> None:
    if language.is_strict(language.STRICT_ORDER, settings):
        raise error(node, _refusal("Order by-s without limit", language.STRICT_ORDER))


def check_plan(plan: Operator, env: Environment) -> None:
    cartesian, partitions = (
        language.is_strict(c, env.settings) for c in (language.STRICT_CARTESIAN, language.STRICT_PARTITIONS)
    )
    if not cartesian and not partitions:
        return
    tested = _tested_columns(plan)
    if cartesian:
        for node, join in env.state.joins:
            if not any(columns & join.left.produces and columns & join.right.produces for columns in tested):
                raise error(node, _refusal("Cartesian products", language.STRICT_CARTESIAN))
    if partitions:
        filtered = set().union(*tested)
        for scan in walk(plan):
            if isinstance(scan, Scan) and scan.table.partition_columns and filtered.isdisjoint(partition_columns(scan)):
                what = f"Queries against partitioned tables without a partition filter ({scan.table.name} has none)"
                raise SemanticError(_refusal(what, language.STRICT_PARTITIONS) + " [Error 10056]")


def _tested_columns(plan: Operator) -> list[set[Column]]:
    """For each conjunct of a filter or join, the columns that it reads and those that they are computed from."""
    sources: dict[Column, set[Column]] = {}
    tested: list[set[Column]] = []
    for node in walk(plan):
        if isinstance(node, Project | Shared):
            for column, value in node.items.items():
                sources.setdefault(column, set()).update(value.columns)
        elif isinstance(node, Union):
            for column, *inputs in zip(node.columns, *(branch.output for branch in node.inputs), strict=True):
                sources[column] = set(inputs)
        elif isinstance(node, Filter | Join):
            tested += [set(part.columns) for condition in node.expressions for part in conjuncts(condition)]
    for columns in tested:
        pending = list(columns)
        while pending:
            new = sources.get(pending.pop(), set()) - columns
            columns |= new
            pending += new
    return tested
