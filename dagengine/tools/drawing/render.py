"""Diagrams in the format that a file's extension asks for."""

from collections.abc import Sequence

from dagengine.tools.drawing.diagram import draw_diagrams, draw_for_screen
from dagengine.tools.drawing.exports import to_dot, to_json
from dagengine.tools.drawing.page import code, page, viewer
from dagengine.tools.drawing.svg import tag
from dagengine.tools.drawing.timeline import draw_timeline
from planner.explain.diagram import Diagram

EXTENSIONS = (".svg", ".png", ".dot", ".json", ".html")


def render(diagrams: Sequence[Diagram], extension: str, sql: str) -> bytes:
    match extension:
        case ".svg":
            return draw_diagrams(diagrams).svg().encode()
        case ".png":
            return draw_diagrams(diagrams).png()
        case ".dot":
            return to_dot(diagrams).encode()
        case ".json":
            return to_json(diagrams).encode()
        case ".html":
            records = {each.name or each.dag.engine: each.record for each in diagrams if each.record}
            tasks = [tag("h3", "Tasks"), draw_timeline(records).svg()] if records else []
            title = "Query run" if records else "Query plan"
            return page(title, code(sql), *map(viewer, draw_for_screen(diagrams)), *tasks).encode()
    raise ValueError(f"The extension must be one of {', '.join(EXTENSIONS)}, not '{extension}'.")
