"""SHOW."""

from planner.hiveql.commands import clauses
from planner.hiveql.commands.base import Command, SessionCommand
from planner.hiveql.commands.cache import ShowCache
from planner.hiveql.commands.clauses import PartitionSpec
from planner.hiveql.commands.grants import show_grants
from planner.hiveql.commands.refusals import refuse_known
from planner.hiveql.cursor import Cursor, Kind, TableName


class ShowDatabases(SessionCommand):
    pattern: str | None


class ShowTables(SessionCommand):
    kind: str  # TABLES, VIEWS or MATERIALIZED VIEWS
    database: str | None
    pattern: str | None


class ShowTableStatus(SessionCommand):
    database: str | None
    pattern: str | None
    partition: PartitionSpec


class ShowColumns(SessionCommand):
    table: TableName
    pattern: str | None


class ShowPartitions(SessionCommand):
    table: TableName
    partition: PartitionSpec


class ShowProperties(SessionCommand):
    table: TableName
    name: str | None


class ShowCreateTable(SessionCommand):
    table: TableName


class ShowCreateDatabase(SessionCommand):
    name: str


class ShowFunctions(SessionCommand):
    like: bool  # without LIKE, the pattern is a regular expression
    pattern: str | None


class ShowConf(SessionCommand):
    name: str


def parse(cursor: Cursor) -> Command:
    refuse_known(cursor)
    cursor.expect("SHOW")
    if kind := cursor.accept_one("TABLES", "VIEWS", "MATERIALIZED VIEWS"):
        return ShowTables(kind, _database(cursor), _pattern(cursor))
    if cursor.accept_one("DATABASES", "SCHEMAS"):
        return ShowDatabases(_pattern(cursor))
    if cursor.accept("TABLE EXTENDED"):
        database = _database(cursor)
        if not cursor.at("LIKE"):
            raise cursor.unexpected("LIKE")
        return ShowTableStatus(database, _pattern(cursor), clauses.partition_spec(cursor))
    if cursor.accept_one("COLUMNS FROM", "COLUMNS IN"):
        table, database = cursor.table_name(), _database(cursor)
        if table.database and database:
            raise cursor.error("The database is named twice.")
        return ShowColumns(table._replace(database=database or table.database), _pattern(cursor))
    if cursor.accept("CACHE"):
        return ShowCache()
    if cursor.accept("PARTITIONS"):
        return ShowPartitions(cursor.table_name(), clauses.partition_spec(cursor))
    if cursor.accept("TBLPROPERTIES"):
        table, name = cursor.table_name(), cursor.string_after("(")
        if name is not None:
            cursor.expect(")")
        return ShowProperties(table, name)
    if cursor.accept("CREATE TABLE"):
        return ShowCreateTable(cursor.table_name())
    if cursor.accept_one("CREATE DATABASE", "CREATE SCHEMA"):
        return ShowCreateDatabase(cursor.name("a database name"))
    if cursor.accept("FUNCTIONS"):
        return ShowFunctions(cursor.at("LIKE"), _pattern(cursor))
    if cursor.accept("GRANT"):
        return show_grants(cursor)
    cursor.expect("CONF")
    return ShowConf(cursor.string("a setting's name in quotes"))


def _database(cursor: Cursor) -> str | None:
    return cursor.name("a database name") if cursor.accept_one("IN", "FROM") else None


def _pattern(cursor: Cursor) -> str | None:
    if not cursor.accept("LIKE") and cursor.at_end:
        return None
    return cursor.string() if cursor.token.kind is Kind.STRING else cursor.name("a pattern")
