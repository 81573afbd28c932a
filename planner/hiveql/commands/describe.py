"""DESCRIBE."""

from planner.hiveql.commands import clauses
from planner.hiveql.commands.base import Command, SessionCommand
from planner.hiveql.commands.clauses import PartitionSpec
from planner.hiveql.cursor import Cursor, Kind, TableName


class DescribeTable(SessionCommand):
    table: TableName
    partition: PartitionSpec
    column_path: tuple[str, ...]  # a column, then fields, $elem$, $key$ or $value$
    formatted: bool
    extended: bool


class DescribeDatabase(SessionCommand):
    extended: bool
    name: str


class DescribeFunction(SessionCommand):
    extended: bool
    name: str


def parse(cursor: Cursor) -> Command:
    cursor.expect("DESCRIBE", "DESC")
    if cursor.accept("FUNCTION"):
        return DescribeFunction(cursor.accept("EXTENDED"), _function_name(cursor))
    if cursor.peek().kind is not Kind.END and cursor.accept_one("DATABASE", "SCHEMA"):
        return DescribeDatabase(cursor.accept("EXTENDED"), cursor.name("a database name"))
    option = cursor.accept_one("FORMATTED", "EXTENDED")
    table, partition = cursor.table_name(), clauses.partition_spec(cursor)
    return DescribeTable(table, partition, _column_path(cursor), option == "FORMATTED", option == "EXTENDED")


def _function_name(cursor: Cursor) -> str:
    """Operators and reserved words name functions too."""
    if cursor.token.kind in (Kind.STRING, Kind.QUOTED):
        return cursor.advance().text
    return cursor.rest("a function name").strip()


def _column_path(cursor: Cursor) -> tuple[str, ...]:
    path = [] if cursor.at_end else [cursor.name("a column name")]
    while path and cursor.accept("."):
        path.append(cursor.name("a field name"))
    return tuple(path)
