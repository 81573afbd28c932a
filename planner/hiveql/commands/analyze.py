"""ANALYZE TABLE."""

from planner.hiveql.commands import clauses
from planner.hiveql.commands.base import Command
from planner.hiveql.commands.clauses import PartitionSpec
from planner.hiveql.commands.refusals import refuse_known
from planner.hiveql.cursor import Cursor, TableName


class Analyze(Command):
    table: TableName
    partition: PartitionSpec
    scan: bool
    columns: tuple[str, ...] | None  # None without FOR COLUMNS; empty for all of them


def parse(cursor: Cursor) -> Analyze:
    cursor.expect("ANALYZE TABLE")
    table, partition = cursor.table_name(), clauses.partition_spec(cursor)
    refuse_known(cursor)
    cursor.expect("COMPUTE STATISTICS")
    option, columns = cursor.accept_one("NOSCAN", "FOR COLUMNS"), None
    if option == "FOR COLUMNS":
        columns = () if cursor.at_end else cursor.separated(lambda: cursor.name("a column name"))
    return Analyze(table, partition, option != "NOSCAN", columns)
