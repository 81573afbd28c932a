"""The mr cut: the same vertices, grouped into jobs of one map phase and at most one reduce phase."""

from dataclasses import replace

from planner.physical.dag import Dag, Edge, Vertex, VertexKind
from planner.physical.operators import EdgeInput, Movement
from planner.plan.expressions import SortKey


def cut_into_jobs(dag: Dag) -> Dag:
    names: dict[str, str] = {}
    vertices: list[Vertex] = []
    edges = {edge.number: _on_disk(edge) for edge in dag.edges}

    def add(vertex: Vertex, job: int) -> None:
        names[vertex.name] = vertex.kind.named(len(vertices) + 1)
        vertices.append(replace(vertex, name=names[vertex.name], job=job))

    def is_map_phase(vertex: Vertex) -> bool:
        """Whether the vertex can share a job with the reducer that reads it."""
        leaving = dag.outputs[vertex.name]
        return not vertex.is_reducer and len(leaving) == 1 and leaving[0].is_shuffle

    def reread(edge: Edge) -> Vertex:
        """Return a map vertex that reads an earlier job's output back, only to shuffle it."""
        number, name = len(edges), f"Map of edge {edge.number}"
        edges[number] = Edge(number, edge.source, name, Movement.FORWARD, edge.columns, on_disk=True)
        edges[edge.number] = replace(edges[edge.number], source=name)
        return Vertex(name, VertexKind.MAP, EdgeInput(number, edge.columns), dag.vertex(edge.source).estimated_rows)

    for job, last in enumerate((vertex for vertex in dag.vertices if not is_map_phase(vertex)), 1):
        for edge in dag.inputs[last.name]:
            if edge.is_shuffle:
                source = dag.vertex(edge.source)
                add(source if is_map_phase(source) else reread(edge), job)
        add(last, job)
    renamed = (replace(edge, source=names[edge.source], target=names[edge.target]) for edge in edges.values())
    return Dag("mr", tuple(vertices), tuple(renamed))


def _on_disk(edge: Edge) -> Edge:
    """MapReduce sorts all map output, by its keys unless the query asks for another order."""
    return replace(edge, on_disk=True, sort_keys=edge.sort_keys or tuple(SortKey(key) for key in edge.keys))
