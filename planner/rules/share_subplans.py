"""Compute once an aggregate or window that a statement holds several times, as it does a CTE's."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import fields, is_dataclass

from formats.table import Table
from planner.plan.expressions import Column, Expr, Literal
from planner.plan.operators import Aggregate, Operator, Scan, Shared, Transform, Window, children_first, map_children
from planner.rules import RuleContext


def share_subplans(plan: Operator, context: RuleContext) -> Operator:
    nodes = children_first(plan)
    tables = [node.table.full_name for node in nodes if isinstance(node, Scan)]
    if len(set(tables)) == len(tables) or sum(isinstance(node, Aggregate | Window) for node in nodes) < 2:
        return plan
    numbers: dict[Hashable, int] = {}
    prints: dict[Operator, int] = {}
    for node in nodes:
        prints[node] = numbers.setdefault(_fingerprint(node, prints), len(numbers))

    # Copies inside a copy that is shared as a whole do not count.
    copies: Counter[int] = Counter()
    pending, seen = [plan], set()
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            copies[prints[node]] += isinstance(node, Aggregate | Window)
            pending.extend(node.children if copies[prints[node]] <= 1 else ())

    sources: dict[int, Operator] = {}
    done: dict[Operator, Operator] = {}

    def visit(node: Operator) -> Operator:
        if node not in done:
            if copies[prints[node]] < 2:
                done[node] = map_children(node, visit)
            else:
                if prints[node] not in sources:
                    sources[prints[node]] = map_children(node, visit)
                source = sources[prints[node]]
                done[node] = Shared(source, dict(zip(node.output, source.output, strict=True)))
        return done[node]

    return visit(plan)


def _fingerprint(node: Operator, prints: Mapping[Operator, int]) -> Hashable:
    """Describe what the node computes, with columns known by position instead of id."""
    if isinstance(node, Transform) or not all(expr.deterministic for expr in node.expressions):
        return node
    if isinstance(node, Scan):
        partitions = tuple(partition.values for partition in node.partitions)
        return node.table.full_name, tuple(column.name for column in node.columns), partitions, node.bucket_files
    columns = [column for child in node.children for column in child.output]
    places = {column: place for place, column in reversed(list(enumerate([*columns, *node.output])))}

    def describe(value: object) -> Hashable:
        match value:
            case Column():
                return places.get(value, value), value.type
            case Literal():
                return value
            case Operator():
                return prints[value]
            case Mapping():
                return tuple(map(describe, value.items()))
            case tuple():
                return tuple(map(describe, value))
            case frozenset():
                return frozenset(map(describe, value))
            case Expr():
                return tuple(
                    describe(part) if name == "args" else part
                    for name, part in ((f.name, getattr(value, f.name)) for f in fields(value))  # type: ignore[arg-type]
                )
        if is_dataclass(value) and not isinstance(value, Table):
            return tuple(describe(getattr(value, f.name)) for f in fields(value))
        return repr(value)

    return type(node), *(describe(getattr(node, f.name)) for f in fields(node))
