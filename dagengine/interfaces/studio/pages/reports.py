"""Reports: which tables and columns the history read and wrote, and which it joined."""

import time
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

from nicegui import run, ui

from dagengine.interfaces.studio.pages.queries import shows_plan
from dagengine.interfaces.studio.parts.chart import COLOURS, INK
from dagengine.interfaces.studio.parts.frame import box, empty, frame, heading, lazy_tabs
from dagengine.interfaces.studio.parts.tables import listing
from dagengine.interfaces.studio.state import Workspace
from dagengine.tools.drawing.svg import BLUE
from dagengine.warehouse.history.entry import SUCCEEDED

_PERIODS = {1: "Last 24 hours", 7: "Last 7 days", 30: "Last 30 days", 36_500: "All the history"}
_DRAWN_JOINS = 40


@dataclass
class Usage:
    """Numbers of statements. The column '' stands for the whole table."""

    reads: Counter[tuple[str, str]] = field(default_factory=Counter)
    writes: Counter[tuple[str, str]] = field(default_factory=Counter)
    joins: Counter[tuple[str, ...]] = field(default_factory=Counter)


def usage(workspace: Workspace, days: int) -> Usage:
    with workspace.browsing() as session:
        statements = session.history.store.search(
            workspace.history_user, status=SUCCEEDED, since=max(workspace.history_since, time.time() - days * 86_400)
        )
    found = Usage()
    for lineage in (statement.lineage for statement in statements if shows_plan(workspace, statement)):
        for counts, tables in ((found.reads, lineage.read), (found.writes, lineage.written)):
            counts.update((table, column) for table, columns in tables.items() for column in ("", *columns))
        found.joins.update(set(map(tuple, lineage.joins)))
    return found


async def page() -> None:
    with frame("Reports") as workspace:
        with box("line"):
            heading("Reports")
            ui.space()
            period = ui.select(_PERIODS, label="Period", value=30).classes("medium")
        tabs = {
            "Reads and writes": partial(_reads_and_writes, workspace, period),
            "Joins": partial(_joins, workspace, period),
        }
        period.on_value_change(await lazy_tabs(tabs))


async def _reads_and_writes(workspace: Workspace, period: ui.select) -> None:
    found = await run.io_bound(usage, workspace, period.value)
    ranked = [key for key, _ in (found.reads + found.writes).most_common()]
    if not (tables := [table for table, column in ranked if not column]):
        return empty("insights", "No table was read or written in this period.")

    def show_columns() -> None:
        rows = [[key[1], found.reads[key], found.writes[key]] for key in ranked if key[0] == chosen.value and key[1]]
        with columns.clear():
            listing(["Column", "Reads", "Writes"], rows, numbers=["Reads", "Writes"])

    with box("halves"):
        rows = ([table, found.reads[table, ""], found.writes[table, ""]] for table in tables)
        summary = listing(["Table", "Reads", "Writes"], rows, numbers=["Reads", "Writes"])
        summary.on("row-click", lambda event: chosen.set_value(event.args), js_handler="(_, row) => emit(row[0])")
        with box("stack"):
            chosen: ui.select = ui.select(tables, label="Columns of", value=tables[0], on_change=show_columns)
            columns: ui.element = box("stack")
    return show_columns()


async def _joins(workspace: Workspace, period: ui.select) -> None:
    if not (joins := (await run.io_bound(usage, workspace, period.value)).joins.most_common()):
        return empty("hub", "No tables were joined on equal columns in this period.")
    keys: dict[tuple[str, str], list[str]] = {}
    for (left, left_column, right, right_column), _ in joins[:_DRAWN_JOINS]:
        key = left_column if left_column == right_column else f"{left_column} = {right_column}"
        keys.setdefault((left, right), []).append(key)
    graph = {
        "type": "graph",
        "layout": "circular",
        "roam": True,
        **dict.fromkeys(("left", "right", "top", "bottom"), 70),
        "label": {"show": True, "color": "white", "backgroundColor": BLUE, "padding": [7, 12], "borderRadius": 5},
        "edgeLabel": {"show": True, "formatter": "{c}", "color": INK, "fontSize": 14},
        "lineStyle": {"color": INK, "width": 2, "opacity": 1},
        "data": [
            {"id": name, "name": name.removeprefix("default.")} for name in sorted({n for pair in keys for n in pair})
        ],
        "links": [
            {"source": left, "target": right, "value": ", ".join(on)}
            for (left, right), on in keys.items()
            if left != right
        ],
    }
    with box("halves fill"):
        ui.echart({"color": COLOURS, "animation": False, "series": [graph]}).classes("card graph")
        rows = (
            [f"{a}.{b}".removeprefix("default."), f"{c}.{d}".removeprefix("default."), n] for (a, b, c, d), n in joins
        )
        listing(["Column", "Joined with", "Statements"], rows, numbers=["Statements"])
    return None
