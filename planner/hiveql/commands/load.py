"""LOAD DATA."""

from planner.hiveql.commands import clauses
from planner.hiveql.commands.base import Command
from planner.hiveql.commands.clauses import PartitionSpec
from planner.hiveql.cursor import Cursor, TableName


class Load(Command):
    path: str
    local: bool
    overwrite: bool
    table: TableName
    partition: PartitionSpec
    input_format: str | None
    serde: str | None

    @property
    def fills(self) -> tuple[TableName, ...]:
        return (self.table,)

    @property
    def outside_effect(self) -> str | None:
        return None if self.local else "moves files into a table"


def parse(cursor: Cursor) -> Load:
    cursor.expect("LOAD DATA")
    local = cursor.accept("LOCAL")
    cursor.expect("INPATH")
    path, overwrite = cursor.string("a quoted path"), cursor.accept("OVERWRITE")
    cursor.expect("INTO TABLE")
    table, partition = cursor.table_name(), clauses.partition_spec(cursor)
    input_format, serde = cursor.string_after("INPUTFORMAT"), None
    if input_format is not None:
        cursor.expect("SERDE")
        serde = cursor.string()
    return Load(path, local, overwrite, table, partition, input_format, serde)
