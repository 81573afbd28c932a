"""Database: browse databases and tables, and create them."""

from functools import partial
from urllib.parse import urlencode

from nicegui import run, ui

from dagengine.commands.quoting import quote_table
from dagengine.interfaces.studio.parts import frame
from dagengine.interfaces.studio.parts.result import plain
from dagengine.interfaces.studio.parts.table_tabs import show_table
from dagengine.interfaces.studio.state import Workspace
from formats.errors import HiveError
from formats.table import Table
from planner.explain.expressions import identifier
from planner.hiveql.names import quote_name
from planner.hiveql.types import parse_type

_LISTED_TABLES = 500
TYPES = ["string", "int", "bigint", "double", "decimal(10,2)", "boolean", "date", "timestamp", "binary"]


def address(database: str, table: str = "") -> str:
    return "/database?" + urlencode({"name": database} | ({"table": table} if table else {}))


async def page(name: str = "", table: str = "") -> None:
    def look() -> tuple[list[str], list[str], Table | None]:
        with workspace.browsing() as session:
            databases, tables = session.warehouse.databases(), session.warehouse.table_names(database)
            if database not in databases:
                raise HiveError(f"There is no database {database} that you may see.")
            return databases, tables, session.warehouse.table(database, table) if table in tables else None

    def list_tables() -> None:
        matching = [each for each in tables if wanted.value.lower() in each]
        with names.clear():
            for each in matching[:_LISTED_TABLES]:
                ui.link(each, address(database, each)).props("aria-current=page" if each == table else "")
            if not matching or len(matching) > _LISTED_TABLES:
                ui.label("Filter to see the others." if matching else "None.").classes("muted")

    def query(chosen: Table) -> None:
        with frame.notifying():
            workspace.add_worksheet(sql=f"SELECT * FROM {identifier(chosen.name)} LIMIT 100;", database=database)
            ui.navigate.to("/")

    with frame.frame("Database", "split") as workspace:
        database = name or workspace.current.database
        databases, tables, found = await run.io_bound(look)
        upload = "/database/upload?" + urlencode({"database": database})
        with frame.box("sidebar stack", "aside"):
            with frame.box("line tight"):
                choice = ui.select(databases, label="Database", value=database).classes("grow")
                choice.on_value_change(lambda: ui.navigate.to(address(choice.value)))
                frame.icon_button("add", "New database", partial(_ask_for_database, workspace))
            with frame.box("line tight"):
                frame.heading("Tables", 3)
                ui.space()
                frame.icon_button("refresh", "Refresh", ui.navigate.reload)
                frame.icon_button("upload", "Upload a table", lambda: ui.navigate.to(upload))
                frame.icon_button("add", "New table", partial(_ask_for_table, workspace, database))
            wanted = ui.input("Filter", on_change=list_tables)
            names = frame.box("names")
            list_tables()
        with frame.box("page"):
            with frame.box("line"):
                frame.heading(found.full_name if found else database)
                ui.space()
                if found:
                    frame.quiet_button("Query", "edit", partial(query, found))
                else:
                    frame.quiet_button("New table", "add", partial(_ask_for_table, workspace, database))
                    ui.button("Upload a file", icon="upload", on_click=lambda: ui.navigate.to(upload))
            if found:
                await show_table(workspace, found)
            elif table:
                frame.empty("search_off", f"There is no table {table} that you may see.")
            else:
                frame.empty(
                    "table_chart", "Choose a table on the left." if tables else "This database has no tables yet."
                )


async def _create(workspace: Workspace, statement: str, then: str) -> None:
    def execute() -> None:
        with workspace.browsing() as session:
            session.execute(statement)

    await run.io_bound(execute)
    ui.navigate.to(then)


def _ask_for_database(workspace: Workspace) -> None:
    async def create() -> None:
        await _create(workspace, f"CREATE DATABASE {quote_name(plain(name.value))}", address(plain(name.value)))

    with frame.form("New database", "Create", create):
        name = ui.input("Name").props("autofocus")


def _ask_for_table(workspace: Workspace, database: str) -> None:
    columns: list[tuple[ui.input, ui.input, ui.checkbox]] = []

    def add_column() -> None:
        with lines, frame.box("line"):
            kind = partial(ui.input, "Type", value="string", autocomplete=TYPES)
            columns.append((ui.input("Column").classes("grow"), kind().classes("narrow"), ui.checkbox("Partition")))

    def declared(partitioning: bool) -> str:
        chosen = [(column.value.strip(), kind.value) for column, kind, key in columns if key.value == partitioning]
        for _, kind in filter(lambda pair: pair[0], chosen):
            parse_type(kind)  # so that it is a type, and no more
        return ", ".join(f"{quote_name(column)} {kind}" for column, kind in chosen if column)

    async def create() -> None:
        table = Table(database, plain(name.value), ())
        if not (data := declared(False)):
            raise HiveError("Name at least one column that is not a partition.")
        partitions = f" PARTITIONED BY ({keys})" if (keys := declared(True)) else ""
        statement = f"CREATE TABLE {quote_table(table)} ({data}){partitions} STORED AS {storage.value}"
        await _create(workspace, statement, address(database, table.name))

    with frame.form(f"New table in {database}", "Create", create):
        with frame.box("line"):
            name = ui.input("Name").props("autofocus").classes("grow")
            storage = ui.select(["ORC", "PARQUET", "AVRO", "TEXTFILE"], label="Stored as", value="ORC").classes(
                "narrow"
            )
        lines = frame.box("stack")
        add_column()
        with frame.box("line"):
            frame.quiet_button("Add a column", "add", add_column)
