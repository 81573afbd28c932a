"""A result as a paged grid, with the ways to keep it."""

import os
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from nicegui import run, ui

from dagengine.access import UserSession
from dagengine.importing import Contents, create_table
from dagengine.interfaces.studio.parts.frame import box, form, icon_button, quiet_button, reporting
from dagengine.interfaces.studio.parts.tables import Grid
from dagengine.interfaces.studio.rows import PAGE_ROWS, Rows
from dagengine.interfaces.studio.state import Workspace
from dagengine.interfaces.studio.worksheet import Outcome
from formats import filesystem
from formats.errors import HiveError
from planner.hiveql.commands import parse_command
from planner.hiveql.names import quote_name


async def show_result(workspace: Workspace, outcome: Outcome, rows: Rows, title: str, database: str) -> None:
    start, page = 0, rows.first_page
    grid = Grid(rows.names, rows.columns, page, widest=48 if len(rows.columns) > 1 else 400)

    async def turn(to: int) -> None:
        nonlocal start, page
        start = max(0, min(to, (rows.count - 1) // PAGE_ROWS * PAGE_ROWS))
        with reporting():
            grid.show(page := await run.io_bound(rows.page, start), start)

    async def follow() -> None:
        if len(page) < min(PAGE_ROWS, rows.count - start):
            await turn(start)
        ending = "" if rows.is_whole else " so far" if outcome.seconds is None else ", where the result was cut short"
        total = f"{rows.count:,} row{'s' * (rows.count != 1)}"
        place.text = f"{start + bool(page):,}–{start + len(page):,} of {total}{ending}"
        for buttons, enabled in ((back, start > 0), (on, start + PAGE_ROWS < rows.count), (keep, rows.is_whole)):
            for button in buttons:
                button.set_enabled(enabled)

    with box("line"):
        back = [
            icon_button("first_page", "First page", lambda: turn(0)),
            icon_button("chevron_left", "Previous page", lambda: turn(start - PAGE_ROWS)),
        ]
        on = [
            icon_button("chevron_right", "Next page", lambda: turn(start + PAGE_ROWS)),
            icon_button("last_page", "Last page", lambda: turn(rows.count)),
        ]
        place = ui.label().classes("muted grow")
        download = quiet_button("Download CSV", "download").props("download")
        download.props[":href"] = f"withKey('/download/{rows.id}?{urlencode({'name': title})}')"
        keep = [
            download,
            quiet_button("Save as table", "table_chart", partial(_ask_for_table, workspace, rows, database)),
        ]
        if workspace.user.administrator:
            keep.append(quiet_button("Save as file", "save_alt", partial(_ask_for_file, workspace, rows)))
    await follow()
    ui.timer(0.15, follow)


def save_table(workspace: Workspace, contents: Contents, database: str, name: str) -> int:
    """Return the number of rows."""
    with workspace.browsing() as session:
        session.database = database
        session.authorize(parse_command(f"CREATE TABLE {quote_name(database)}.{quote_name(plain(name))} (c INT)"))
        return create_table(session, contents, plain(name))


def plain(name: str) -> str:
    if not (name.isascii() and name.replace("_", "a").isalnum()):
        raise HiveError("A name has letters, digits and underscores, and at least one of them.")
    return name.lower()


def server_path(session: UserSession, text: str) -> str:
    session.rights.check_outside("name a file on the server")
    return session.warehouse.resolve(os.path.expanduser(text.strip()))


def save_file(workspace: Workspace, rows: Rows, text: str) -> Path:
    with workspace.browsing() as session:
        location, warehouse = server_path(session, text), session.warehouse.root
    path = Path(location)
    if not filesystem.is_local(location) or path.resolve().is_relative_to(os.path.realpath(warehouse)):
        raise HiveError("Choose a local path outside the warehouse.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        try:
            file.writelines(rows.csv(for_spreadsheet=False))
            file.flush()
        except BaseException:
            path.unlink()
            raise
    return path


def _ask_for_table(workspace: Workspace, rows: Rows, database: str) -> None:
    async def save() -> None:
        count = await run.io_bound(save_table, workspace, rows.contents(), database, name.value)
        ui.notify(f"Saved {count:,} rows as {database}.{name.value.lower()}", type="positive")

    with form("Save as a table", "Save", save):
        name = ui.input("Table name").props("autofocus")
        ui.label(f"A new ORC table in {database}, with these rows.").classes("muted")


def _ask_for_file(workspace: Workspace, rows: Rows) -> None:
    async def save() -> None:
        ui.notify(f"Saved {await run.io_bound(save_file, workspace, rows, path.value)}", type="positive")

    with form("Save as a file", "Save", save):
        path = ui.input("Path on the server", placeholder="/tmp/data/result.csv").props("autofocus")
        ui.label("A new CSV file with a header, and with exact values for programs to read.").classes("muted")
