"""The DAG that the scheduler runs and the diagrams draw. Both engines use these types."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING

from planner.physical.operators import Movement
from planner.plan.expressions import Column, SortKey
from planner.plan.operators import Operator, Scan

if TYPE_CHECKING:
    import networkx as nx


class VertexKind(Enum):
    MAP = "Map"  # reads tables, constant rows or forwarded rows
    REDUCER = "Reducer"  # reads shuffles

    def named(self, number: int) -> str:
        return f"{self.value} {number}"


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
    job: int | None = None  # on mr, the job whose map or reduce phase it belongs to, from 1

    @property
    def is_reducer(self) -> bool:
        return self.kind is VertexKind.REDUCER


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
