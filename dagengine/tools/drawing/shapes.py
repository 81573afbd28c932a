"""Draws a diagram's vertices and edge labels, each as a picture of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from dagengine.tools.drawing import svg
from dagengine.tools.drawing.svg import Picture, rect, tag, text, text_width, wrap
from planner.explain.diagram import Box, Label
from planner.physical.dag import VertexKind
from planner.physical.operators import Movement

_CODE, _CODE_LINE, _NOTE, _NOTE_LINE = 12, 16, 12.5, 15  # font sizes and line heights
_HEAD, _PAD, _NARROWEST = 26, 10, 150
_CLAUSE_CELLS, _CLAUSE_LINES, _KEY_CELLS, _KEY_LINES = 44, 10, 32, 5
_BARS = 24  # the height of the busiest task's bar
_LID = 6  # half the height of a cylinder's ellipse


@dataclass(frozen=True)
class EdgeStyle:
    colour: str
    tint: str
    dashes: str | None
    shape: str  # by Graphviz's name
    meaning: str


EDGE_STYLES = {
    Movement.BROADCAST: EdgeStyle(svg.RED, "#fdf0e6", "7 4", "ellipse", "broadcast: all rows to every task"),
    Movement.SHUFFLE: EdgeStyle(svg.PURPLE, "#f9eef5", None, "hexagon", "shuffle: equal keys to one task"),
    Movement.GATHER: EdgeStyle(svg.INK, "#eef0f3", None, "invtrapezium", "gather: all rows to a single task"),
    Movement.FORWARD: EdgeStyle(svg.GREY, "#f6f7f8", "2 3", "box", "forward: rows as they come"),
}


def vertex_colour(kind: VertexKind) -> str:
    return {VertexKind.MAP: svg.BLUE, VertexKind.REDUCER: svg.GREEN}.get(kind, svg.GREY)


def box_colour(box: Box) -> str:
    return svg.ALARM if box.failed else vertex_colour(box.vertex.kind)


def clause_lines(box: Box) -> list[tuple[str, str]]:
    return [
        (keyword if number == 0 else "", part)
        for keyword, rest in box.clauses
        for number, part in enumerate(wrap(rest, _CLAUSE_CELLS, _CLAUSE_LINES))
    ]


def key_lines(label: Label) -> list[str]:
    return [part for keys in label.keys for part in wrap(keys, _KEY_CELLS, _KEY_LINES)]


def draw_box(box: Box) -> Picture:
    colour, lines = box_colour(box), clause_lines(box)
    indent = _PAD + max(text_width(keyword + " ", _CODE, mono=True) for keyword, _ in lines)
    width = _PAD + max(
        _NARROWEST,
        _PAD + text_width(box.vertex.name, 16) + 16 + text_width(box.timing),
        *(indent + text_width(rest, _CODE, mono=True) for _, rest in lines),
        *(_PAD + text_width(fact, _NOTE) for fact in box.facts),
    )
    foot = _HEAD + 10 + len(lines) * _CODE_LINE
    notes_end = foot + 7 + len(box.facts) * _NOTE_LINE
    height = notes_end + (_BARS + 6 if box.task_rows else 0)
    parts = [
        rect(0, 0, width, height, "white", rx=6, stroke=colour, stroke_width=4 if box.failed else 1.5),
        tag("path", d=f"M0 {_HEAD}V6q0 -6 6 -6H{width - 6:.1f}q6 0 6 6V{_HEAD}z", fill=colour),
        text(_PAD, 18, box.vertex.name, 15, bold=True, fill="white"),
        text(width - _PAD, 18, box.timing, fill="white", text_anchor="end"),
        svg.line(_PAD, foot, width - _PAD, foot),
    ]
    for number, (keyword, rest) in enumerate(lines):
        y = _HEAD + 17 + number * _CODE_LINE
        reads_table = keyword == "FROM" and not rest.startswith(("Map ", "Reducer ", "Local "))
        parts.append(text(_PAD, y, keyword, _CODE, bold=True, fill=colour, font_family=svg.MONO))
        parts.append(text(indent, y, rest, _CODE, bold=reads_table, font_family=svg.MONO))
    parts += [text(_PAD, foot + (n + 1) * _NOTE_LINE, fact, _NOTE, fill=svg.GREY) for n, fact in enumerate(box.facts)]
    if box.task_rows:
        parts.append(_task_bars(box.task_rows, width - 2 * _PAD, colour).at(_PAD, notes_end))
    kind = "vertex failed" if box.failed else "vertex"
    return Picture(width, height, tag("g", svg.tooltip(box.details), *parts, class_=kind))


def _task_bars(task_rows: Sequence[int], width: float, colour: str) -> Picture:
    step, most, bars = width / len(task_rows), max(task_rows) or 1, []
    for number, rows in enumerate(task_rows):
        height, note = max(_BARS * rows / most, 0.5), svg.tooltip(f"Task {number} read {rows:,} rows")
        bars.append(rect(number * step, _BARS - height, step * 0.85, height, colour, note))
    return Picture(width, _BARS, "".join(bars))


def draw_label(label: Label) -> Picture:
    style, keys = EDGE_STYLES[label.edge.movement], key_lines(label)
    widths = [text_width(key, _CODE, mono=True) for key in keys] + [text_width(fact, _NOTE) for fact in label.facts]
    width = max([text_width(label.title, 14), *widths]) + 28
    top = 2 * _LID if label.edge.on_disk else 2
    height = top + (1 + len(widths)) * _NOTE_LINE + 7
    parts = [outline("cylinder" if label.edge.on_disk else style.shape, width, height, style)]
    rows: list[tuple[str, float, str, str | None]] = [(label.title, 13, style.colour, None)]
    rows += [(key, _CODE, svg.INK, svg.MONO) for key in keys] + [(fact, _NOTE, svg.GREY, None) for fact in label.facts]
    for number, (content, size, fill, font) in enumerate(rows):
        y = top + (number + 1) * _NOTE_LINE - 1
        parts.append(text(width / 2, y, content, size, number == 0, fill=fill, font_family=font, text_anchor="middle"))
    return Picture(width, height, "".join(parts))


def outline(shape: str, width: float, height: float, style: EdgeStyle) -> str:
    w, h = round(width), round(height)
    inset, lid = min(11, w // 4), min(_LID, h // 5)
    path = {
        "hexagon": f"M0 {h / 2}L{inset} 0H{w - inset}L{w} {h / 2}L{w - inset} {h}H{inset}z",
        "invtrapezium": f"M0 0H{w}L{w - inset} {h}H{inset}z",
        "cylinder": f"M0 {lid}A{w / 2} {lid} 0 0 1 {w} {lid}V{h - lid}A{w / 2} {lid} 0 0 1 0 {h - lid}z",
    }.get(shape)
    paint = {"stroke": style.colour, "stroke_width": 1.3}
    if path is None:
        return rect(0, 0, w, h, style.tint, rx=min(h / 2, 20) if shape == "ellipse" else 0, **paint)
    rim = tag("path", d=f"M0 {lid}A{w / 2} {lid} 0 0 0 {w} {lid}", fill="none", **paint) if shape == "cylinder" else ""
    return tag("path", d=path, fill=style.tint, **paint) + rim
