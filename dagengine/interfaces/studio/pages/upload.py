"""Make an ORC table from an uploaded file, or from one on the server, as `dagengine import` does."""

import re
from dataclasses import replace
from pathlib import PurePath

from nicegui import events, run, ui

from dagengine.importing import Contents, ImportFailure, ImportOptions, read_file
from dagengine.importing.contents import identifiers
from dagengine.interfaces.studio.pages.database import TYPES, address
from dagengine.interfaces.studio.parts.frame import box, empty, frame, heading, notifying, quiet_button, reporting
from dagengine.interfaces.studio.parts.result import save_table, server_path
from dagengine.interfaces.studio.parts.tables import Grid
from dagengine.interfaces.studio.routes import MAX_UPLOAD_BYTES, TOO_LARGE
from dagengine.interfaces.studio.rows import PAGE_ROWS, cells
from dagengine.interfaces.studio.state import Workspace
from formats.errors import HiveError

_HEADER = {"": "Detect", "yes": "Is a header", "no": "Is data"}
_DELIMITERS = {"": "Detect", ",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", "\x01": "Ctrl-A"}
_QUOTES = {'"': "Double", "'": "Single", "": "None"}
# The importer's advice names options of the command line. These are the page's controls for them.
_CONTROLS = {
    "--header": "“First row: Is a header”",
    "--no-header": "“First row: Is data”",
    "--skip": "“Rows to skip”",
    "--skip-after-header": "“Skip after header”",
    "--skip-footer": "“Skip at the end”",
    "--delimiter": "“Delimiter”",
    "--quote ''": "“Quotes: None”",
    "--encoding": "“Encoding”",
    "--sheet": "“Sheet”",
    "--null": "“NULL text”",
    "--date-format": "“Date format”",
    "--decimal": "“Decimal mark”",
    "--type": "the type",
}


def page(database: str = "default") -> None:
    with frame("Database") as workspace:
        Upload(workspace, database)


def _naming_controls(advice: str) -> str:
    return re.sub(r"(?<= )--[a-z-]+( '')?", lambda option: _CONTROLS.get(option[0], option[0]), advice)


class Upload:
    def __init__(self, workspace: Workspace, database: str) -> None:
        self._workspace, self._database = workspace, database
        self._path = self._file_name = ""
        self._inferred: Contents | None = None
        self._columns: list[tuple[ui.input, ui.input]] = []
        with box("line"):
            ui.link(database, address(database)).classes("crumb")
            heading("Upload a table")
            ui.space()
            self._table = ui.input("Table name").classes("medium")
            self._create = ui.button("Create table", icon="check", on_click=self._create_table).set_enabled(False)
        with box("card stack"):
            self._show_sources()
            self._show_options()
        self._errors = box("stack hidden-if-empty")
        with box("stack fill") as self._body:
            empty("upload_file", "Choose a CSV, TSV, JSON Lines, Excel, Parquet, ORC or Avro file to see its rows.")

    def _show_sources(self) -> None:
        with box("line"):
            uploader = ui.element("q-uploader").props("auto-upload send-raw flat bordered").classes("grow")
            uploader.props.update(
                {"label": "Drop a file here, or press + (up to 1 GiB)", "max-file-size": MAX_UPLOAD_BYTES}
            )
            uploader.props[":url"] = "files => withKey('/upload?name=' + encodeURIComponent(files[0].name))"
            uploader.on("uploaded", self._uploaded, js_handler="({files}) => emit(files[0].name)")
            uploader.on("finish", lambda: uploader.run_method("reset"), args=[])
            uploader.on("rejected", lambda: ui.notify(TOO_LARGE, type="negative"), args=[])
            uploader.on("failed", lambda: ui.notify("The upload did not finish.", type="negative"), args=[])
            if self._workspace.user.administrator:
                ui.label("or").classes("muted")
                self._named = ui.input("Path on the server").classes("grow").on("keydown.enter", self._use_named)
                quiet_button("Preview", "visibility", self._use_named)

    def _show_options(self) -> None:
        with box("line options"):
            self._header = ui.select(_HEADER, label="First row", value="", on_change=self._infer)
            self._skips = [
                ui.number(label, min=0, precision=0, on_change=self._infer).props("debounce=600")
                for label in ("Rows to skip", "Skip after header", "Skip at the end")
            ]
            self._delimiter = ui.select(_DELIMITERS, label="Delimiter", value="", on_change=self._infer)
            self._quote = ui.select(_QUOTES, label="Quotes", value='"', on_change=self._infer)
        with box("line options"):
            self._encoding, self._sheet, self._null, self._date_format = (
                ui.input(label, placeholder=example, on_change=self._infer).props("debounce=600")
                for label, example in (
                    ("Encoding", "cp1252"),
                    ("Sheet", ""),
                    ("NULL text", "n/a"),
                    ("Date format", "%d/%m/%Y"),
                )
            )
            self._decimal = ui.select(
                {"": "Detect", ".": "Point", ",": "Comma"}, label="Decimal mark", value="", on_change=self._infer
            )

    def _options(self) -> ImportOptions:
        above, after_header, footer = (None if n.value is None else max(int(n.value), 0) for n in self._skips)
        return ImportOptions(
            header={"yes": True, "no": False}.get(self._header.value),
            delimiter=self._delimiter.value or None,
            quote=self._quote.value,
            skip=above,
            skip_after_header=after_header,
            skip_footer=footer,
            encoding=self._encoding.value or None,
            sheet=self._sheet.value or None,
            nulls=[self._null.value] if self._null.value else (),
            date_format=self._date_format.value or None,
            decimal=self._decimal.value or None,
        )

    async def _uploaded(self, event: events.GenericEventArguments) -> None:
        if self._workspace.upload:
            await self._use(str(self._workspace.upload), str(event.args))

    async def _use_named(self) -> None:
        with notifying():
            with self._workspace.browsing() as session:
                path = server_path(session, self._named.value)
            await self._use(path, path)

    async def _use(self, path: str, file_name: str) -> None:
        self._path, self._file_name = path, file_name
        self._table.value = identifiers([PurePath(file_name).name.partition(".")[0]])[0]
        await self._infer()

    async def _read(self, options: ImportOptions) -> Contents:
        try:
            return await run.io_bound(read_file, self._path, options)
        except HiveError as error:
            raise ImportFailure(_naming_controls(str(error)).replace(self._path, self._file_name)) from None

    async def _infer(self) -> None:
        if not self._path:
            return
        asked = self._path, self._options()
        self._create.disable()
        with self._body.clear():
            empty("hourglass_empty", f"Reading {self._file_name}…")
        with self._errors.clear(), reporting():
            try:
                contents = await self._read(asked[1])
            finally:
                if is_latest := asked == (self._path, self._options()):
                    self._body.clear()
            if is_latest:
                self._inferred = contents
                with self._body, box("preview fill"):
                    self._show_columns(contents)
                    self._rows = box("stack")
                await self._show_rows(contents)
                self._create.enable()

    def _show_columns(self, contents: Contents) -> None:
        self._columns = []
        with box("stack columns"):
            heading(f"{len(contents.columns)} columns of {PurePath(self._file_name).name}", 3)
            for number, column in enumerate(contents.columns, 1):
                with box("line tight"):
                    name = ui.input(value=column.name).props(f'aria-label="Name {number}"')
                    kind = ui.input(value=str(column.type), autocomplete=TYPES).props(f'aria-label="Type {number}"')
                for field in (name, kind):
                    field.classes("grow slim").on("change", self._preview_corrected, args=[])
                self._columns.append((name, kind))

    async def _show_rows(self, contents: Contents) -> None:
        rows = await run.io_bound(lambda: cells(contents.rows.head(PAGE_ROWS).collect(), contents.columns))
        with self._rows.clear():
            for notice in contents.notices[:5]:
                ui.label(_naming_controls(notice)).classes("notice")
            Grid([column.name for column in contents.columns], contents.columns, rows)

    async def _corrected(self) -> Contents:
        assert self._inferred
        typed = [(name.value, kind.value) for name, kind in self._columns]
        inferred = [(column.name, str(column.type)) for column in self._inferred.columns]
        if typed == inferred:
            return self._inferred
        names = identifiers(name for name, _ in typed)
        types = {name: new for name, (_, new), (_, old) in zip(names, typed, inferred, strict=True) if new != old}
        return await self._read(replace(self._options(), names=names, types=types))

    async def _preview_corrected(self) -> None:
        with self._errors.clear(), reporting():
            await self._show_rows(await self._corrected())

    async def _create_table(self) -> None:
        self._create.props("loading")
        with self._errors.clear(), reporting():
            await run.io_bound(save_table, self._workspace, await self._corrected(), self._database, self._table.value)
            ui.navigate.to(address(self._database, self._table.value.lower()))
        self._create.props(remove="loading")
