"""Encodes Hive's LazyBinary values, a column at a time. `binary_reading` describes their layout."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from formats import types
from formats.binary import cells
from formats.binary.cells import Cells
from formats.conversion.arrow import flatten, split_seconds
from formats.hadoop.binary_reading import FIXED, VARIABLE, reverse_digits
from formats.hadoop.writables import sized_cells, vint_cells
from formats.types import ArrayType, DecimalType, HiveType, MapType, StructType, UnionType
from formats.values.text import to_text


def encode_values(values: pl.Series, hive_type: HiveType, with_length: bool = True) -> Cells:
    """NULL gives an empty cell."""
    values = values.alias("")  # Polars may take the column's name for a pattern
    body = _encode(values.drop_nulls(), hive_type)
    if with_length and types.is_complex(hive_type):
        body = cells.join(cells.fixed(cells.sizes(body), ">i4"), body)
    elif with_length and (types.is_text(hive_type) or hive_type == types.BINARY):
        body = sized_cells(body)
    return cells.spread(body, values.is_not_null().to_numpy())


def encode_members(columns: Sequence[pl.Series], members: Sequence[HiveType]) -> Cells:
    parts = []
    for place, (column, member) in enumerate(zip(columns, members, strict=True)):
        if place % 8 == 0:
            present = np.column_stack([each.is_not_null().to_numpy() for each in columns[place : place + 8]])
            parts.append(cells.fixed(np.packbits(present, axis=1, bitorder="little").ravel(), "u1"))
        parts.append(encode_values(column, member))
    return cells.join(*parts)


def _encode(values: pl.Series, hive_type: HiveType) -> Cells:
    match hive_type:
        case ArrayType(element):
            return _encode_entries(values, [flatten(values)], [element])
        case MapType(key, value):
            return _encode_entries(values, flatten(values).struct.unnest().get_columns(), [key, value])
        case StructType(members):
            return encode_members(values.struct.unnest().get_columns(), [member.type for member in members])
        case UnionType(alternatives):
            tags, *fields = values.struct.unnest()
            return cells.join(cells.fixed(tags.to_numpy(), "i1"), *map(encode_values, fields, alternatives))
        case DecimalType(_, scale):
            return cells.join(bytes([scale]), sized_cells(cells.twos_complement(values)))
    if hive_type in FIXED:
        return cells.fixed(values.to_numpy(), ">" + FIXED[hive_type])
    if hive_type in VARIABLE:
        return vint_cells(values.to_physical().cast(pl.Int64).to_numpy())
    if hive_type == types.TIMESTAMP:
        return _encode_timestamps(values)
    if isinstance(hive_type, types.CharType):
        values = values.to_frame().select(to_text(pl.nth(0), hive_type)).to_series()
    return cells.from_series(values)


def _encode_entries(lists: pl.Series, columns: Sequence[pl.Series], parts: Sequence[HiveType]) -> Cells:
    counts = lists.list.len().cast(pl.Int64).to_numpy()
    bits = counts * len(parts)
    flag_bytes = (bits + 7) // 8
    flags = np.zeros(int(flag_bytes.sum()) * 8, np.bool_)
    padding = flag_bytes * 8 - bits
    places = np.arange(bits.sum()) + np.repeat(np.cumsum(padding) - padding, bits)
    flags[places] = np.column_stack([column.is_not_null().to_numpy() for column in columns]).ravel()
    entries = cells.join(*map(encode_values, columns, parts))
    packed = cells.from_sizes(np.packbits(flags, bitorder="little"), flag_bytes)
    return cells.join(vint_cells(counts), packed, cells.join_groups(entries, counts))


def _encode_timestamps(values: pl.Series) -> Cells:
    seconds, nanos = split_seconds(values)
    digits = reverse_digits(nanos)
    distant = seconds >> 31 != 0
    flagged = distant | (digits != 0)
    return cells.join(
        cells.fixed(seconds & 0x7FFFFFFF | flagged.astype(np.int64) << 31, ">u4"),
        cells.spread(vint_cells(np.where(distant, ~digits, digits)[flagged]), flagged),
        cells.spread(vint_cells(seconds[distant] >> 31), distant),
    )
