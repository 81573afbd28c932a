"""SHOW."""

import re
from collections.abc import Iterable

from dagengine.commands import handler, lookup
from dagengine.commands.context import Context
from dagengine.commands.report import pad, report, uri
from dagengine.commands.show_create import create_database_text, create_table_text
from dagengine.runtime.result import Result
from formats.layout import unescape
from formats.table import Partition, Table, TableKind
from formats.tables import format_of
from formats.types import Field
from planner import functions
from planner.errors import SemanticError, did_you_mean
from planner.hiveql.commands import show
from planner.patterns import NamePattern
from planner.settings import KNOWN, tables

_THRIFT_TYPES = {
    "boolean": "bool",
    "tinyint": "byte",
    "smallint": "i16",
    "int": "i32",
    "bigint": "i64",
    "array": "list",
}


def _lines(header: str, lines: Iterable[str]) -> Result:
    return Result.of_text([header], [[line] for line in lines])


def _matching(names: Iterable[str], pattern: str | None, wildcards: bool = True) -> list[str]:
    """Hive's patterns are regular expressions in which `*` stands for anything."""
    if pattern is None:
        return sorted(names)
    expression = "|".join(part.strip() for part in pattern.split("|"))
    try:
        compiled = NamePattern(re.sub(r"\*+", ".*", expression) if wildcards else pattern)
    except ValueError as error:
        raise SemanticError(f"Invalid pattern '{pattern}': {error}. Use * for any text and | for a choice.") from None
    return sorted(filter(compiled.matches, names))


@handler.register
def show_databases(command: show.ShowDatabases, session: Context) -> Result:
    return _lines("database_name", _matching(session.warehouse.databases(), command.pattern))


def _tables(database: str | None, pattern: str | None, session: Context) -> list[Table]:
    database = lookup.find_database(database, session).name
    names = _matching(session.warehouse.table_names(database), pattern)
    return [table for name in names if (table := session.warehouse.table(database, name))]


@handler.register
def show_tables(command: show.ShowTables, session: Context) -> Result:
    database = lookup.find_database(command.database, session).name
    if command.kind == "TABLES":
        return _lines("tab_name", _matching(session.warehouse.table_names(database), command.pattern))
    found = _tables(database, command.pattern, session) if command.kind == "VIEWS" else []
    return _lines("tab_name", [table.name for table in found if table.kind is TableKind.VIEW])


@handler.register
def show_table_status(command: show.ShowTableStatus, session: Context) -> Result:
    lines = []
    for table in _tables(command.database, command.pattern, session):
        partition = lookup.find_partition(command.partition, table, session) if command.partition else None
        lines += [f"{name}:{value}" for name, value in _status(table, partition, session).items()] + [""]
    return _lines("tab_name", lines)


def _status(table: Table, partition: Partition | None, session: Context) -> dict[str, object]:
    def thrift(name: str, columns: tuple[Field, ...]) -> str:
        types = [
            re.sub(r"\b\w+\b(?!:)", lambda word: _THRIFT_TYPES.get(word[0], word[0]), str(c.type)) for c in columns
        ]
        members = ", ".join(f"{type_name} {column.name}" for type_name, column in zip(types, columns, strict=True))
        return f"struct {name} {{ {members}}}" if columns else ""

    described = partition or table
    status: dict[str, object] = {
        "tableName": table.name,
        "owner": table.owner,
        "location": uri(described.location),
        "inputformat": described.storage.input_format,
        "outputformat": described.storage.output_format,
        "columns": thrift("columns", table.columns),
        "partitioned": str(bool(table.partition_columns)).lower(),
        "partitionColumns": thrift("partition_columns", table.partition_columns),
    }
    partitions = [partition] if partition else session.warehouse.partitions(table)
    if table.kind is TableKind.VIEW or not partitions:
        return status
    sizes = [file.size for each in partitions for file in format_of(table).files(each)]
    return status | {
        "totalNumberFiles": len(sizes),
        "totalFileSize": sum(sizes),
        "maxFileSize": max(sizes, default=0),
        "minFileSize": min(sizes, default=0),
        "lastAccessTime": 0,
        "lastUpdateTime": described.properties.get("transient_lastDdlTime", "0") + "000",
    }


@handler.register
def show_columns(command: show.ShowColumns, session: Context) -> Result:
    table = lookup.find_table(command.table, session)
    names = [column.name for column in (*table.columns, *table.partition_columns)]
    return _lines("field", map(pad, _matching(names, command.pattern)))


@handler.register
def show_partitions(command: show.ShowPartitions, session: Context) -> Result:
    table = lookup.find_table(command.table, session)
    lookup.require_partitioned(table)
    names = [
        lookup.name_of(table, partition.values)
        for partition in lookup.find_partitions(command.partition, table, session)
    ]
    return _lines("partition", map(unescape, names) if session.settings[tables.DECODE_PARTITION_NAMES] else names)


@handler.register
def show_properties(command: show.ShowProperties, session: Context) -> Result:
    table = lookup.find_table(command.table, session)
    missing = f"Table {table.full_name} does not have property: {command.name}"
    rows = sorted(table.properties.items()) if command.name is None else [[table.properties.get(command.name, missing)]]
    return report(("prpt_name", "prpt_value"), rows)


@handler.register
def show_create_table(command: show.ShowCreateTable, session: Context) -> Result:
    text = create_table_text(lookup.find_table(command.table, session), str(command.table))
    return _lines("createtab_stmt", text.split("\n"))


@handler.register
def show_create_database(command: show.ShowCreateDatabase, session: Context) -> Result:
    return _lines("createdb_stmt", create_database_text(lookup.find_database(command.name, session)).split("\n"))


@handler.register
def show_functions(command: show.ShowFunctions, session: Context) -> Result:
    names = {*functions.names(), *session.macros, *session.functions.names()}
    return _lines("tab_name", _matching(names, command.pattern, command.like))


@handler.register
def show_conf(command: show.ShowConf, session: Context) -> Result:
    if not (setting := KNOWN.get(command.name)):
        raise SemanticError(f"There is no setting named '{command.name}'.{did_you_mean(command.name, KNOWN)}")
    kind = {bool: "BOOLEAN", int: "LONG", float: "FLOAT", str: "STRING"}[type(setting.default)]
    return Result.of_text(("default", "type", "desc"), [(setting.default_text, kind, setting.help)])
