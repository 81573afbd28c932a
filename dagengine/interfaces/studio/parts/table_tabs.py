"""One table's columns, partitions, storage, statistics and sample rows."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from nicegui import run, ui

from dagengine.access import UserSession
from dagengine.commands.analyze import column_summary
from dagengine.commands.quoting import quote_table
from dagengine.interfaces.studio.parts.frame import box, empty, facts, lazy_tabs, moment, notifying, quiet_button
from dagengine.interfaces.studio.parts.tables import Grid, listing
from dagengine.interfaces.studio.rows import PAGE_ROWS, cells
from dagengine.interfaces.studio.state import Workspace
from formats.layout import partition_name
from formats.table import Table
from planner.explain.quantities import size
from planner.settings.secrets import is_secret, redact

T = TypeVar("T")
_LISTED_PARTITIONS = 5000
_MEASURES = {
    "min": "Least",
    "max": "Greatest",
    "num_nulls": "NULLs",
    "distinct_count": "Distinct",
    "max_col_len": "Longest",
}


async def show_table(workspace: Workspace, table: Table) -> None:
    """The user may see the table. Its partitions, statistics and rows also need SELECT."""
    tabs: dict[str, Callable[[], Awaitable[None]]] = {"Columns": partial(_columns, table)}
    if not table.view_text:
        tabs["Partitions"] = partial(_partitions, workspace, table)
        tabs["Statistics"] = partial(_statistics, workspace, table, lambda: show_again())
    tabs["Definition" if table.view_text else "Storage"] = partial(_storage, table)
    show_again: Callable[[], Awaitable[None]] = await lazy_tabs(
        tabs | {"Sample rows": partial(_sample, workspace, table)}
    )


async def _reading(workspace: Workspace, table: Table, read: Callable[[UserSession], T]) -> T:
    def work() -> T:
        with workspace.browsing() as session:
            session.rights.check_read(session.warehouse.table(table.database, table.name) or table)
            return read(session)

    return await run.io_bound(work)


async def _columns(table: Table) -> None:
    rows = [[column.name, column.type, "", column.comment or ""] for column in table.columns]
    rows += [[column.name, column.type, "yes", column.comment or ""] for column in table.partition_columns]
    listing(["Column", "Type", "Partition", "Comment"], rows)


async def _partitions(workspace: Workspace, table: Table) -> None:
    if not table.partition_columns:
        empty("folder_off", "This table is not partitioned.")
    elif not (partitions := await _reading(workspace, table, lambda session: session.warehouse.partitions(table))):
        empty("folder_off", "This table has no partitions yet.")
    else:
        if len(partitions) > _LISTED_PARTITIONS:
            ui.label(f"The first {_LISTED_PARTITIONS:,} of {len(partitions):,}.").classes("muted")
        rows = (
            [partition_name(table.partition_columns, p.values), p.properties.get("numRows", ""), p.location]
            for p in partitions[:_LISTED_PARTITIONS]
        )
        listing(["Partition", "Rows", "Location"], rows, numbers=["Rows"])


async def _storage(table: Table) -> None:
    values = {"Kind": table.kind.name.capitalize(), "Owner": table.owner, "Created": moment(table.created)}
    if table.view_text:
        values["Query"] = table.view_text
    else:
        storage, buckets = table.storage, table.buckets
        values |= {"Location": table.location, "SerDe": storage.serde, "Input format": storage.input_format}
        values["Output format"] = storage.output_format
        values["Buckets"] = f"{buckets.count}, by {', '.join(buckets.columns)}" if buckets else ""
    with box("card"):
        facts(values)
    if properties := sorted({**table.storage.properties, **table.properties}.items()):
        listing(
            ["Property", "Value"], ([name, "***" if is_secret(name) else redact(text)] for name, text in properties)
        )


async def _statistics(workspace: Workspace, table: Table, show_again: Callable[[], Awaitable[None]]) -> None:
    def gather(session: UserSession) -> tuple[dict[str, str], list[list[object]]]:
        with session.snapshot() as snapshot:
            snapshot.table(table.database, table.name)
            partitions = snapshot.partitions(table)
            whole = snapshot.statistics(table, partitions, [])
            files = sum(len(listed) for _, listed in snapshot.files(table, partitions))
        summaries = {column.name: column_summary(table, partitions, column, session) for column in table.columns}
        totals = {
            "Rows": f"{'' if whole.exact else 'about '}{whole.rows:,.0f}",
            "Files": f"{files:,}, of {size(whole.file_bytes)}",
        }
        return totals, [
            [name, *(found.get(key, "") for key in _MEASURES)] for name, found in summaries.items() if found
        ]

    async def analyze() -> None:
        button.props("loading")
        with notifying():
            statement = f"ANALYZE TABLE {quote_table(table)} COMPUTE STATISTICS FOR COLUMNS"
            await _reading(workspace, table, lambda session: session.execute(statement))
        await show_again()

    totals, rows = await _reading(workspace, table, gather)
    with box("card line"):
        facts(totals)
        ui.space()
        button = quiet_button("Compute column statistics", "functions", analyze)
    if rows:
        listing(["Column", *_MEASURES.values()], rows, numbers=_MEASURES.values())
    else:
        empty("query_stats", "No column statistics have been computed.")


async def _sample(workspace: Workspace, table: Table) -> None:
    def fetch(session: UserSession) -> list[tuple[str | None, ...]]:
        return cells(session.execute(f"SELECT * FROM {quote_table(table)} LIMIT {PAGE_ROWS}").frame(), columns)

    columns = (*table.columns, *table.partition_columns)
    Grid([column.name for column in columns], columns, await _reading(workspace, table, fetch))
