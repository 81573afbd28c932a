"""Decodes Avro blocks into raw columns, in which only decimals have their logical type."""

import json
import struct
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache, partial
from io import BytesIO
from itertools import count
from typing import Any, BinaryIO

import polars as pl
import polars_avro

from formats import types
from formats.avro.container import Header, encode_header, expand, read_blocks, read_long, read_sized
from formats.avro.schema import Node, parse_schema, resolve_names
from formats.binary.compression import read_exactly
from formats.conversion.objects import from_python
from formats.types import DecimalType
from formats.values import utf8

Decoder = Callable[[BinaryIO], Any]


def decode_blocks(header: Header, data: bytes, places: Sequence[int]) -> pl.DataFrame:
    """Give the fields in the given places, with those numbers as their names."""
    rows = sum(count for count, _ in read_blocks(data, header.marker))
    if not places:
        return pl.DataFrame(height=rows)
    text = _raw_schema(header.schema)
    schema = parse_schema(text)
    dtypes = {str(place): schema.children[place].type.dtype for place in places}
    if rows and all(map(_is_simple, schema.walk())):
        source = BytesIO(encode_header({"avro.schema": text, "avro.codec": header.codec}, header.marker) + data)
        try:
            frame = polars_avro.read_avro(source, columns=[f"f{place}" for place in places], batch_size=1 << 16)
            return pl.DataFrame([frame[f"f{name}"].cast(dtype).alias(name) for name, dtype in dtypes.items()])
        except (polars_avro.AvroError, pl.exceptions.ComputeError):
            pass  # invalid UTF-8 is read below, where real damage fails again
    decode = _decoder(schema)
    records = []
    for count_in_block, block in read_blocks(data, header.marker):
        source = BytesIO(expand(block, header.codec))
        records += [decode(source) for _ in range(count_in_block)]
    columns = {
        str(place): from_python([row[place] for row in records], schema.children[place].type) for place in places
    }
    return pl.DataFrame(columns)


def raw_dtype(node: Node) -> pl.DataType:
    return resolve_names(json.loads(_raw_schema(node))).type.dtype


def _is_simple(node: Node) -> bool:
    """polars-avro panics on unions of several types, and on records without fields."""
    if node.kind == "union":
        return node.not_null.kind not in ("union", "null")
    return bool(node.children) or node.kind != "record"


@lru_cache(maxsize=256)
def _raw_schema(root: Node) -> str:
    """Give a schema for the same bytes, with fields named by place and nothing that a library could object to."""
    numbers = count()

    def describe(node: Node) -> Any:
        name = {"type": node.kind, "name": f"t{next(numbers)}"}
        children = [describe(child) for child in node.children]
        decimal = {}
        if node.kind != "union" and isinstance(kind := node.type, DecimalType):
            decimal = {"logicalType": "decimal", "precision": kind.precision, "scale": kind.scale}
        match node.kind:
            case "union":
                return children
            case "record":
                return {**name, "fields": [{"name": f"f{n}", "type": child} for n, child in enumerate(children)]}
            case "array" | "map":
                return {"type": node.kind, "items" if node.kind == "array" else "values": children[0]}
            case "fixed":
                return {**name, "size": node.attributes["size"], **decimal}
            case "enum":
                return "int"
        return {"type": node.kind, **decimal} if decimal else node.kind

    return json.dumps(describe(root))


def _decoder(node: Node) -> Decoder:
    """Build a function that reads one value, in the form that `formats.conversion.objects` takes."""
    inner = [_decoder(child) for child in node.children]
    match node.kind:
        case "record":
            return lambda source: tuple([decode(source) for decode in inner])
        case "array":
            return lambda source: [inner[0](source) for _ in _entries(source)]
        case "map":
            return lambda source: {utf8.decode(read_sized(source)): inner[0](source) for _ in _entries(source)}
        case "union":
            if node.not_null.kind == "union":
                inner = [
                    decode
                    if child.type == types.VOID
                    else partial(_tagged, node.not_null.children.index(child), decode)
                    for child, decode in zip(node.children, inner, strict=True)
                ]
            return lambda source: inner[read_long(source)](source)
        case "bytes" | "fixed":
            read: Decoder = read_sized if node.kind == "bytes" else partial(read_exactly, size=node.attributes["size"])
            if isinstance(kind := node.type, DecimalType):
                return lambda source: Decimal(f"{int.from_bytes(read(source), signed=True)}e-{kind.scale}")
            return read
    return _PRIMITIVES[node.kind]


def _tagged(tag: int, decode: Decoder, source: BinaryIO) -> tuple[int, Any]:
    return tag, decode(source)


def _entries(source: BinaryIO) -> Iterator[int]:
    while size := read_long(source):
        if size < 0:  # the block's size in bytes follows
            read_long(source)
        yield from range(abs(size))


_PRIMITIVES: dict[str, Decoder] = {
    "null": lambda source: None,
    "boolean": lambda source: read_exactly(source, 1) != b"\0",
    "int": read_long,
    "long": read_long,
    "float": lambda source: struct.unpack("<f", source.read(4))[0],
    "double": lambda source: struct.unpack("<d", source.read(8))[0],
    "string": lambda source: utf8.decode(read_sized(source)),
}
