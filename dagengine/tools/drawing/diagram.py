"""Puts a diagram together: title, job frames, lines, boxes and legend."""

import math
from collections.abc import Iterator, Mapping, Sequence

from dagengine.tools.drawing import svg
from dagengine.tools.drawing.columns import MOST_COLUMNS, Columns
from dagengine.tools.drawing.folding import fold
from dagengine.tools.drawing.layout import Frame, Layout, Route, lay_out
from dagengine.tools.drawing.shapes import EDGE_STYLES, EdgeStyle, draw_box, draw_label, outline
from dagengine.tools.drawing.svg import Picture, rect, tag, text
from planner.explain.diagram import Diagram
from planner.physical.operators import Movement

_SCREEN_WIDTH = 1380  # what a laptop's window shows at a readable size
_NARROWEST_LEGEND, _GAP = 420, 56


def draw_diagrams(diagrams: Sequence[Diagram], width: float | None = None) -> Picture:
    """Set the diagrams side by side, over one legend. Given a `width`, fold long chains to fill it."""
    share = width and (width - _GAP * (len(diagrams) - 1)) / len(diagrams)
    row = svg.beside([_titled(each, share) for each in diagrams], _GAP)
    entries = list(_legend_entries(diagrams))
    return svg.above([row, svg.legend(entries, max(row.width, _NARROWEST_LEGEND))], gap=24) if entries else row


def draw_for_screen(diagrams: Sequence[Diagram]) -> list[Picture]:
    """One picture if the diagrams fit side by side, and else one for each."""
    together = draw_diagrams(diagrams, _SCREEN_WIDTH)
    if together.width <= _SCREEN_WIDTH or len(diagrams) == 1:
        return [together]
    return [draw_diagrams([each], _SCREEN_WIDTH) for each in diagrams]


def _titled(diagram: Diagram, width: float | None) -> Picture:
    return svg.above([svg.heading(diagram.title, diagram.subtitle), _draw(diagram, width)])


def _arrange(diagram: Diagram, pictures: Mapping[str, Picture], width: float | None) -> Layout:
    if 0 < len(diagram.frames) <= MOST_COLUMNS:
        columns = Columns(diagram, pictures).layout
        if not width or columns.width <= width:
            return columns
    layout = lay_out(diagram, pictures)
    return fold(layout, pictures, width) if width else layout


def _draw(diagram: Diagram, width: float | None) -> Picture:
    pictures = {box.vertex.name: draw_box(box) for box in diagram.boxes}
    pictures |= {label.name: draw_label(label) for label in diagram.labels}
    layout = _arrange(diagram, pictures, width)
    lines = [
        (layout.routes[ends], label)
        for label in diagram.labels
        for ends in ((label.edge.source, label.name), (label.name, label.edge.target))
    ]
    parts = [_frame(frame) for frame in layout.frames.values()]
    for name in diagram.critical_path:
        (x, y), box = layout.corners[name], pictures[name]
        parts.append(rect(x - 5, y - 5, box.width + 10, box.height + 10, svg.HIGHLIGHT, rx=10))
    parts += [_stroke(route, svg.HIGHLIGHT, 9) for route, label in lines if label.critical]
    parts += [_line(route, EDGE_STYLES[label.edge.movement]) for route, label in lines]
    parts += [_frame_marks(place, diagram, layout) for place in layout.frames]
    parts += [picture.at(*layout.corners[name]) for name, picture in pictures.items()]
    return Picture(layout.width, layout.height, "".join(parts))


def _frame(frame: Frame) -> str:
    return rect(*frame, svg.PANEL, rx=10, stroke=svg.RULE, stroke_width=1.5)


def _frame_marks(frame: int, diagram: Diagram, layout: Layout) -> str:
    """The frame's title, and the barrier above a job's reduce phase."""
    left, top, width, _ = layout.frames[frame]
    tips = [route.tip for route in layout.routes.values() if route.tip]
    crossed = any(left < x < left + 85 and top < y < top + 60 for x, y in tips)
    place = {"x": left + width - 13, "text_anchor": "end"} if crossed else {"x": left + 13}
    marks = tag("text", diagram.frames[frame], y=top + 22, font_size=15, font_weight="bold", **place)
    reducers = [
        name for name, owner in diagram.frame_of.items() if owner == frame and diagram.dag.vertex(name).is_reducer
    ]
    if reducers:
        y = min(layout.corners[name][1] for name in reducers) - 19
        marks += svg.line(left + 70, y, left + width, y, svg.INK, stroke_width=3)
        marks += svg.line(left, y, left + 9, y, svg.INK, stroke_width=3) + text(
            left + 39, y + 4, "barrier", 12.5, True, text_anchor="middle"
        )
    return marks


def _stroke(route: Route, colour: str, width: float, dashes: str | None = None) -> str:
    start, *rest = (f"{x:.1f} {y:.1f}" for x, y in route.curve)
    path = f"M{start}C{' '.join(rest)}"
    return tag("path", d=path, fill="none", stroke=colour, stroke_width=width, stroke_dasharray=dashes)


def _line(route: Route, style: EdgeStyle) -> str:
    parts = [_stroke(route, style.colour, 2, style.dashes)]
    if route.tip:
        (x, y), (tip_x, tip_y) = route.curve[-1], route.tip
        turn = f"translate({tip_x:.1f} {tip_y:.1f}) rotate({math.degrees(math.atan2(tip_y - y, tip_x - x)):.0f})"
        parts.append(tag("path", d="M0 0l-12 -5v10z", fill=style.colour, transform=turn))
    return "".join(parts)


def _legend_entries(diagrams: Sequence[Diagram]) -> Iterator[tuple[Picture, str]]:
    edges = [edge for diagram in diagrams for edge in diagram.dag.edges]
    for movement, style in EDGE_STYLES.items():
        if matching := [edge for edge in edges if edge.movement is movement]:
            stroke = svg.line(0, 8, 52, 8, style.colour, stroke_width=2, stroke_dasharray=style.dashes)
            shape = Picture(26, 16, outline(style.shape, 26, 16, style))
            in_memory = not all(edge.on_disk for edge in matching)
            yield Picture(52, 16, stroke + shape.at(13, 0) * in_memory), style.meaning
    if any(edge.on_disk for edge in edges):
        disk = outline("cylinder", 24, 18, EDGE_STYLES[Movement.FORWARD])
        yield Picture(24, 18, disk), "written to disk and read back"
    if any(vertex.job and vertex.is_reducer for diagram in diagrams for vertex in diagram.dag.vertices):
        bar = svg.line(0, 2, 28, 2, svg.INK, stroke_width=3)
        yield Picture(28, 4, bar), "barrier: reducers wait for the last mapper"
    if any(diagram.critical_path for diagram in diagrams):
        yield svg.swatch(svg.HIGHLIGHT), "critical path"
