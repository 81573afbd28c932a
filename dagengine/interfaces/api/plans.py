"""A DAG, planned or run, to inspect and to draw."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from dagengine.interfaces.api.exceptions import ProgrammingError
from dagengine.runtime.process import engine_settings
from planner.hiveql.commands import Explain
from planner.physical.dag import Dag
from planner.physical.record import Counters, RunRecord

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, repr=False)
class Plan:
    """It prints as EXPLAIN does, and draws itself in a notebook."""

    dag: Dag
    record: RunRecord | None = None  # of a run: each vertex's tasks, times and counters

    @property
    def graph(self) -> nx.MultiDiGraph[str]:
        """Nodes are vertex names, with a `vertex` attribute; edges have an `edge` attribute."""
        return self.dag.graph

    @property
    def counters(self) -> Counters | None:
        return self.record.counters if self.record else None

    def save(self, path: str | PathLike[str]) -> None:
        """Write a diagram. The extension picks the format: .svg, .png, .html, .dot or .json."""
        Path(path).write_bytes(self._render(Path(path).suffix.lower()))

    @engine_settings()  # its connection may be closed by now
    def __repr__(self) -> str:
        from planner.explain import explain

        return "\n".join(explain(self.dag, Explain("", analyze=self.record is not None), self.record))

    def _repr_svg_(self) -> str:
        return self._render(".svg").decode()

    @engine_settings()
    def _render(self, extension: str) -> bytes:
        from dagengine.tools.drawing.render import EXTENSIONS, render
        from planner.explain.diagram import Diagram

        if extension not in EXTENSIONS:
            raise ProgrammingError(f"A diagram's extension is one of {', '.join(EXTENSIONS)}, not '{extension}'.")
        return render([Diagram(self.dag, self.record)], extension, "")
