"""Encodes values in any Avro schema, a column at a time."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from formats import types
from formats.avro.container import long
from formats.avro.schema import Node
from formats.binary import cells
from formats.binary.cells import Cells
from formats.conversion.arrow import Numbers, flatten, split_seconds
from formats.errors import DataError
from formats.types import DecimalType

_FIXED = {"boolean": "u1", "float": "<f4", "double": "<f8"}


def encode_record(columns: Sequence[pl.Series], record: Node) -> Cells:
    members = zip(columns, record.members, strict=True)
    return cells.join(*(_encode(column, child, member["name"]) for column, (member, child) in members))


def _encode(values: pl.Series, node: Node, name: str) -> Cells:
    if node.kind == "union":
        return _encode_union(values, node, name)
    if node.kind == "null":
        return cells.from_sizes(b"", np.zeros(len(values), np.int64))
    if values.has_nulls():
        raise DataError(f"The Avro schema does not allow NULL in '{name}'. Make its type a union with \"null\".")
    match node.kind:
        case "record":
            return encode_record(values.struct.unnest().get_columns(), node)
        case "array":
            return _collections(values, _encode(flatten(values), node.children[0], name))
        case "map":
            keys, items = flatten(values).struct.unnest()
            entries = cells.join(
                _encode(keys, Node("string"), f"a key of {name}"), _encode(items, node.children[0], name)
            )
            return _collections(values, entries)
        case "enum":
            symbols = node.attributes["symbols"]
            if len(unknown := values.filter(~values.is_in(symbols))):
                raise DataError(f"'{unknown[0]}' is not one of the symbols of the Avro enum in '{name}': {symbols}.")
            return _longs(values.cast(pl.Enum(symbols)).to_physical().cast(pl.Int64).to_numpy())
        case "fixed":
            return _encode_fixed(values, node, name)
        case "bytes" | "string":
            data = cells.twos_complement(values) if isinstance(node.type, DecimalType) else cells.from_series(values)
            return cells.join(_longs(cells.sizes(data)), data)
    if node.kind in _FIXED:
        return cells.fixed(values.to_numpy(), _FIXED[node.kind])
    if node.type == types.TIMESTAMP:
        seconds, nanos = split_seconds(values)
        return _longs(seconds * 1000 + nanos // 10**6)
    return _longs(values.to_physical().cast(pl.Int64).to_numpy())


def _encode_union(values: pl.Series, node: Node, name: str) -> Cells:
    others = [child for child in node.children if child.kind != "null"]
    # Only the tagged field of a union is ever set.
    fields = values.struct.unnest().get_columns()[1:] if node.not_null.kind == "union" else [values]
    branches = np.full(len(values), next((n for n, child in enumerate(node.children) if child.kind == "null"), -1))
    parts = []
    for field, child in zip(fields, others, strict=False):
        present = field.is_not_null().to_numpy()
        branches[present] = node.children.index(child)
        parts.append(cells.spread(_encode(field.drop_nulls(), child, name), present))
    if (branches < 0).any():
        raise DataError(f"The Avro schema does not allow NULL in '{name}'. Add \"null\" to its union.")
    return cells.join(_longs(branches), *parts)


def _encode_fixed(values: pl.Series, node: Node, name: str) -> Cells:
    size = node.attributes["size"]
    if isinstance(node.type, DecimalType):
        data = cells.twos_complement(values)
        missing = np.maximum(size - cells.sizes(data), 0)
        signs = np.repeat((values < 0).to_numpy().astype(np.uint8) * 255, missing)
        data = cells.join(cells.from_sizes(signs, missing), data)
    else:
        data = cells.from_series(values)
    if (cells.sizes(data) != size).any():
        raise DataError(f"The Avro schema needs exactly {size} bytes in '{name}'.")
    return data


def _collections(lists: pl.Series, entries: Cells) -> Cells:
    """A collection is one block of entries, unless it is empty, and then a count of zero."""
    counts = lists.list.len().cast(pl.Int64).to_numpy()
    return cells.join(cells.spread(_longs(counts[counts > 0]), counts > 0), cells.join_groups(entries, counts), long(0))


def _longs(numbers: Numbers) -> Cells:
    zigzag = ((numbers << 1) ^ (numbers >> 63)).view(np.uint64)
    width = max(1, -(-int(zigzag.max(initial=0)).bit_length() // 7))
    if width == 1:
        return cells.fixed(zigzag, "u1")
    matrix = np.empty((len(numbers), width), np.uint8)
    used = np.ones((len(numbers), width), np.bool_)
    sizes = np.ones(len(numbers), np.int64)
    for place in range(width):
        more = zigzag > 127
        matrix[:, place] = zigzag.astype(np.uint8) & 127 | more.view(np.uint8) << 7
        zigzag >>= np.uint64(7)
        used[:, place + 1 : place + 2] = more[:, None]
        sizes += more
    return cells.from_sizes(matrix[used], sizes)
