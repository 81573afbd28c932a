"""A result's first rows as a bar, line or scatter chart."""

import math
from typing import Any

from nicegui import run, ui

from dagengine.interfaces.studio.parts.frame import box, empty
from dagengine.interfaces.studio.rows import Rows
from dagengine.tools.drawing import svg
from formats.types import is_numeric

CHARTED_ROWS = 5000
# These read well on both a light and a dark page.
COLOURS = ["#1a86c6", svg.ORANGE, "#009e73", "#cc79a7", svg.SKY, "#d55e00"]
INK, RULE = "#7d8896", "#7d889633"


async def show_chart(rows: Rows) -> None:
    names = dict(enumerate(rows.names))
    numeric = {place: name for place, name in names.items() if is_numeric(rows.columns[place].type)}
    if not (numeric and rows.count):
        return empty("bar_chart", "A chart needs rows, and a column of numbers.")

    async def draw() -> None:
        places = [x.value, *y.value]
        cells = await run.io_bound(rows.page, 0, CHARTED_ROWS, places)
        by_value = kind.value != "bar" and x.value in numeric
        series = [
            {
                "type": kind.value,
                "name": names[place],
                "showSymbol": len(cells) < 60,
                "data": [[_number(row[0]), _number(row[n])] if by_value else _number(row[n]) for row in cells],
            }
            for n, place in enumerate(y.value, 1)
        ]
        categories = None if by_value else ["NULL" if row[0] is None else row[0] for row in cells]
        with body.clear():
            ui.echart(_options(series, names[x.value], categories)).classes("fill")

    with box("line"):
        kind = ui.toggle({"bar": "Bar", "line": "Line", "scatter": "Scatter"}, value="bar", on_change=draw)
        kind.props("no-caps unelevated")
        x = ui.select(names, label="X", value=0, on_change=draw).classes("medium")
        y = ui.select(numeric, label="Y", value=[list(numeric)[-1]], multiple=True, on_change=draw).classes("medium")
        if rows.count > CHARTED_ROWS:
            ui.label(f"The first {CHARTED_ROWS:,} rows").classes("muted")
    body = box("stack fill")
    return await draw()


def _number(text: str | None) -> float | None:
    return number if text is not None and math.isfinite(number := float(text)) else None


def _options(series: list[dict[str, Any]], x_name: str, categories: list[str] | None) -> dict[str, Any]:
    axis = {
        "axisLabel": {"color": INK},
        "splitLine": {"lineStyle": {"color": RULE}},
        "axisLine": {"lineStyle": {"color": INK}},
    }
    kind = {"type": "value", "scale": True} if categories is None else {"type": "category", "data": categories}
    return {
        "color": COLOURS,
        "animation": False,
        "grid": {"left": 64, "right": 24, "top": 36, "bottom": 52},
        "legend": {"top": 0, "textStyle": {"color": INK}},
        "tooltip": {"trigger": "axis", "renderMode": "richText"},  # drawn on the canvas, and never as HTML
        "xAxis": {**axis, **kind, "name": x_name, "nameLocation": "middle", "nameGap": 30},
        "yAxis": {**axis, "type": "value"},
        "series": series,
    }
