"""Turning a map join into a shuffle join while the DAG runs, once its broadcast has proved too large."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count

from planner.physical.dag import Dag, Edge, Vertex, VertexKind
from planner.physical.operators import EdgeInput, MapJoin, Movement, PartialAggregate, RuntimeFilter, ShuffleJoin
from planner.plan.immutable import converted
from planner.plan.operators import (
    Expand,
    Fetch,
    Filter,
    Generate,
    Join,
    Limit,
    Operator,
    Project,
    Sort,
    Values,
    Write,
    rewrite,
    swapped,
    walk,
)


@dataclass(frozen=True)
class Reshuffled:
    """The vertex now ends below the join. One new vertex partitions the broadcast, and another does the rest."""

    dag: Dag
    partitioner: Vertex
    joiner: Vertex
    broadcast: int
    copies: Mapping[int, int]  # new edges, each with the old one whose rows it carries


def reshuffle(dag: Dag, vertex: Vertex, too_large: Mapping[int, int]) -> Reshuffled | None:
    """`too_large` has the rows of the vertex's oversize edges. Return None if no join of theirs can be moved."""
    movable = (join for join in _movable_joins(dag, vertex) if _edge_of(join) in too_large)
    if dag.engine != "tez" or (join := next(movable, None)) is None:
        return None
    broadcast, numbers = _edge_of(join), count(max(edge.number for edge in dag.edges) + 1)
    names = VertexKind.MAP.named(len(dag.vertices) + 1), VertexKind.REDUCER.named(len(dag.vertices) + 2)
    sides = zip(
        (vertex.name, names[0]), join.children, zip(*((k.left, k.right) for k in join.keys), strict=True), strict=True
    )
    shuffles = [Edge(next(numbers), name, names[1], Movement.SHUFFLE, side.output, keys) for name, side, keys in sides]
    left, right = (EdgeInput(edge.number, edge.columns) for edge in shuffles)
    root = swapped(vertex.root, join, converted(join, ShuffleJoin, left=left, right=right))
    above = {node.edge for node in walk(root) if isinstance(node, EdgeInput)}
    # An edge that filters the scan below and feeds a join above now goes to two vertices.
    filters = {node.edge for node in walk(join.left) if isinstance(node, RuntimeFilter)}
    copy_of = {edge: next(numbers) for edge in sorted(filters & above)}

    def refiltered(node: Operator) -> Operator:
        if not isinstance(node, RuntimeFilter):
            return node
        return node.child if node.edge == broadcast else replace(node, edge=copy_of.get(node.edge, node.edge))

    def rerouted(edge: Edge) -> Edge:
        if edge.number == broadcast:
            return replace(edge, target=names[0], movement=Movement.FORWARD)
        if edge.number in above:
            return replace(edge, target=names[1])
        return replace(edge, source=names[1]) if edge.source == vertex.name else edge

    rows = too_large[broadcast]  # the side that streams was thought to be the larger
    lower = Vertex(vertex.name, vertex.kind, rewrite(join.left, refiltered), max(rows, vertex.estimated_rows))
    partitioner = Vertex(names[0], VertexKind.MAP, join.right, rows)
    joiner = Vertex(names[1], VertexKind.REDUCER, root, vertex.estimated_rows)
    place = dag.vertices.index(vertex)
    vertices = (*dag.vertices[:place], lower, partitioner, joiner, *dag.vertices[place + 1 :])
    copies = [replace(edge, number=copy_of[edge.number]) for edge in dag.edges if edge.number in copy_of]
    changed = replace(dag, vertices=vertices, edges=(*map(rerouted, dag.edges), *shuffles, *copies))
    return Reshuffled(changed, partitioner, joiner, broadcast, {new: old for old, new in copy_of.items()})


def _edge_of(join: Join) -> int:
    assert isinstance(join.right, EdgeInput)
    return join.right.edge


def _movable_joins(dag: Dag, vertex: Vertex) -> Iterator[Join]:
    """Yield the map joins above which nothing relies on how the rows lie among the vertex's tasks."""
    inputs = dag.inputs[vertex.name]
    is_one_task = any(isinstance(node, Limit | Values) for node in walk(vertex.root))
    if is_one_task or any(edge.sort_keys or edge.movement is Movement.GATHER for edge in inputs):
        return
    node = vertex.root
    while True:
        match node:
            case MapJoin():
                yield from [node] if node.keys else ()
            case Filter() | Project() | Generate() | Expand() | Fetch() | Write(bucket=None):
                pass
            case PartialAggregate() | Sort(limit=int()):  # a later vertex finishes these
                pass
            case _:
                return
        node = node.children[0]
