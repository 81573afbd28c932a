"""Compose: worksheets, with tables and saved queries beside them."""

from functools import partial

from nicegui import events, run, ui

from dagengine.interfaces.studio.parts import frame
from dagengine.interfaces.studio.parts.editor import Editor
from dagengine.interfaces.studio.parts.output import Output
from dagengine.interfaces.studio.state import Workspace
from dagengine.interfaces.studio.worksheet import Job, Worksheet
from formats.errors import HiveError
from planner.explain.expressions import identifier
from planner.settings.execution import ENGINE, VECTORIZED

_LISTED_TABLES = 300
_COMPARISONS = {
    "engines": ("mr against tez", {ENGINE.name: ("mr", "tez")}),
    "modes": ("Vectorized against row mode", {VECTORIZED.name: ("true", "false")}),
}


def page() -> None:
    with frame.frame("Compose", "split") as workspace:
        Compose(workspace)
        ui.run_javascript('void import("nicegui-aggrid")')  # now, so that the first result need not wait for it


class Compose:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._sidebar = frame.box("sidebar stack", "aside")
        with frame.box("workspace stack"):
            self._tabs = frame.box("line sheets")
            self._body = frame.box("stack fill")
        self._open(workspace.current)

    def _open(self, sheet: Worksheet) -> None:
        self._sheet = self._workspace.current = sheet
        self._show_tabs()
        with self._body.clear():
            toolbar = frame.box("line")
            with ui.splitter(horizontal=True, value=32, limits=(10, 85)).classes("fill") as splitter:
                with splitter.before:
                    self._editor = Editor(sheet.sql, sheet.database).on("act", self._act)
                    self._editor.on("edit", lambda event: self._keep(sheet, event.args))
                with splitter.after, frame.box("stack output"):
                    self._output = Output(self._workspace, sheet, self._job_changed)
            self._output.enlarge.on_click(lambda: splitter.classes(toggle="enlarged"))
            with toolbar:
                self._show_toolbar()

    def _show_tabs(self) -> None:
        with self._tabs.clear():
            for sheet in self._workspace.worksheets.values():
                with frame.box("sheet current" if sheet is self._sheet else "sheet"):
                    ui.button(sheet.title, on_click=partial(self._open, sheet), color=None).props("flat dense")
                    frame.icon_button("close", f"Close {sheet.title}", partial(self._close, sheet)).props("size=8px")
            frame.icon_button("add", "New worksheet", self._add)

    def _show_toolbar(self) -> None:
        run_button = ui.button("Run", icon="play_arrow").props('title="Ctrl+Enter"')
        explain = frame.quiet_button("Explain", "account_tree").props('title="Ctrl+Shift+Enter"')
        self._starters = [run_button, explain]
        if self._workspace.user.administrator:
            with frame.quiet_button("Compare", "compare_arrows") as compare, ui.menu():
                for action, (title, _) in _COMPARISONS.items():
                    self._editor.act_on_click(ui.menu_item(title), action)
            self._starters.append(compare)
        self._cancel = frame.quiet_button("Cancel", "stop", self._sheet.cancel)
        ui.space()
        save = frame.quiet_button("Save as", "bookmark_border").props('title="Ctrl+S"')
        for button, action in ((run_button, "run"), (explain, "explain"), (save, "save")):
            self._editor.act_on_click(button, action)

    def _job_changed(self, job: Job) -> None:
        for button in self._starters:
            button.set_enabled(not job.running)
        self._cancel.set_enabled(job.running)
        self._editor.mark_error(job.position, job.error)
        if not job.running:
            self._editor.props["database"] = self._sheet.database
            self._show_sidebar_soon()

    def _act(self, event: events.GenericEventArguments) -> None:
        sheet, action, script = self._sheet, event.args["action"], event.args["script"]
        self._keep(sheet, event.args["text"])
        was_explained = any(outcome.plan for outcome in sheet.job.outcomes)
        with frame.notifying():
            if action == "save":
                return self._ask_for_name()
            if action == "run":
                sheet.run(script)
            elif action == "explain":
                sheet.explain(script)
            else:
                sheet.compare(script, _COMPARISONS[action][1])
            if action != "run" or was_explained:
                self._output.tabs.value = "DAG" if action == "explain" else "Results"
        return None

    def _keep(self, sheet: Worksheet, text: str) -> None:
        if text != sheet.sql:
            sheet.sql = text
            with frame.notifying():
                self._workspace.keep(sheet)

    def _add(self, title: str = "", sql: str = "", database: str = "") -> None:
        with frame.notifying():
            same = (sheet for sheet in self._workspace.worksheets.values() if (sheet.title, sheet.sql) == (title, sql))
            self._open(next(same, None) or self._workspace.add_worksheet(title, sql, database or self._sheet.database))

    def _close(self, sheet: Worksheet) -> None:
        async def close() -> None:
            self._workspace.close_worksheet(sheet)
            self._open(self._workspace.current)

        if sheet.sql.strip() and self._workspace.saved_queries.all().get(sheet.title, {}).get("sql") != sheet.sql:
            with frame.form(f"Close {sheet.title}?", "Close", close):
                ui.label("Its text is not a saved query, and will be lost.")
        else:
            self._workspace.close_worksheet(sheet)
            self._open(self._workspace.current)

    def _ask_for_name(self) -> None:
        sheet, saved = self._sheet, self._workspace.saved_queries

        async def save() -> None:
            if not (title := name.value.strip()):
                raise HiveError("Give the query a name.")
            if title != sheet.title and title in saved.all():
                raise HiveError(f"There is a saved query called {title}. Choose another name, or delete that one.")
            saved.put(title, {"sql": sheet.sql, "database": sheet.database})
            sheet.title = title
            self._workspace.keep(sheet)
            self._show_tabs()
            self._show_sidebar_soon()

        with frame.form("Save the query", "Save", save):
            name = ui.input("Name", value=sheet.title if sheet.title in saved.all() else "").props(
                "autofocus maxlength=80"
            )

    def _ask_to_delete(self, title: str) -> None:
        async def delete() -> None:
            self._workspace.saved_queries.remove(title)
            self._show_sidebar_soon()

        with frame.form(f"Delete {title}?", "Delete", delete):
            ui.label("This cannot be undone.")

    def _use(self, database: str) -> None:
        self._sheet.database = self._editor.props["database"] = database
        self._workspace.keep(self._sheet)
        self._show_sidebar_soon()

    def _show_sidebar_soon(self) -> None:
        with self._body:
            ui.timer(0, self._show_sidebar, once=True)

    async def _show_sidebar(self) -> None:
        def look() -> tuple[list[str], list[str]]:
            with self._workspace.browsing() as session:
                return session.warehouse.databases(), session.warehouse.table_names(database)

        database = self._sheet.database
        with self._sidebar, frame.reporting():
            databases, tables = await run.io_bound(look)
            self._sidebar.clear()
            ui.select(
                sorted({database, *databases}), label="Database", value=database, on_change=lambda e: self._use(e.value)
            )
            frame.heading("Tables", 3)
            with frame.box("names"):
                for table in tables[:_LISTED_TABLES]:
                    insert = partial(self._editor.insert, identifier(table))
                    ui.button(table, icon="table_chart", on_click=insert, color=None).props("flat dense")
                if not tables or len(tables) > _LISTED_TABLES:
                    ui.link(
                        "See them all" if tables else "None yet. Upload a file", "/database" + "/upload" * (not tables)
                    )
            frame.heading("Saved queries", 3)
            with frame.box("names"):
                for title, query in sorted((saved := self._workspace.saved_queries.all()).items()):
                    with frame.box("line tight"):
                        opener = partial(self._add, title, query["sql"], query["database"])
                        ui.button(title, icon="bookmark_border", on_click=opener, color=None).props("flat dense")
                        frame.icon_button(
                            "delete_outline", f"Delete {title}", partial(self._ask_to_delete, title)
                        ).props("size=9px")
                if not saved:
                    ui.label("None yet. Ctrl+S saves one.").classes("muted")
