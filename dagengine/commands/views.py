"""Turns a view's query into its definition."""

import time

from dagengine.commands.context import Context
from dagengine.commands.definition import check_distinct
from dagengine.commands.lookup import find_database
from dagengine.warehouse import Warehouse
from dagengine.warehouse.snapshot import Snapshot
from formats.table import Table, TableKind
from formats.types import Field
from planner.binder import bind_view
from planner.errors import SemanticError
from planner.hiveql.commands.create import CreateView
from planner.hiveql.names import quote_name


class _ViewCatalog(Snapshot):
    """Refuses the tables that a view may not read: itself, at any depth, and temporary ones."""

    def __init__(self, warehouse: Warehouse, view_name: str) -> None:
        super().__init__(warehouse)
        self.view_name = view_name

    def table(self, database: str, name: str) -> Table | None:
        table = super().table(database, name)
        if table and table.temporary:
            raise SemanticError(f"A view cannot read the temporary table {table.full_name}.")
        if table and table.kind is TableKind.VIEW and table.full_name == self.view_name:
            raise SemanticError(f"Recursive view {self.view_name}: its query would read the view itself.")
        return table


def define_view(command: CreateView, session: Context) -> Table:
    database, name = find_database(command.table.database, session).name, command.table.name
    with _ViewCatalog(session.warehouse, f"{database}.{name}") as catalog:
        columns, expanded = bind_view(command.query, session.query_context(catalog))
    check_distinct(column.name for column in columns)
    if command.columns:
        columns, expanded = _renamed(command, columns, expanded)
    split = len(columns) - len(command.partition_columns)
    if split < 1 or tuple(column.name for column in columns[split:]) != command.partition_columns:
        raise SemanticError("PARTITIONED ON must list the view's last columns, in order, and leave at least one other.")
    return Table(
        database,
        name,
        columns[:split],
        columns[split:],
        TableKind.VIEW,
        properties={"bucketing_version": "2", **command.properties},
        view_text=command.query.strip(),
        expanded_view_text=expanded,
        owner=session.rights.user or "",
        owned_since=time.time(),
    )


def _renamed(command: CreateView, derived: tuple[Field, ...], expanded: str) -> tuple[tuple[Field, ...], str]:
    if len(command.columns) != len(derived):
        raise SemanticError(f"The view names {len(command.columns)} columns, but its query gives {len(derived)}.")
    check_distinct(name for name, _ in command.columns)
    pairs = list(zip(derived, command.columns, strict=True))
    items = ", ".join(f"{quote_name(old.name)} AS {quote_name(name)}" for old, (name, _) in pairs)
    columns = tuple(Field(name, old.type, comment) for old, (name, comment) in pairs)
    return columns, f"SELECT {items} FROM ({expanded}) {quote_name(command.table.name)}"
