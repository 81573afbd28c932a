"""Databases, tables and partitions as the JSON that the metastore keeps. A change here is a new format version."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from dagengine.warehouse.metastore import Database, StoredFunction
from formats import types
from formats.table import Buckets, Constraint, Grant, Partition, Skew, Storage, Table, TableKind
from formats.types import Field, HiveType


def encode(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=_plain)


def encode_database(database: Database) -> str:
    return encode({key: value for key, value in vars(database).items() if key not in ("name", "location")})


def decode_database(name: str, location: str, text: str) -> Database:
    record = _definition(text)
    functions = {key: StoredFunction(**_frozen(value)) for key, value in record.pop("functions", {}).items()}
    return Database(name, location, **record, functions=functions)


def encode_table(table: Table) -> str:
    kept_apart = ("database", "name", "location", "temporary", "columns", "storage", "buckets")
    return encode({key: value for key, value in vars(table).items() if key not in kept_apart})


@lru_cache(maxsize=256)
def decode_table(database: str, name: str, location: str, temporary: bool, layout: str, text: str) -> Table:
    record = _definition(text)
    record["kind"] = TableKind(record["kind"])
    record["partition_columns"] = _fields(record["partition_columns"])
    record["skew"] = record["skew"] and Skew(**_frozen(record["skew"]))
    record["constraints"] = tuple(Constraint(**_frozen(constraint)) for constraint in record["constraints"])
    columns, storage, buckets = decode_layout(layout)
    return Table(
        database, name, columns, location=location, storage=storage, buckets=buckets, temporary=temporary, **record
    )


def encode_layout(holder: Table | Partition) -> str:
    """Return how a table's or a partition's files are laid out. Most partitions of a table share one such text."""
    return encode([holder.columns, holder.storage, holder.buckets])


@lru_cache(maxsize=256)
def decode_layout(text: str) -> tuple[tuple[Field, ...], Storage, Buckets | None]:
    columns, storage, buckets = json.loads(text)
    return _fields(columns), Storage(**storage), buckets and Buckets(**_frozen(buckets))


def _definition(text: str) -> Any:
    record = json.loads(text)
    return record | {"grants": tuple(Grant(**grant) for grant in record.get("grants", ()))}


def _plain(value: object) -> object:
    match value:
        case Field():
            return [value.name, value.type, value.comment, *filter(None, [value.spelling])]
        case HiveType():
            return _plain_type(value)
        case TableKind():
            return value.value
        case Mapping():
            return dict(value)
    return vars(value)


def _plain_type(hive_type: HiveType) -> object:
    match hive_type:
        case types.DecimalType(precision, scale):
            return ["decimal", precision, scale]
        case types.VarcharType(length):
            return ["varchar", length]
        case types.CharType(length):
            return ["char", length]
        case types.LocalTimestampType(zone):
            return ["timestamplocaltz", zone]
        case types.ArrayType(element):
            return ["array", element]
        case types.MapType(key, value):
            return ["map", key, value]
        case types.StructType(fields):
            return ["struct", *fields]
        case types.UnionType(alternatives):
            return ["uniontype", *alternatives]
    return str(hive_type)


def _type(record: Any) -> HiveType:
    match record:
        case ["decimal", precision, scale]:
            return types.DecimalType(precision, scale)
        case ["varchar", length]:
            return types.VarcharType(length)
        case ["char", length]:
            return types.CharType(length)
        case ["timestamplocaltz", zone]:
            return types.LocalTimestampType(zone)
        case ["array", element]:
            return types.ArrayType(_type(element))
        case ["map", key, value]:
            return types.MapType(_type(key), _type(value))
        case ["struct", *fields]:
            return types.StructType(_fields(fields))
        case ["uniontype", *alternatives]:
            return types.UnionType(tuple(map(_type, alternatives)))
    return types.PRIMITIVES[record]


def _fields(records: list[Any]) -> tuple[Field, ...]:
    return tuple(Field(name, _type(hive_type), *rest) for name, hive_type, *rest in records)


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(member) for key, member in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
