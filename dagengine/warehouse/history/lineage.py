"""Which tables and columns a DAG reads, writes and joins."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from formats.table import Table
from planner.physical.dag import Dag
from planner.physical.operators import EdgeInput
from planner.plan.expressions import Column
from planner.plan.operators import Join, Operator, Project, Scan, Shared, Write, children_first

Origin = tuple[str, str]  # table, column


@dataclass
class Lineage:
    read: dict[str, list[str]] = field(default_factory=dict)  # table: columns
    written: dict[str, list[str]] = field(default_factory=dict)
    joins: list[tuple[str, str, str, str]] = field(default_factory=list)  # table and column of each side


def trace(dags: Iterable[Dag], also_written: Iterable[Table]) -> Lineage:
    lineage, written = Lineage(), list(also_written)
    for dag in dags:
        nodes = [node for vertex in dag.vertices for node in children_first(vertex.root)]
        for node in nodes:
            if isinstance(node, Scan):
                columns = lineage.read.setdefault(node.table.full_name, [])
                columns += [column.name for column in node.columns if column.name not in columns]
            elif isinstance(node, Write) and not node.target.directory:
                written.append(node.target.table)
        if keys := [key for node in nodes if isinstance(node, Join) for key in node.keys]:
            origins = _origins(dag, nodes)
            pairs = [(origins[k.left], origins[k.right]) for k in keys if k.left in origins and k.right in origins]
            lineage.joins += sorted({(*min(pair), *max(pair)) for pair in pairs})
    lineage.written = {t.full_name: [c.name for c in (*t.columns, *t.partition_columns)] for t in written}
    return lineage


def _origins(dag: Dag, nodes: list[Operator]) -> dict[Column, Origin]:
    """A column that is computed from a single other has that one's origin."""
    origins: dict[Column, Origin] = {}
    for node in nodes:
        if isinstance(node, Scan):
            origins |= {column: (node.table.full_name, column.name) for column in node.columns}
        origins |= {column: origins[source] for column, source in _sources(node, dag) if source in origins}
    return origins


def _sources(node: Operator, dag: Dag) -> Iterator[tuple[Column, Column]]:
    if isinstance(node, EdgeInput):
        yield from zip(node.columns, next(e for e in dag.edges if e.number == node.edge).columns, strict=True)
    elif isinstance(node, Project | Shared):
        yield from ((new, old) for new, expr in node.items.items() for old in expr.columns if len(expr.columns) == 1)
