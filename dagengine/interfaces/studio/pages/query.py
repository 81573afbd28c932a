"""One statement of the history, or two side by side."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, fields
from functools import partial

from nicegui import run, ui

from dagengine.interfaces.studio.pages.queries import shows_plan
from dagengine.interfaces.studio.parts import frame
from dagengine.interfaces.studio.parts.editor import Editor
from dagengine.interfaces.studio.parts.picture import show_diagrams, show_timeline
from dagengine.interfaces.studio.parts.tables import listing
from dagengine.interfaces.studio.state import Workspace
from dagengine.warehouse.history.store import Statement
from dagengine.warehouse.history.unpacking import StoredDiagram, unpack_diagram
from formats.errors import HiveError
from planner.explain.quantities import duration, size
from planner.physical.record import Counters
from planner.settings import KNOWN

_UNITS: dict[str, Callable[[float], str]] = {"bytes": size, "seconds": duration}


@dataclass(frozen=True)
class Past:
    """As much of a statement as its viewer may see."""

    name: str
    statement: Statement
    facts: dict[str, str]
    settings: dict[str, str]
    diagram: StoredDiagram | None


async def page(statement_id: str) -> None:
    with frame.frame("Queries") as workspace:
        await _show(workspace, {"": statement_id})


async def side_by_side(first_id: str, second_id: str) -> None:
    with frame.frame("Queries") as workspace:
        await _show(workspace, {"A": first_id, "B": second_id})


def find(workspace: Workspace, statement_id: str, name: str = "") -> Past:
    with workspace.browsing() as session:
        if not (found := session.history.store.find(statement_id, workspace.history_user, workspace.history_since)):
            raise HiveError("The history has no such statement. It may have expired.")
        statement, packed = found
        settings = {key: value for key, value in statement.settings.items() if session.rights.sees_variable(key)}
    visible, lineage = shows_plan(workspace, statement), statement.lineage
    values = {
        "User": f"{statement.user}, from {statement.interface}",
        "Status": statement.status,
        "Started": frame.moment(statement.started),
        "Duration": duration(statement.seconds),
        "Rows fetched": "" if statement.rows is None else f"{statement.rows:,}",
        "Database": statement.database,
        "Tables read": ", ".join(lineage.read) if visible else "hidden behind a view",
        "Tables written": ", ".join(lineage.written),
        "DAG id": statement.dag_id,
    }
    title = f"{name}, {packed['engine']}" if name and packed else ""
    return Past(name, statement, values, settings, unpack_diagram(packed, title) if packed and visible else None)


async def _show(workspace: Workspace, ids: Mapping[str, str]) -> None:
    runs = [await run.io_bound(find, workspace, statement_id, name) for name, statement_id in ids.items()]
    with frame.box("line"):
        ui.link("Queries", "/queries").classes("crumb")
        frame.heading("Side by side" if len(runs) > 1 else "Statement")
    tabs: dict[str, Callable[[], Awaitable[object]]] = {"Details": partial(_details, workspace, runs)}
    if diagrams := [past.diagram for past in runs if past.diagram]:
        tabs |= {title: partial(show, diagrams) for title, show in _OF_RUNS.items()}
    await frame.lazy_tabs(tabs | {"Settings": partial(_settings, runs)})


async def _details(workspace: Workspace, runs: list[Past]) -> None:
    def reopen(statement: Statement) -> None:
        with frame.notifying():
            workspace.add_worksheet(sql=statement.sql, database=statement.database)
            ui.navigate.to("/")

    with frame.box("halves"):
        for past in runs:
            with frame.box("card stack"):
                with frame.box("line"):
                    frame.heading(past.name or "HiveQL", 2)
                    ui.space()
                    frame.quiet_button("Open in a worksheet", "edit", partial(reopen, past.statement))
                Editor(past.statement.sql, read_only=True)
                if past.statement.error:
                    frame.problem(past.statement.error)
                if len(runs) > 1:
                    frame.facts(past.facts)
        if len(runs) == 1:
            with frame.box("card"):
                frame.facts(runs[0].facts)


async def _timelines(diagrams: list[StoredDiagram]) -> None:
    show_timeline({diagram.name or diagram.dag.engine: diagram.record for diagram in diagrams if diagram.record})


async def _counters(diagrams: list[StoredDiagram]) -> None:
    """Of two runs, their totals. Of one, each vertex's too."""
    records = {diagram.name or "Total": diagram.record for diagram in diagrams if diagram.record}
    columns = {name: record.counters for name, record in records.items()}
    if len(records) == 1:
        columns |= {name: vertex.counters for record in records.values() for name, vertex in record.vertices.items()}
    rows = []
    for counter in fields(Counters):
        unit = next((unit for word, unit in _UNITS.items() if word in counter.name), "{:,}".format)
        if any(values := [getattr(counters, counter.name) for counters in columns.values()]):
            rows.append([counter.name.replace("_seconds", " time").replace("_", " ").capitalize(), *map(unit, values)])
    listing(["Counter", *columns], rows, numbers=columns)


async def _plans(diagrams: list[StoredDiagram]) -> None:
    with frame.box("halves" if len(diagrams) > 1 else "stack"):
        for diagram in diagrams:
            ui.label(diagram.words["plan"]).classes("code")


async def _settings(runs: list[Past]) -> None:
    names = sorted({name for past in runs for name in past.settings if name in KNOWN})
    if not names:
        return frame.empty("tune", "Every setting had its default.")
    ui.label("All others had their defaults.").classes("muted")
    rows = [[name, *(past.settings.get(name, KNOWN[name].default_text) for past in runs)] for name in names]
    listing(["Setting", *(past.name or "Value" for past in runs)], rows)
    return None


_OF_RUNS = {"DAG": show_diagrams, "Timeline": _timelines, "Counters": _counters, "Plan": _plans}
