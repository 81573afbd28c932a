"""Read, compute and move only the columns that something uses."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from typing import TypeVar

from planner.algebra.projections import select
from planner.plan.expressions import Column, Expr
from planner.plan.operators import (
    Aggregate,
    Operator,
    Project,
    Scan,
    Shared,
    Transform,
    Union,
    Values,
    Window,
    children_first,
    map_children,
)
from planner.rules import RuleContext

E = TypeVar("E", bound=Expr)


def prune_columns(plan: Operator, context: RuleContext) -> Operator:
    nodes = children_first(plan)
    needs: defaultdict[Operator, set[Column]] = defaultdict(set)
    trimmed: dict[Operator, Operator] = {}
    for node in reversed(nodes):  # a shared operator comes after all its readers
        trimmed[node] = slim = _trim(node, needs[node])
        if isinstance(node, Union):
            for branch in node.inputs:
                needs[branch].update(_branch_columns(node, branch, needs[node]))
        else:
            passed = needs[node] if not isinstance(node, Project | Aggregate | Shared | Transform) else set()
            wanted = passed.union(*[expr.columns for expr in slim.expressions])
            for child in node.children:
                needs[child] |= wanted & child.produces

    built: dict[Operator, Operator] = {}
    for node in nodes:
        slim = trimmed[node]
        if isinstance(node, Union):
            branches = (select(built[branch], _branch_columns(node, branch, needs[node])) for branch in node.inputs)
            built[node] = slim.with_children(*branches)
        elif node.copies_rows:
            (child,) = node.children
            built[node] = slim.with_children(
                select(built[child], [c for c in built[child].output if c in needs[child]])
            )
        elif isinstance(node, Window) and needs[node].isdisjoint(node.calls):
            built[node] = built[node.child]
        else:
            built[node] = map_children(slim, built.__getitem__)
    return built[plan]


def _branch_columns(union: Union, branch: Operator, needed: Set[Column]) -> list[Column]:
    return [own for column, own in zip(union.columns, branch.output, strict=True) if column in needed]


def _trim(node: Operator, needed: Set[Column]) -> Operator:
    if len(needed) == len(node.output):
        return node
    match node:
        case Scan() | Union():
            return replace(node, columns=_kept(node.columns, needed))
        case Values():
            places = [place for place, column in enumerate(node.columns) if column in needed]
            return Values(_kept(node.columns, needed), tuple(tuple(row[p] for p in places) for row in node.rows))
        case Project():
            return Project(node.child, _kept_items(node.items, needed))
        case Shared():
            return Shared(node.child, _kept_items(node.items, needed))
        case Aggregate():
            return replace(node, aggregates=_kept_items(node.aggregates, needed))
        case Window():
            return replace(node, calls=_kept_items(node.calls, needed))
    return node


def _kept(columns: Iterable[Column], needed: Set[Column]) -> tuple[Column, ...]:
    return tuple(column for column in columns if column in needed)


def _kept_items(items: Mapping[Column, E], needed: Set[Column]) -> dict[Column, E]:
    return {column: expr for column, expr in items.items() if column in needed}
