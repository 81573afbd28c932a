"""Queries: the history of every interface."""

from nicegui import run, ui

from dagengine.interfaces.studio.parts.frame import box, empty, frame, heading, moment, reporting
from dagengine.interfaces.studio.state import Workspace
from dagengine.warehouse.history.entry import STATUSES
from dagengine.warehouse.history.store import MAX_STATEMENTS, Statement
from planner.explain.expressions import shorten
from planner.explain.quantities import duration
from planner.settings.history import HISTORY_DAYS

_LISTED = 500
_COLUMNS = ("Statement", "Status", "Started", "Duration", "User", "From", "Read", "Written")
_LINK = '<q-td :props="props" class="sql"><a :href="`/queries/${props.row.id}`">{{ props.value }}</a></q-td>'
_STATUS = '<q-td :props="props"><span class="status" :data-status="props.value">{{ props.value }}</span></q-td>'


async def page() -> None:
    async def search() -> None:
        def look() -> list[Statement]:
            with workspace.browsing() as session:
                return session.history.store.search(
                    workspace.history_user, words.value.split()[:20], status.value, workspace.history_since, _LISTED
                )

        with reporting():
            asked = words.value, status.value
            found = await run.io_bound(look)
            if asked == (words.value, status.value):
                table.rows = [_row(workspace, statement) for statement in found]
                table.visible, nothing.visible = bool(found), not found

    def compare() -> None:
        first, second = sorted(table.selected, key=lambda row: row["at"])
        ui.navigate.to(f"/queries/{first['id']}/{second['id']}")

    with frame("Queries") as workspace:
        with box("line"):
            heading("Queries")
            ui.space()
            words = ui.input("Search", placeholder="Text, user, interface or DAG id", on_change=search)
            words.props("autofocus debounce=250").classes("wide")
            statuses = {"": "Any"} | {name: name.capitalize() for name in STATUSES}
            status = ui.select(statuses, label="Status", value="", on_change=search).classes("narrow")
            side_by_side = ui.button("Set side by side", icon="compare_arrows", on_click=compare).set_enabled(False)
        days = workspace.studio.saved.text(HISTORY_DAYS)
        whose = "Everyone's" if workspace.user.administrator else "Your"
        ui.label(
            f"{whose} statements from every interface, kept for {days} days and up to {MAX_STATEMENTS:,}. "
            f"The newest {_LISTED} that match are listed. Tick two to set them side by side."
        ).classes("muted")
        columns = [
            {"name": c, "field": c, "label": c, "align": "right" if c == "Duration" else "left"} for c in _COLUMNS
        ]
        table = ui.table(columns=columns, rows=[], selection="multiple", pagination=50).props("flat dense bordered")
        table.on_select(lambda: side_by_side.set_enabled(len(table.selected) == 2))
        table.add_slot("body-cell-Statement", _LINK)
        table.add_slot("body-cell-Status", _STATUS)
        with box("stack fill") as nothing:
            empty("history", "No statement matches. Those from the shell, the server and the studio all appear here.")
        await search()


def shows_plan(workspace: Workspace, statement: Statement) -> bool:
    """What is behind another user's view is not for everyone who may read the view."""
    return workspace.user.administrator or not statement.borrows_rights


def _row(workspace: Workspace, statement: Statement) -> dict[str, object]:
    lineage = statement.lineage
    read = lineage.read if shows_plan(workspace, statement) else {}
    tables = (
        shorten(", ".join(name.removeprefix("default.") for name in names), 24) for names in (read, lineage.written)
    )
    text = shorten(" ".join(statement.sql.split()), 200)
    cells = text, statement.status, moment(statement.started), duration(statement.seconds), statement.user
    return {
        "id": statement.id,
        "at": statement.started,
        **dict(zip(_COLUMNS, (*cells, statement.interface, *tables), strict=True)),
    }
