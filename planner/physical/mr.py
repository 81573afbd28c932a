"""The mr cut: vertices grouped into jobs of one map phase and at most one reduce phase, each after its local tasks."""

from dataclasses import replace

from planner.physical.dag import Dag, Edge, Vertex, VertexKind
from planner.physical.operators import EdgeInput, Movement
from planner.plan.expressions import SortKey
from planner.plan.operators import Fetch, Filter, Generate, Limit, Project, Scan, Values, walk
from planner.settings import Settings
from planner.settings.execution import PARALLEL_JOBS
from planner.settings.language import FETCH_CONVERSION


def cut_into_jobs(dag: Dag, settings: Settings) -> Dag:
    if len(dag.vertices) == 1 and _needs_no_job(dag.vertices[0], settings[FETCH_CONVERSION].lower()):
        return Dag("mr", (replace(dag.vertices[0], name=VertexKind.FETCH.named(1), kind=VertexKind.FETCH),), ())
    return replace(_Jobs(dag).cut(), parallel_jobs=settings[PARALLEL_JOBS])


def _needs_no_job(vertex: Vertex, conversion: str) -> bool:
    """Whether Hive's client would read the table itself."""
    nodes = list(walk(vertex.root))
    if conversion == "none" or not isinstance(vertex.root, Fetch):
        return False
    if conversion == "minimal":
        computes = any(node.output != node.expressions for node in nodes if isinstance(node, Project))
        return not computes and all(isinstance(node, Fetch | Limit | Project | Scan | Values) for node in nodes)
    return all(isinstance(node, Fetch | Limit | Project | Filter | Generate | Scan | Values) for node in nodes)


class _Jobs:
    def __init__(self, dag: Dag) -> None:
        self._dag = dag
        self._edges = {edge.number: _on_disk(edge) for edge in dag.edges}
        self._taken: set[str] = set()  # the vertices that have a job

    def cut(self) -> Dag:
        jobs = []
        for vertex in self._dag.vertices:
            if not (vertex.name in self._taken or self._is_map_phase(vertex) or self._is_local_task(vertex)):
                members = self._with_feeders(vertex) + self._branches(vertex)
                self._taken.update(member.name for member in members)
                jobs.append(sorted(members, key=lambda member: not member.is_local))
        ordered = [replace(vertex, job=job) for job, members in enumerate(jobs, 1) for vertex in members]
        names = {vertex.name: vertex.kind.named(number) for number, vertex in enumerate(ordered, 1)}
        vertices = (replace(vertex, name=names[vertex.name]) for vertex in ordered)
        edges = (replace(edge, source=names[edge.source], target=names[edge.target]) for edge in self._edges.values())
        return Dag("mr", tuple(vertices), tuple(edges))

    def _only_output(self, vertex: Vertex) -> Edge | None:
        leaving = self._dag.outputs[vertex.name]
        return leaving[0] if len(leaving) == 1 and not vertex.is_reducer and vertex.name not in self._taken else None

    def _is_map_phase(self, vertex: Vertex) -> bool:
        """Whether the vertex can share a job with the reducer that reads it."""
        return (edge := self._only_output(vertex)) is not None and edge.is_shuffle

    def _is_local_task(self, vertex: Vertex) -> bool:
        return (edge := self._only_output(vertex)) is not None and edge.movement is Movement.BROADCAST

    def _with_feeders(self, vertex: Vertex) -> list[Vertex]:
        """List the map vertices that shuffle to the vertex and the local tasks that they need, then the vertex."""
        members = []
        for edge in self._dag.inputs[vertex.name]:
            source = self._dag.vertex(edge.source)
            if self._is_map_phase(source):
                members += self._with_feeders(source)
            elif self._is_local_task(source):
                members += self._with_feeders(replace(source, kind=VertexKind.LOCAL))
            elif edge.movement is not Movement.FORWARD:
                members.append(self._reread(edge))
        return [*members, vertex]

    def _branches(self, fork: Vertex) -> list[Vertex]:
        """List what shares the job of a vertex that has several readers, as a multi-insert's FROM has.

        They run in the same phase. If that is the map phase, the first that needs a reducer gets the job's.
        """
        dag = self._dag
        if len(dag.outputs[fork.name]) < 2:
            return []
        branches, shuffles = [], []
        for edge in dag.outputs[fork.name]:
            target = dag.vertex(edge.target)
            is_only_input = sum(not node.children for node in walk(target.root)) == 1
            if edge.is_shuffle:
                shuffles.append(edge)
            elif edge.movement is Movement.FORWARD and is_only_input and not self._is_local_task(target):
                self._edges[edge.number] = edge  # its rows stay in memory
                branches.append(replace(target, kind=fork.kind))
                shuffles += dag.outputs[target.name] if self._is_map_phase(target) else []
        reducers = [dag.vertex(edge.target) for edge in shuffles if len(dag.inputs[edge.target]) == 1]
        return branches if fork.is_reducer else branches + reducers[:1]

    def _reread(self, edge: Edge) -> Vertex:
        """Return a vertex that reads an earlier job's output back, only to shuffle or broadcast it."""
        number, name = len(self._edges), f"Reader of edge {edge.number}"
        self._edges[number] = Edge(number, edge.source, name, Movement.FORWARD, edge.columns, on_disk=True)
        self._edges[edge.number] = replace(self._edges[edge.number], source=name)
        kind = VertexKind.MAP if edge.is_shuffle else VertexKind.LOCAL
        return Vertex(name, kind, EdgeInput(number, edge.columns), self._dag.vertex(edge.source).estimated_rows)


def _on_disk(edge: Edge) -> Edge:
    """MapReduce sorts all map output, by its keys unless the query asks for another order."""
    return replace(edge, on_disk=True, sort_keys=edge.sort_keys or tuple(SortKey(key) for key in edge.keys))
