"""The statements that would create a table or a database again, in Hive's layout."""

import re
from collections.abc import Iterable, Mapping, Sequence

from dagengine.commands.quoting import quote_string
from dagengine.commands.report import uri
from dagengine.warehouse import Database
from formats.table import Buckets, Skew, Table, TableKind
from formats.types import ArrayType, Field, HiveType, MapType, StructType, UnionType
from planner.hiveql.keywords import RESERVED
from planner.hiveql.names import quote_name

_STATISTICS = ("COLUMN_STATS_ACCURATE", "numFiles", "numRows", "rawDataSize", "totalSize")


def create_database_text(database: Database) -> str:
    lines = [f"CREATE DATABASE {quote_name(database.name)}"]
    if database.comment is not None:
        lines += ["COMMENT", f"  {quote_string(database.comment)}"]
    lines += ["LOCATION", f"  {quote_string(uri(database.location))}"]
    if database.properties:
        lines += ["WITH DBPROPERTIES (", _properties(database.properties)]
    return "\n".join(lines)


def create_table_text(table: Table, name: str) -> str:
    if table.kind is TableKind.VIEW:
        return f"CREATE VIEW {quote_name(name)} AS {table.expanded_view_text}"
    external = table.kind is TableKind.EXTERNAL
    lines = [f"CREATE {'TEMPORARY ' * table.temporary}{'EXTERNAL ' * external}TABLE {quote_name(name)}("]
    lines.append(_columns(table.columns))
    if "comment" in table.properties:
        lines.append(f"COMMENT {quote_string(table.properties['comment'])}")
    if table.partition_columns:
        lines += ["PARTITIONED BY ( ", _columns(table.partition_columns)]
    lines += _buckets(table.buckets) if table.buckets else []
    lines += _skew(table.skew) if table.skew else []
    storage = table.storage
    lines += ["ROW FORMAT SERDE ", f"  {quote_string(storage.serde)} "]
    if serde_properties := dict(storage.properties.items() - {("serialization.format", "1")}):
        lines += ["WITH SERDEPROPERTIES ( ", _properties(serde_properties) + " "]
    lines += ["STORED AS INPUTFORMAT ", f"  {quote_string(storage.input_format)} "]
    lines += ["OUTPUTFORMAT ", f"  {quote_string(storage.output_format)}"]
    lines += ["LOCATION", f"  {quote_string(uri(table.location))}"]
    implied = {*_STATISTICS, "comment", "SORTBUCKETCOLSPREFIX", *["EXTERNAL"] * external}
    lines += [
        "TBLPROPERTIES (",
        _properties({key: text for key, text in table.properties.items() if key not in implied}),
    ]
    return "\n".join(lines)


def _list(items: Iterable[str]) -> str:
    return ", \n".join(f"  {item}" for item in items) + ")"


def _properties(properties: Mapping[str, str]) -> str:
    return _list(f"{quote_string(key)}={quote_string(value)}" for key, value in sorted(properties.items()))


def _columns(columns: Sequence[Field]) -> str:
    return _list(
        f"{quote_name(column.name)} {_type(column.type)}"
        + ("" if column.comment is None else f" COMMENT {quote_string(column.comment)}")
        for column in columns
    )


def _bare(name: str) -> str:
    """Hive leaves these names unquoted even where its own parser then refuses them."""
    return name if re.fullmatch("[a-zA-Z][a-zA-Z0-9_]*", name) and name.upper() not in RESERVED else quote_name(name)


def _type(hive_type: HiveType) -> str:
    match hive_type:
        case ArrayType(element):
            return f"array<{_type(element)}>"
        case MapType(key, value):
            return f"map<{key},{_type(value)}>"
        case StructType(fields):
            return f"struct<{','.join(f'{_bare(field.declared_name)}:{_type(field.type)}' for field in fields)}>"
        case UnionType(alternatives):
            return f"uniontype<{','.join(map(_type, alternatives))}>"
    return str(hive_type)


def _buckets(buckets: Buckets) -> list[str]:
    lines = ["CLUSTERED BY ( ", _list(map(_bare, buckets.columns)) + " "]
    if buckets.sorted_by:
        keys = [f"{_bare(name)} {'DESC' if descending else 'ASC'}" for name, descending in buckets.sorted_by]
        lines += ["SORTED BY ( ", _list(keys) + " "]
    return [*lines, f"INTO {buckets.count} BUCKETS"]


def _skew(skew: Skew) -> list[str]:
    values = ",".join(f"({','.join(map(quote_string, row))})" for row in skew.values)
    lines = [f"SKEWED BY ({','.join(map(_bare, skew.columns))})", f"  ON ({values})"]
    return lines + ["  STORED AS DIRECTORIES"] * skew.as_directories
