"""Avro's schema evolution: turns raw columns of the writer's schema into values of the reader's."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from formats import types
from formats.avro.decoding import raw_dtype
from formats.avro.schema import Node
from formats.conversion.arrow import flatten, regroup
from formats.conversion.conform import Origin, evolve, struct_where
from formats.errors import StorageError
from formats.types import DecimalType
from formats.values.batches import map_distinct, over_batches
from formats.values.time import Unit, from_datetime
from formats.values.zones import to_zone

_UNITS: dict[str, Unit] = {"timestamp-micros": "us", "timestamp-nanos": "ns"}
_NUMBERS = ("int", "long", "float", "double")


def find_member(writer: Node, member: Mapping[str, Any]) -> int | None:
    """Find the place of a reader's field in the writer's record: by name, in any case, or by alias."""
    names = [each["name"] for each, _ in writer.members]
    lowered = [name.lower() for name in names]
    for name in (member["name"], *member.get("aliases", ())):
        if name.lower() in lowered:
            return names.index(name) if name in names else lowered.index(name.lower())
    return None


def resolve(raw: pl.Expr, writer: Node, reader: Node, zone: str | None) -> pl.Expr:
    writer, reader = writer.not_null, reader.not_null
    if "null" in (writer.kind, reader.kind):
        return pl.when(raw.is_null()).then(pl.lit(None, reader.type.dtype))
    if "union" in (writer.kind, reader.kind):
        return _resolve_union(raw, writer, reader, zone)
    if writer.kind != reader.kind and (writer.children or reader.children):
        raise ValueError(f"it holds {writer.type} where the table has {reader.type}")
    if reader.kind == "record":
        members = {}
        for member, child in reader.members:
            place = find_member(writer, member)
            members[member["name"].lower()] = (
                default_of(member.get("default"), child)
                if place is None
                else resolve(raw.struct[place], writer.children[place], child, zone)
            )
        return struct_where(raw.is_not_null(), members)
    if reader.kind == "array":
        return raw.list.eval(resolve(pl.element(), writer.children[0], reader.children[0], zone))
    if reader.kind == "map":
        value = resolve(pl.element().struct[1], writer.children[0], reader.children[0], zone)
        return over_batches(_in_hash_order, [raw], raw_dtype(writer)).list.eval(
            pl.struct(key=pl.element().struct[0], value=value)
        )
    return _resolve_primitive(raw, writer, reader, zone)


def default_of(value: Any, node: Node) -> pl.Expr:
    """Give a field's default, which is in JSON and of a union's first branch."""
    try:
        return pl.lit(pl.Series([_default(value, node)], dtype=node.type.dtype)).first()
    except (TypeError, ValueError, AttributeError, pl.exceptions.PolarsError):
        raise StorageError(f"The Avro default {value!r} is not of type {node.type}. Correct the schema.") from None


def _default(value: Any, node: Node) -> Any:
    node = node.not_null
    if value is None:
        return None
    match node.kind:
        case "union":
            return {"tag": 0, "field0": _default(value, node.children[0])}
        case "record":
            given = {each["name"]: value.get(each["name"], each.get("default")) for each, _ in node.members}
            return {each["name"].lower(): _default(given[each["name"]], child) for each, child in node.members}
        case "array":
            return [_default(item, node.children[0]) for item in value]
        case "map":
            return [{"key": key, "value": _default(item, node.children[0])} for key, item in value.items()]
        case "bytes" | "fixed":
            data = value.encode("latin-1")
            is_decimal = isinstance(node.type, DecimalType)
            return (
                Decimal(f"{int.from_bytes(data, signed=True)}e-{node.attributes.get('scale', 0)}")
                if is_decimal
                else data
            )
        case "float" | "double":
            return float(value)
    return Decimal(value).scaleb(-3) if node.type == types.TIMESTAMP else value


def _in_hash_order(maps: pl.Series) -> pl.Series:
    """Hive reads an Avro map into Java's HashMap, whose order then shows."""
    entries, counts = flatten(maps), maps.list.len().fill_null(0).cast(pl.Int64).to_numpy()
    hashes = map_distinct(_spread_hash, [entries.struct[0]], pl.Int64()).to_numpy()
    buckets = 2 ** np.ceil(np.log2(np.maximum(counts / 0.75, 16))).astype(np.int64)
    order = np.lexsort([hashes % np.repeat(buckets, counts), np.repeat(np.arange(len(maps)), counts)])
    return regroup(entries[order], maps.list.len())


def _spread_hash(key: str) -> int:
    code = 0
    for unit in memoryview(key.encode("utf-16-le")).cast("H"):
        code = (code * 31 + unit) & 0xFFFFFFFF
    return code ^ code >> 16


def _resolve_primitive(raw: pl.Expr, writer: Node, reader: Node, zone: str | None) -> pl.Expr:
    if writer.kind == "enum":
        symbols = writer.attributes["symbols"]
        return raw.replace_strict(range(len(symbols)), symbols, return_dtype=pl.String)
    if reader.type == types.TIMESTAMP and writer.kind == "long":
        seconds = from_datetime(raw, _UNITS.get(writer.logical, "ms"))
        return to_zone(seconds, zone) if zone else seconds
    stored = writer.type if isinstance(writer.type, DecimalType) else Node(writer.kind).type
    return evolve(raw, stored, reader.type, Origin.FILE)


def _resolve_union(raw: pl.Expr, writer: Node, reader: Node, zone: str | None) -> pl.Expr:
    written = [(raw.is_not_null(), raw, writer)]
    if writer.kind == "union":
        written = [(raw.struct[0] == tag, raw.struct[tag + 1], child) for tag, child in enumerate(writer.children)]
    branches = reader.children if reader.kind == "union" else (reader,)
    tags: list[pl.Expr] = []
    values: list[list[pl.Expr]] = [[] for _ in branches]
    for chosen, value, child in written:
        tag = max(range(len(branches)), key=lambda tag: _likeness(child, branches[tag]))
        if not _likeness(child, branches[tag]):
            raise ValueError(f"it holds {child.type} where the table has {reader.type}")
        tags.append(pl.when(chosen).then(pl.lit(tag, pl.Int8)))
        values[tag].append(resolve(value, child, branches[tag], zone))
    fields = [pl.coalesce(each or [pl.lit(None, node.type.dtype)]) for each, node in zip(values, branches, strict=True)]
    if reader.kind != "union":
        return fields[0]
    members = {f"field{tag}": value for tag, value in enumerate(fields)}
    return struct_where(raw.is_not_null(), {"tag": pl.coalesce(tags), **members})


def _likeness(writer: Node, reader: Node) -> int:
    if writer.kind == reader.kind:
        return 2 + (writer.type == reader.type) + 2 * (writer.attributes.get("name") == reader.attributes.get("name"))
    if writer.kind in _NUMBERS and reader.kind in _NUMBERS:
        return _NUMBERS.index(writer.kind) < _NUMBERS.index(reader.kind)
    return writer.type == reader.type or {writer.kind, reader.kind} == {"string", "bytes"}
