"""The DAG that the scheduler runs and the diagrams draw. Both engines use these types."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from planner.physical.operators import Movement
from planner.plan.expressions import Column, SortKey
from planner.plan.operators import Operator, Scan

if TYPE_CHECKING:
    import networkx as nx


class VertexKind(Enum):
    MAP = "Map"  # reads tables, constant rows or forwarded rows
    REDUCER = "Reducer"  # reads shuffles or, on mr, the rows of another reducer in its job
    LOCAL = "Local"  # on mr, prepares a map join's small side before the job starts
    FETCH = "Fetch"  # on mr, reads a table for the client with no job at all

    def named(self, number: int) -> str:
        return f"{self.value} {number}"


class Stage(NamedTuple):
    """Vertices that may run together: a tez DAG, an mr job, or the local tasks before one. They sort as they run."""

    job: int
    after_local_tasks: bool


@dataclass(frozen=True, eq=False)
class Vertex:
    """One pipeline of operators, run by one or more tasks.

    Its leaves are `Scan`, `Values` and `EdgeInput`. Its root is a `Fetch` or `Write`, or else gives the rows that
    leave on each outgoing edge.
    """

    name: str  # "Map 1", "Reducer 2"
    kind: VertexKind
    root: Operator
    estimated_rows: float
    job: int | None = None  # on mr, the job that it belongs to or is a local task for, from 1

    @property
    def is_reducer(self) -> bool:
        return self.kind is VertexKind.REDUCER

    @property
    def is_local(self) -> bool:
        return self.kind is VertexKind.LOCAL

    @property
    def stage(self) -> Stage:
        return Stage(self.job or 1, not self.is_local)


@dataclass(frozen=True, eq=False)
class Edge:
    number: int
    source: str
    target: str
    movement: Movement
    columns: tuple[Column, ...]  # of the source's output; the target's `EdgeInput` names them by position
    keys: tuple[Column, ...] = ()
    sort_keys: tuple[SortKey, ...] = ()  # the order in which each target task gets its rows
    on_disk: bool = False

    @property
    def is_shuffle(self) -> bool:
        return self.movement in (Movement.SHUFFLE, Movement.GATHER)


@dataclass(frozen=True, eq=False)
class Dag:
    engine: str  # "tez" or "mr"
    vertices: tuple[Vertex, ...]  # each after all that it reads from
    edges: tuple[Edge, ...]
    scanned_rows: Mapping[Scan, float] = field(default_factory=dict)  # estimates, before any filter
    parallel_jobs: bool = False  # on mr, a job waits only for those that it reads from

    @property
    def job_count(self) -> int:
        """The number of MapReduce jobs."""
        return max(vertex.job or 0 for vertex in self.vertices)

    @cached_property
    def prerequisites(self) -> Mapping[Stage, list[Stage]]:
        """Each stage, in order, with those that must end before it starts."""
        stages = sorted({vertex.stage for vertex in self.vertices})
        if not self.parallel_jobs:
            return {stages[0]: []} | {stage: [before] for before, stage in pairwise(stages)}
        links = {(self.vertex(edge.source).stage, self.vertex(edge.target).stage) for edge in self.edges}
        return {stage: sorted(before for before, after in links if after == stage != before) for stage in stages}

    @cached_property
    def inputs(self) -> Mapping[str, list[Edge]]:
        return self._edges_by("target")

    @cached_property
    def outputs(self) -> Mapping[str, list[Edge]]:
        return self._edges_by("source")

    @cached_property
    def graph(self) -> nx.MultiDiGraph[str]:
        """Nodes are vertex names, with a `vertex` attribute; edges have an `edge` attribute."""
        import networkx as nx  # takes as long to import as a small query takes to run

        graph: nx.MultiDiGraph[str] = nx.MultiDiGraph(engine=self.engine)
        graph.add_nodes_from((vertex.name, {"vertex": vertex}) for vertex in self.vertices)
        graph.add_edges_from((edge.source, edge.target, edge.number, {"edge": edge}) for edge in self.edges)
        return graph

    def vertex(self, name: str) -> Vertex:
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, Vertex]:
        return {vertex.name: vertex for vertex in self.vertices}

    def _edges_by(self, end: str) -> dict[str, list[Edge]]:
        grouped: dict[str, list[Edge]] = {vertex.name: [] for vertex in self.vertices}
        for edge in self.edges:
            grouped[getattr(edge, end)].append(edge)
        return grouped
