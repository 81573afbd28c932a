"""The tez cut: a vertex for each pipeline between exchanges."""

from dataclasses import replace

from planner.cost.estimates import Estimator
from planner.physical.dag import Dag, Edge, Vertex, VertexKind
from planner.physical.operators import EdgeInput, Exchange, Movement
from planner.plan.operators import Operator, Shared, map_children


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
            shared = node if isinstance(node, Shared) else node.child
            names = shared.items if isinstance(shared, Shared) else {column: column for column in node.output}
            source = vertex_of(shared.child if isinstance(shared, Shared) else shared).name
            edge = Edge(len(edges), source, "", Movement.FORWARD, tuple(names.values()))
            if isinstance(node, Exchange):
                keys = tuple(names[key] for key in node.keys)
                sort_keys = tuple(replace(key, column=names[key.column]) for key in node.sort_keys)
                edge = replace(edge, movement=node.movement, keys=keys, sort_keys=sort_keys)
            edges.append(edge)
            arriving.append(edge.number)
            return EdgeInput(edge.number, node.output)

        pipeline = detach(root)
        kind = VertexKind.REDUCER if any(edges[number].is_shuffle for number in arriving) else VertexKind.MAP
        name = kind.named(len(vertices) + 1)
        for number in arriving:
            edges[number] = replace(edges[number], target=name)
        vertices[root] = Vertex(name, kind, pipeline, estimator.rows(root))
        return vertices[root]

    for sink in plan.children:
        vertex_of(sink)
    return Dag("tez", tuple(vertices.values()), tuple(edges))
