"""A DAG while a rule adds vertices and edges to it."""

from dataclasses import replace
from graphlib import TopologicalSorter

from planner.physical.dag import Dag, Edge, Vertex, VertexKind
from planner.physical.operators import Movement
from planner.plan.expressions import Column
from planner.plan.operators import Operator


class DagBuilder:
    def __init__(self, dag: Dag) -> None:
        self.vertices = {vertex.name: vertex for vertex in dag.vertices}
        self.edges = list(dag.edges)
        self._engine = dag.engine
        self._sources = {vertex.name: {edge.source for edge in dag.inputs[vertex.name]} for vertex in dag.vertices}

    def add_map(self, root: Operator, rows: float) -> str:
        name = VertexKind.MAP.named(len(self.vertices) + 1)
        self.vertices[name], self._sources[name] = Vertex(name, VertexKind.MAP, root, rows), set()
        return name

    def set_root(self, vertex: str, root: Operator) -> None:
        self.vertices[vertex] = replace(self.vertices[vertex], root=root)

    def connect(self, source: str, target: str, movement: Movement, columns: tuple[Column, ...]) -> Edge:
        self.edges.append(edge := Edge(len(self.edges), source, target, movement, columns))
        self._sources[target].add(source)
        return edge

    def rows(self, edge: Edge) -> float:
        return self.vertices[edge.source].estimated_rows

    def upstream(self, vertex: str) -> set[str]:
        """The vertex and all that it waits for."""
        pending, seen = [vertex], set()
        while pending:
            if (name := pending.pop()) not in seen:
                seen.add(name)
                pending.extend(self._sources[name])
        return seen

    def finished(self) -> Dag:
        order = TopologicalSorter(self._sources).static_order()
        return Dag(self._engine, tuple(self.vertices[name] for name in order), tuple(self.edges))
