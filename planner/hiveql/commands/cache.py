"""The statements that fill, list and clear the column cache. Hive has none, so they are spelt as in Spark."""

from planner.hiveql.commands import clauses
from planner.hiveql.commands.base import Command, SessionCommand
from planner.hiveql.commands.clauses import PartitionSpec
from planner.hiveql.cursor import Cursor, TableName


class CacheTable(SessionCommand):
    table: TableName
    partition: PartitionSpec
    columns: tuple[str, ...]  # empty for all of them


class ClearCache(SessionCommand):
    table: TableName | None


class ShowCache(SessionCommand):
    pass


def parse(cursor: Cursor) -> Command:
    match cursor.expect("CACHE TABLE", "UNCACHE TABLE", "CLEAR CACHE"):
        case "CLEAR CACHE":
            return ClearCache(None)
        case "UNCACHE TABLE":
            return ClearCache(cursor.table_name())
    table, partition = cursor.table_name(), clauses.partition_spec(cursor)
    columns = cursor.separated(lambda: cursor.name("a column name")) if cursor.accept("FOR COLUMNS") else ()
    return CacheTable(table, partition, columns)
