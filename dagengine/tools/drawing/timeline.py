"""Every task of one or more runs, on one time axis."""

from collections.abc import Mapping, Sequence

from dagengine.tools.drawing import svg
from dagengine.tools.drawing.charts import ticks
from dagengine.tools.drawing.shapes import vertex_colour
from dagengine.tools.drawing.svg import Picture, line, rect, text, text_width
from planner.explain import analysis
from planner.explain.expressions import shorten
from planner.explain.quantities import counted, duration
from planner.physical.dag import Vertex, VertexKind
from planner.physical.record import RunRecord, TaskRecord, VertexRecord
from planner.plan.operators import Scan, walk

_WIDTH, _ROW, _LANE, _HEAD = 700, 21, 7, 28
_NAMED_LANE, _NAME_SIZE = 13, 10
_TASKS = {
    VertexKind.MAP: "map task",
    VertexKind.REDUCER: "reduce task",
    VertexKind.LOCAL: "local task",
    VertexKind.FETCH: "fetch task",
}


def draw_timeline(records: Mapping[str, RunRecord]) -> Picture:
    """`records` maps each panel's title to its run."""
    vertices = [vertex for record in records.values() for vertex in record.dag.vertices]
    jobs_width = max(text_width(analysis.stage_name(vertex.stage)) + 22 if vertex.job else 0 for vertex in vertices)
    left = jobs_width + max(text_width(_row_name(vertex)) for vertex in vertices) + 12
    longest = max(record.seconds or 0 for record in records.values()) or 1e-3
    panels = svg.above([_panel(*item, left, longest) for item in records.items()], gap=12)
    axis = [
        text(left + _WIDTH * tick / longest, 12, duration(tick), fill=svg.GREY, text_anchor="middle")
        for tick in ticks(longest)
    ]
    kinds = {vertex.kind for vertex in vertices}
    entries = [
        *((svg.swatch(vertex_colour(kind)), name) for kind, name in _TASKS.items() if kind in kinds),
        (svg.swatch(svg.HIGHLIGHT), "critical path"),
        (Picture(26, 2, _waiting(0, 26, 1)), "inputs ready, waiting to start"),
    ]
    return svg.above([panels, Picture(panels.width, 20, "".join(axis)), svg.legend(entries, panels.width)], gap=6)


def _panel(title: str, record: RunRecord, left: float, longest: float) -> Picture:
    scale = _WIDTH / longest
    bands, marks, y = [], [], float(_HEAD)
    critical = analysis.critical_path(record)
    for stage, vertices in analysis.stages(record.dag).items():
        top = y
        for vertex in sorted(vertices, key=lambda vertex: _starting_order(record.vertices[vertex.name])):
            row = _row(vertex, record, scale, vertex.name in critical)
            marks += [text(left - 10, y + row.height / 2 + 4, _row_name(vertex), text_anchor="end"), row.at(left, y)]
            y += row.height
        bands.append(rect(0, top, left + _WIDTH, y - top, svg.PANEL, rx=4))
        if record.dag.job_count:
            marks.append(text(7, top + 15, analysis.stage_name(stage), bold=True, fill=svg.GREY))
        y += 3
    grid = [line(left + tick * scale, _HEAD, left + tick * scale, y - 3) for tick in ticks(longest)]
    end, total = left + (record.seconds or 0) * scale, duration(record.seconds or 0)
    grid.append(line(end, _HEAD - 4, end, y - 3, svg.GREY))
    marks.append(text(0, 18, f"{shorten(title, 60)}: {total}", 17, bold=True))
    return Picture(left + _WIDTH + 24, y, "".join(bands + grid + marks))


def _starting_order(run: VertexRecord) -> tuple[bool, float]:
    return not run.tasks, run.start or 0


def _row(vertex: Vertex, record: RunRecord, scale: float, critical: bool) -> Picture:
    run = record.vertices[vertex.name]
    lanes = _lanes(run.tasks)
    height = max(_ROW, len(lanes) * (_NAMED_LANE if record.on_cluster else _LANE) + 6)
    thickness = (height - 6) / max(len(lanes), 1)
    parts = []
    if run.ready is not None and run.start is not None:
        parts.append(_waiting(run.ready * scale, run.start * scale, height / 2))
    if critical and run.start is not None:
        parts.append(
            rect(run.start * scale - 3, 0.5, analysis.elapsed(run) * scale + 6, height - 1, svg.HIGHLIGHT, rx=3)
        )
    for number, lane in enumerate(lanes):
        for task in lane:
            seconds = (task.end or task.start) - task.start
            rows = counted(task.counters.output_rows, "row")
            place = f" on {task.worker}" if record.on_cluster else ""
            note = svg.tooltip(f"{vertex.name}, task {task.index}{place}: {duration(seconds)}, {rows} out")
            box = task.start * scale, 3 + number * thickness, max(seconds * scale - 0.7, 1.5), thickness - 0.7
            colour = svg.ALARM if vertex.name in record.failed else vertex_colour(vertex.kind)
            parts.append(rect(*box, colour, note, rx=1.5))
            names = (task.worker, task.worker.rpartition(" ")[2]) if record.on_cluster else ()
            if name := next((name for name in names if text_width(name, _NAME_SIZE) + 4 < box[2]), ""):
                parts.append(text(box[0] + 2, box[1] + thickness / 2 + 3, name, _NAME_SIZE, fill="white"))
    return Picture(_WIDTH, height, "".join(parts))


def _lanes(tasks: Sequence[TaskRecord]) -> list[list[TaskRecord]]:
    """Tasks that ran at the same time get different lanes."""
    lanes: list[list[TaskRecord]] = []
    for task in sorted(tasks, key=lambda task: task.start):
        if free := next((lane for lane in lanes if (lane[-1].end or lane[-1].start) <= task.start), None):
            free.append(task)
        else:
            lanes.append([task])
    return lanes


def _waiting(start: float, end: float, y: float) -> str:
    return line(start, y, end, y, svg.GREY, stroke_width=1.5, stroke_dasharray="2 3")


def _row_name(vertex: Vertex) -> str:
    tables = ", ".join(dict.fromkeys(node.table.name for node in walk(vertex.root) if isinstance(node, Scan)))
    return f"{vertex.name} ({shorten(tables, 24)})" if tables else vertex.name
