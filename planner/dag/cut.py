"""The tez cut: a vertex for each pipeline between exchanges."""

from dataclasses import replace

from planner.dag.graph import Dag, Edge, Vertex
from planner.plan.operators import Operator, Shared, map_children
from planner.plan.physical import EdgeInput, Exchange, Movement
from planner.rules.estimates import Estimator


def cut_into_vertices(plan: Operator, estimator: Estimator) -> Dag:
    vertices: dict[Operator, Vertex] = {}
    edges: list[Edge] = []

    def vertex_of(root: Operator) -> Vertex:
        if root in vertices:
            return vertices[root]
        arriving: list[int] = []

        def detach(node: Operator) -> Operator:
            if not isinstance(node, Exchange | Shared):
                return map_children(node, detach)
            source = vertex_of(node.child).name
            if isinstance(node, Shared):
                edge = Edge(len(edges), source, "", Movement.FORWARD, tuple(node.items.values()))
            else:
                edge = Edge(len(edges), source, "", node.movement, node.output, node.keys, node.sort_keys)
            edges.append(edge)
            arriving.append(edge.number)
            return EdgeInput(edge.number, node.output)

        pipeline = detach(root)
        shuffled = any(edges[number].is_shuffle for number in arriving)
        name = f"{'Reducer' if shuffled else 'Map'} {len(vertices) + 1}"
        for number in arriving:
            edges[number] = replace(edges[number], target=name)
        vertices[root] = Vertex(name, pipeline, estimator.rows(root))
        return vertices[root]

    for sink in plan.children:
        vertex_of(sink)
    return Dag("tez", tuple(vertices.values()), tuple(edges))
