"""Let the keys of a join's smaller side filter the scans under its larger side, across vertices where need be."""

from dataclasses import replace

from formats.statistics import ColumnStatistics
from formats.types import DATE, INTEGERS, is_text
from planner.cost.estimates import Estimator
from planner.physical.dag import Dag, Edge
from planner.physical.dag_builder import DagBuilder
from planner.physical.operators import EdgeInput, KeyOrder, Movement, RuntimeFilter
from planner.plan.expressions import Column
from planner.plan.operators import (
    Aggregate,
    Filter,
    Join,
    JoinKind,
    Operator,
    Project,
    Scan,
    Union,
    Window,
    children_first,
    map_children,
)
from planner.tuning import Tuning


def add_runtime_filters(dag: Dag, estimator: Estimator, tuning: Tuning) -> Dag:
    joins = [
        (vertex.name, node)
        for vertex in dag.vertices
        for node in children_first(vertex.root)
        if isinstance(node, Join) and node.keys and node.kind is not JoinKind.FULL
    ]
    if not joins:
        return dag
    planner = _FilterPlanner(dag, estimator, tuning)
    for vertex, join in joins:
        planner.filter_sides(vertex, join)
    return planner.result()


class _FilterPlanner:
    def __init__(self, dag: Dag, estimator: Estimator, tuning: Tuning) -> None:
        self._dag = dag
        self._estimator, self._tuning = estimator, tuning
        self._builder = DagBuilder(dag)
        self._filters: dict[Scan, list[tuple[Column, int, Column, ColumnStatistics]]] = {}

    def filter_sides(self, vertex: str, join: Join) -> None:
        left, right = self._edge_of(join.left), self._edge_of(join.right)
        keys = [key for key in join.keys if not key.null_safe and _is_filterable(key.left)]
        if left and right and self._builder.rows(left) < self._builder.rows(right):
            for key in keys:
                self._push(vertex, join.right, key.right, *self._sent(join.left, key.left))
        elif right and join.kind in (JoinKind.INNER, JoinKind.SEMI):
            for key in keys:
                self._push(vertex, join.left, key.left, *self._sent(join.right, key.right))

    def result(self) -> Dag:
        if not self._filters:
            return self._dag
        for name, vertex in list(self._builder.vertices.items()):
            self._builder.set_root(name, self._filtered(vertex.root))
        return self._builder.finished()

    def _edge_of(self, node: Operator) -> Edge | None:
        return self._builder.edges[node.edge] if isinstance(node, EdgeInput) else None

    def _sent(self, arrival: Operator, column: Column) -> tuple[Edge, Column]:
        """Return the edge that brings the column, and the column as the edge's source knows it."""
        assert isinstance(arrival, EdgeInput)
        edge = self._builder.edges[arrival.edge]
        return edge, edge.columns[arrival.columns.index(column)]

    def _push(self, vertex: str, node: Operator, column: Column, keys: Edge, source: Column) -> None:
        """Follow the column down to the scans that it comes from, as far as dropping its other values is safe."""
        below: list[tuple[Operator, Column]] = []
        match node:
            case Scan():
                self._attach(vertex, node, column, keys, source)
            case EdgeInput():
                edge, column = self._sent(node, column)
                if len(self._dag.outputs[edge.source]) == 1:  # another reader needs all the rows
                    self._push(edge.source, self._builder.vertices[edge.source].root, column, keys, source)
            case Project() if isinstance(origin := node.items[column], Column):
                below = [(node.child, origin)]
            case Filter() if node.predicate.deterministic:
                below = [(node.child, column)]
            case KeyOrder():
                below = [(node.child, column)]
            case Aggregate(keys=grouping, grand_total_id=None) | Window(partition_by=grouping) if column in grouping:
                below = [(node.child, column)]
            case Union():
                below = [(branch, branch.output[node.columns.index(column)]) for branch in node.inputs]
            case Join() if node.kind is not JoinKind.FULL and column in node.left.produces:
                below = [(node.left, column)] + [(node.right, key.right) for key in node.keys if key.left == column]
            case Join(kind=JoinKind.INNER):
                below = [(node.right, column)] + [(node.left, key.left) for key in node.keys if key.right == column]
        for child, origin in below:
            self._push(vertex, child, origin, keys, source)

    def _attach(self, vertex: str, scan: Scan, column: Column, keys: Edge, source: Column) -> None:
        estimate = self._estimator(scan)
        prunes_partitions = any(field.name == column.name for field in scan.table.partition_columns)
        too_small = estimate.rows < max(self._tuning.runtime_filter_min_rows, self._builder.rows(keys))
        if (too_small and not prunes_partitions) or vertex in self._builder.upstream(keys.source):
            return
        if keys.target != vertex or keys.movement is not Movement.BROADCAST:
            keys = self._builder.connect(keys.source, vertex, Movement.BROADCAST, (source,))
        known = self._estimator.statistics(scan).columns.get(column.name, ColumnStatistics())
        values = replace(known, distinct=estimate.spread(column).domain)
        self._filters.setdefault(scan, []).append((column, keys.number, source, values))

    def _filtered(self, node: Operator) -> Operator:
        if not isinstance(node, Scan):
            return map_children(node, self._filtered)
        result: Operator = node
        for arguments in self._filters.get(node, ()):
            result = RuntimeFilter(result, *arguments)
        return result


def _is_filterable(column: Column) -> bool:
    return column.type in INTEGERS or column.type == DATE or is_text(column.type)
