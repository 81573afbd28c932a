"""MSCK."""

from planner.hiveql.commands.base import Command
from planner.hiveql.cursor import Cursor, TableName


class Msck(Command):
    table: TableName
    add: bool  # neither, without REPAIR
    drop: bool


def parse(cursor: Cursor) -> Msck:
    cursor.expect("MSCK")
    repair = cursor.accept("REPAIR")
    cursor.expect("TABLE")
    table = cursor.table_name()
    action = cursor.accept_one("ADD PARTITIONS", "DROP PARTITIONS", "SYNC PARTITIONS") or "ADD PARTITIONS"
    return Msck(table, add=repair and action != "DROP PARTITIONS", drop=repair and action != "ADD PARTITIONS")
