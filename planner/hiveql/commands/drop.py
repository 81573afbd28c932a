"""DROP and TRUNCATE."""

from planner.hiveql.commands import clauses, functions
from planner.hiveql.commands.base import Command, SessionCommand
from planner.hiveql.commands.clauses import PartitionSpec
from planner.hiveql.commands.refusals import refuse_known
from planner.hiveql.cursor import Cursor, TableName


class DropDatabase(Command):
    name: str
    if_exists: bool
    cascade: bool


class DropTable(Command):
    table: TableName
    view: bool
    if_exists: bool
    purge: bool


class DropMacro(SessionCommand):
    name: str
    if_exists: bool


class DropMaterializedView(SessionCommand):
    """With IF EXISTS, which dbt sends before it makes anything. There is never one to drop."""


class Truncate(Command):
    table: TableName
    partition: PartitionSpec
    columns: tuple[str, ...]


def parse(cursor: Cursor) -> Command:
    if cursor.accept("DROP MATERIALIZED VIEW IF EXISTS"):
        cursor.table_name()
        return DropMaterializedView()
    refuse_known(cursor)
    return _drop(cursor) if cursor.expect("DROP", "TRUNCATE TABLE") == "DROP" else _truncate(cursor)


def _drop(cursor: Cursor) -> Command:
    kind = cursor.expect("TABLE", "VIEW", "DATABASE", "SCHEMA", "TEMPORARY MACRO", "TEMPORARY FUNCTION", "FUNCTION")
    if_exists = cursor.accept("IF EXISTS")
    if kind in ("TABLE", "VIEW"):
        return DropTable(cursor.table_name(), kind == "VIEW", if_exists, cursor.accept("PURGE"))
    if kind in ("DATABASE", "SCHEMA"):
        name = cursor.name("a database name")
        return DropDatabase(name, if_exists, cursor.accept_one("CASCADE", "RESTRICT") == "CASCADE")
    if kind == "TEMPORARY MACRO":
        return DropMacro(cursor.name("a macro name"), if_exists)
    temporary = kind != "FUNCTION"
    return functions.DropFunction(functions.function_name(cursor, temporary), temporary, if_exists)


def _truncate(cursor: Cursor) -> Truncate:
    table, partition = cursor.table_name(), clauses.partition_spec(cursor)
    return Truncate(table, partition, clauses.column_names(cursor) if cursor.accept("COLUMNS") else ())
