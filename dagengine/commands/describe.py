"""DESCRIBE."""

from collections.abc import Sequence
from dataclasses import replace

from dagengine.commands import details, handler
from dagengine.commands.analyze import COLUMN_MEASURES, column_summary
from dagengine.commands.context import Context
from dagengine.commands.details import Row, cells
from dagengine.commands.lookup import find_column, find_database, find_partition, find_table
from dagengine.commands.quoting import escape_java
from dagengine.commands.report import report, uri
from dagengine.runtime.result import Result
from formats.table import Partition, Table, TableKind
from formats.types import ArrayType, Field, HiveType, MapType, StructType
from planner.functions import Entry
from planner.hiveql.commands.describe import DescribeDatabase, DescribeFunction, DescribeTable
from planner.settings import tables

_HEADER = ("col_name", "data_type", "comment")
_FROM_SERDE = "from deserializer"


@handler.register
def describe_table(command: DescribeTable, session: Context) -> Result:
    table = find_table(command.table, session)
    partition = find_partition(command.partition, table, session) if command.partition else None
    columns = partition.columns if partition and table.kind is not TableKind.VIEW else table.columns
    if command.column_path:
        return _describe_column(command, table, partition, columns, session)
    if table.storage.serde.endswith("JsonSerDe"):
        columns = tuple(replace(column, comment=_FROM_SERDE) for column in columns)
    apart = bool(table.partition_columns) and session.settings[tables.PARTITION_COLUMNS_APART]
    heading = cells("col_name", *_HEADER[1:])
    heading[0][0] = f"# {heading[0][0]}"
    rows = heading * command.formatted + _column_rows(columns)
    if not (command.formatted and apart):
        rows += _column_rows(table.partition_columns)
    if apart:
        rows += [[""], ["# Partition Information"], *heading, *_column_rows(table.partition_columns)]
    if table.partition_columns and not partition and (command.formatted or command.extended):
        table = details.with_partition_totals(table, session.warehouse.partitions(table))
    if command.formatted:
        rows += details.formatted(table, partition)
    if command.extended:
        rows += details.extended(table, partition)
    return report(_HEADER, rows)


def _column_rows(columns: Sequence[Field]) -> list[Row]:
    return [row for column in columns for row in cells(column.name, column.type, column.comment or "")]


def _describe_column(
    command: DescribeTable, table: Table, partition: Partition | None, columns: Sequence[Field], session: Context
) -> Result:
    name, *steps = command.column_path
    column = find_column(name, (*columns, *table.partition_columns))
    for step in steps:
        column = find_column(step, _members(column.type), "field")
    state = (partition or table).properties.get("COLUMN_STATS_ACCURATE")
    footer = cells("COLUMN_STATS_ACCURATE", escape_java(state)) if state else []
    if not command.formatted or steps:
        shown = column.type.fields if isinstance(column.type, StructType) else (column,)
        return report(_HEADER, _column_rows([replace(field, comment=_FROM_SERDE) for field in shown]) + footer)
    summary = column_summary(table, [partition] if partition else session.warehouse.partitions(table), column, session)
    names = ("col_name", "data_type", *COLUMN_MEASURES, "bitVector", "comment")
    values = {"col_name": name, "data_type": column.type, "comment": _FROM_SERDE, **summary}
    return report(names, [row for each in names for row in cells(each, values.get(each, ""))] + footer)


def _members(hive_type: HiveType) -> Sequence[Field]:
    match hive_type:
        case StructType(fields):
            return fields
        case ArrayType(element):
            return [Field("$elem$", element)]
        case MapType(key, value):
            return [Field("$key$", key), Field("$value$", value)]
    return []


@handler.register
def describe_database(command: DescribeDatabase, session: Context) -> Result:
    database = find_database(command.name, session)
    properties = details.java_map(database.properties) if command.extended and database.properties else ""
    row = (database.name, escape_java(database.comment or ""), uri(database.location))
    names = ("db_name", "comment", "location", "owner_name", "owner_type", "parameters")
    return report(names, [(*row, database.owner, database.owner_type, properties)])


@handler.register
def describe_function(command: DescribeFunction, session: Context) -> Result:
    name = command.name.lower()
    if name in session.macros:
        lines = [f"There is no documentation for function '{command.name}'"]
        lines += ["Function type:TEMPORARY"] * command.extended
    elif (entry := _function(name, session)) and entry.doc:
        lines = entry.extended_help() if command.extended else [entry.help]
    else:
        lines = [f"Function '{command.name}' does not exist."]
    return Result.of_text(["tab_name"], [[line] for line in lines])


def _function(name: str, session: Context) -> Entry | None:
    with session.snapshot() as snapshot:
        return session.query_context(snapshot).function(name)
