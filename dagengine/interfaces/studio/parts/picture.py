"""Diagrams and timelines, drawn by the renderer of `dagengine dag`."""

from collections.abc import Mapping, Sequence
from threading import Lock

from nicegui import run, ui

from dagengine.interfaces.studio.parts.frame import facts
from dagengine.tools.drawing.diagram import draw_diagrams, draw_for_screen
from dagengine.tools.drawing.svg import above
from dagengine.tools.drawing.timeline import draw_timeline
from planner.explain import analysis
from planner.explain.diagram import Diagram
from planner.explain.runs import run_facts, vertex_facts
from planner.physical.dag import Dag, Vertex, VertexKind
from planner.physical.record import RunRecord
from planner.plan.operators import Values

_DRAWING = Lock()  # there is one Graphviz


class Picture(ui.element, component="picture.js"):
    def __init__(self, svg: str, zoomable: bool = True) -> None:
        """The renderer has escaped all text in `svg`."""
        super().__init__()
        self.props.update(svg=svg, zoomable=zoomable)
        self.classes("picture fill" if zoomable else "picture")

    def follow(self, record: RunRecord) -> None:
        """Fill each vertex as its tasks finish."""
        ui.timer(0.2, lambda: self.props.update(progress=_progress(record)))


def load_graphviz() -> None:
    """The first drawing compiles it, which would take the cores from a running query."""
    draw_diagrams([Diagram(Dag("tez", (Vertex("Map 1", VertexKind.MAP, Values((), ()), 0),), ()))])


async def show_diagrams(diagrams: Sequence[Diagram]) -> Picture:
    def draw() -> str:
        with _DRAWING:
            return above(draw_for_screen(diagrams), gap=48).svg()

    return Picture(await run.io_bound(draw))


def show_timeline(records: Mapping[str, RunRecord]) -> None:
    Picture(draw_timeline(records).svg(), zoomable=False)
    if len(records) == 1:
        (record,) = records.values()
        skews = {name: analysis.skew([t.counters.input_rows for t in v.tasks]) for name, v in record.vertices.items()}
        skewed = [f"{name}: its largest task read {skew:.1f} times the mean" for name, skew in skews.items() if skew]
        values = run_facts(record) | {"skew": "\n".join(skewed) or "none, since no vertex shared rows among tasks"}
        facts({title.rstrip(":").capitalize(): value for title, value in values.items()})


def _progress(record: RunRecord) -> dict[str, dict[str, object]]:
    progress: dict[str, dict[str, object]] = {}
    for vertex in record.dag.vertices:
        tasks = record.vertices[vertex.name]
        progress[vertex.name] = {
            "share": tasks.finished_tasks / (tasks.task_count or 1),
            "label": f"{tasks.finished_tasks}/{tasks.task_count}" if tasks.tasks else "waiting",
            "running": len(tasks.tasks) > tasks.finished_tasks,
            "counters": "\n".join(f"{name} {value}" for name, value in vertex_facts(vertex, record).items() if value),
        }
    return progress
