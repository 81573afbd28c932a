"""Read, compute and move only the columns that something uses."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from typing import TypeVar

from planner.algebra.projections import select
from planner.plan import operators as op
from planner.plan.expressions import Column, Expr
from planner.rules import RuleContext

E = TypeVar("E", bound=Expr)


def prune_columns(plan: op.Operator, context: RuleContext) -> op.Operator:
    nodes = op.children_first(plan)
    needs: defaultdict[op.Operator, set[Column]] = defaultdict(set)
    trimmed: dict[op.Operator, op.Operator] = {}
    for node in reversed(nodes):  # a shared operator comes after all its readers
        trimmed[node] = slim = _trim(node, needs[node])
        if isinstance(node, op.Union):
            for branch in node.inputs:
                needs[branch].update(_branch_columns(node, branch, needs[node]))
        else:
            has_own_columns = isinstance(node, op.Project | op.Aggregate | op.Shared | op.Transform)
            passed = set() if has_own_columns else needs[node]
            wanted = passed.union(*[expr.columns for expr in slim.expressions])
            for child in node.children:
                needs[child] |= wanted & child.produces

    built: dict[op.Operator, op.Operator] = {}
    for node in nodes:
        slim = trimmed[node]
        if isinstance(node, op.Union):
            branches = (select(built[branch], _branch_columns(node, branch, needs[node])) for branch in node.inputs)
            built[node] = slim.with_children(*branches)
        elif node.copies_rows:
            (child,) = node.children
            built[node] = slim.with_children(
                select(built[child], [c for c in built[child].output if c in needs[child]])
            )
        elif isinstance(node, op.Window) and needs[node].isdisjoint(node.calls):
            built[node] = built[node.child]
        else:
            built[node] = op.map_children(slim, built.__getitem__)
    return built[plan]


def _branch_columns(union: op.Union, branch: op.Operator, needed: Set[Column]) -> list[Column]:
    return [own for column, own in zip(union.columns, branch.output, strict=True) if column in needed]


def _trim(node: op.Operator, needed: Set[Column]) -> op.Operator:
    if len(needed) == len(node.output):
        return node
    match node:
        case op.Scan() | op.Union():
            return replace(node, columns=_kept(node.columns, needed))
        case op.Values():
            places = [place for place, column in enumerate(node.columns) if column in needed]
            return op.Values(_kept(node.columns, needed), tuple(tuple(row[p] for p in places) for row in node.rows))
        case op.Project():
            return op.Project(node.child, _kept_items(node.items, needed))
        case op.Shared():
            return op.Shared(node.child, _kept_items(node.items, needed))
        case op.Aggregate():
            return replace(node, aggregates=_kept_items(node.aggregates, needed))
        case op.Window():
            return replace(node, calls=_kept_items(node.calls, needed))
    return node


def _kept(columns: Iterable[Column], needed: Set[Column]) -> tuple[Column, ...]:
    return tuple(column for column in columns if column in needed)


def _kept_items(items: Mapping[Column, E], needed: Set[Column]) -> dict[Column, E]:
    return {column: expr for column, expr in items.items() if column in needed}
