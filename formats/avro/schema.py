"""Avro schemas: a table's own, a file's, and the Hive types that they mean."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import count
from typing import Any

from formats import filesystem, types
from formats.errors import StorageError
from formats.types import ArrayType, CharType, DecimalType, Field, HiveType, MapType, StructType, UnionType, VarcharType

_PRIMITIVES: dict[str, HiveType] = {
    "null": types.VOID,
    "boolean": types.BOOLEAN,
    "int": types.INT,
    "long": types.BIGINT,
    "float": types.FLOAT,
    "double": types.DOUBLE,
    "bytes": types.BINARY,
    "string": types.STRING,
}
_KINDS = {hive_type: kind for kind, hive_type in _PRIMITIVES.items()} | {types.TINYINT: "int", types.SMALLINT: "int"}


@dataclass(frozen=True, eq=False)
class Node:
    """A schema, with the names that it refers to resolved."""

    kind: str
    attributes: Mapping[str, Any] = field(default_factory=dict)  # its JSON
    children: tuple["Node", ...] = ()  # a record's fields, a union's branches, or the elements of an array or map

    @property
    def members(self) -> list[tuple[Mapping[str, Any], "Node"]]:
        return list(zip(self.attributes["fields"], self.children, strict=True))

    @property
    def logical(self) -> str:
        return str(self.attributes.get("logicalType", "")).lower()

    @cached_property
    def not_null(self) -> "Node":
        """A union with null stands for the rest of it, which may be NULL."""
        rest = tuple(child for child in self.children if child.kind != "null")
        if self.kind != "union" or len(rest) == len(self.children):
            return self
        return Node("null") if not rest else rest[0] if len(rest) == 1 else Node("union", children=rest)

    @cached_property
    def type(self) -> HiveType:
        node = self.not_null
        match node.kind, node.logical:
            case "record", _:
                return StructType(tuple(Field(each["name"].lower(), child.type) for each, child in node.members))
            case "array", _:
                return ArrayType(node.children[0].type)
            case "map", _:
                return MapType(types.STRING, node.children[0].type)
            case "union", _:
                return UnionType(tuple(child.type for child in node.children))
            case "bytes" | "fixed", "decimal":
                decimal = DecimalType(int(node.attributes["precision"]), int(node.attributes.get("scale", 0)))
                if not 0 <= decimal.scale <= decimal.precision <= types.MAX_PRECISION or not decimal.precision:
                    raise ValueError(f"{decimal} is not a valid type")
                return decimal
            case "string", "char" | "varchar":
                return (CharType if node.logical == "char" else VarcharType)(int(node.attributes["maxLength"]))
            case "int", "date":
                return types.DATE
            case "long", "timestamp-millis":
                return types.TIMESTAMP
        return _PRIMITIVES[{"enum": "string", "fixed": "bytes"}.get(node.kind, node.kind)]

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


@lru_cache(maxsize=256)
def parse_schema(text: str) -> Node:
    """Raise ValueError unless the text is the schema of a record."""
    try:
        root = resolve_names(json.loads(text, strict=False)).not_null
        if not isinstance(root.type, StructType):
            raise ValueError("it must be of type record")
    except KeyError as missing:
        raise ValueError(f"it lacks the attribute {missing}") from None
    except (TypeError, AttributeError, RecursionError):
        raise ValueError("it is malformed") from None
    return root


def resolve_names(schema: Any) -> Node:
    return _resolve(schema, {}, "")


def table_schema(properties: Mapping[str, str], columns: Sequence[Field]) -> tuple[str, Node]:
    """Give the schema that the table names, or else the one that Hive derives from its columns."""
    text = declared_schema(properties) or _derive(columns, properties)
    try:
        return text, parse_schema(text)
    except ValueError as error:
        raise StorageError(
            f"The table's Avro schema is not valid: {error}. Check avro.schema.literal or .url."
        ) from None


def table_columns(properties: Mapping[str, str], declared: Sequence[Field]) -> tuple[Field, ...]:
    members = table_schema(properties, declared)[1].members
    if declared_schema(properties):
        return tuple(Field(each["name"].lower(), child.type, each.get("doc")) for each, child in members)
    return tuple(replace(column, type=_as_stored(column.type)) for column in declared)


def _as_stored(hive_type: HiveType) -> HiveType:
    """Avro has no small integers. Members keep their case, by which Hive finds them in a file."""
    match hive_type:
        case ArrayType(element):
            return ArrayType(_as_stored(element))
        case MapType(key, value):
            return MapType(key, _as_stored(value))
        case StructType(members):
            return StructType(tuple(replace(member, type=_as_stored(member.type)) for member in members))
        case UnionType(alternatives):
            stored = tuple(map(_as_stored, alternatives))
            return UnionType(stored) if len(stored) > 1 else stored[0]
    return types.INT if hive_type in (types.TINYINT, types.SMALLINT) else hive_type


def declared_schema(properties: Mapping[str, str]) -> str | None:
    if (literal := properties.get("avro.schema.literal", "none")) != "none":
        return literal
    if (url := properties.get("avro.schema.url", "none")) == "none":
        return None
    path = re.sub(r"^p?file:(//)?", "", url)
    if "://" in path:
        raise StorageError(f"Cannot fetch avro.schema.url '{url}'. Give a local path, or use avro.schema.literal.")
    return filesystem.read_bytes(path).decode("utf-8-sig", "replace")


def _resolve(schema: Any, named: dict[str, Node | None], namespace: str) -> Node:
    if isinstance(schema, list):
        return Node("union", children=tuple(_resolve(branch, named, namespace) for branch in schema))
    attributes: Any = {"type": schema} if isinstance(schema, str) else schema
    kind = attributes["type"]
    if not isinstance(kind, str):
        return _resolve(kind, named, namespace)
    if kind in _PRIMITIVES:
        return Node(kind, attributes)
    if kind in ("array", "map"):
        return Node(
            kind, attributes, (_resolve(attributes["items" if kind == "array" else "values"], named, namespace),)
        )
    if kind not in ("record", "error", "enum", "fixed"):
        name = next((each for each in (f"{namespace}.{kind}", kind, "." + kind) if each in named), None)
        if (node := named.get(name or "")) is None:
            raise ValueError(f"'{kind}' contains itself, which Hive's types cannot" if name else f"'{kind}' is no type")
        return node
    namespace = attributes["name"].rpartition(".")[0] or attributes.get("namespace", namespace) or ""
    name = f"{namespace}.{attributes['name'].rpartition('.')[2]}"
    named[name] = None
    children = tuple(_resolve(member["type"], named, namespace) for member in attributes.get("fields", ()))
    node = named[name] = Node(kind.replace("error", "record"), attributes, children)
    return node


def _derive(columns: Sequence[Field], properties: Mapping[str, str]) -> str:
    numbers = count()

    def record(members: Sequence[Field], name: str | None) -> dict[str, Any]:
        for member in members:
            if not re.fullmatch(r"[^\W\d]\w*", member.name):
                raise StorageError(f"Avro does not allow the name '{member.name}'. Use letters, digits and _.")
        fields = [{"name": each.declared_name, "type": nullable(each.type), "default": None} for each in members]
        return {"type": "record", "name": name or f"record_{next(numbers)}", "fields": fields}

    def nullable(hive_type: HiveType) -> Any:
        if isinstance(hive_type, UnionType):
            return ["null", *map(describe, hive_type.alternatives)]
        return "null" if hive_type == types.VOID else ["null", describe(hive_type)]

    def describe(hive_type: HiveType) -> Any:
        match hive_type:
            case ArrayType(element):
                return {"type": "array", "items": nullable(element)}
            case MapType(types.STRING, value):
                return {"type": "map", "values": nullable(value)}
            case StructType(members):
                return record(members, None)
            case DecimalType(precision, scale):
                return {"type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale}
            case CharType(length) | VarcharType(length):
                return {"type": "string", "logicalType": str(hive_type).partition("(")[0], "maxLength": length}
            case types.DATE:
                return {"type": "int", "logicalType": "date"}
            case types.TIMESTAMP:
                return {"type": "long", "logicalType": "timestamp-millis"}
        if hive_type not in _KINDS:
            advice = "A map's keys must be strings." if isinstance(hive_type, MapType) else "Use a text table."
            raise StorageError(f"Avro cannot store the type {hive_type}. {advice}")
        return _KINDS[hive_type]

    named = {key: text for key in ("namespace", "doc") if (text := properties.get(f"avro.schema.{key}"))}
    return json.dumps(record(columns, properties.get("avro.schema.name", "baseRecord")) | named, separators=(",", ":"))
