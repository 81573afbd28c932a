"""Encodes a batch as the column chunks of one row group.

Polars encodes the columns that it lays out as Hive does. `fixed_length` takes timestamps and short decimals, and Arrow
takes nested columns.
"""

from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from typing import Any, NamedTuple

import polars as pl

from formats import types
from formats.parquet.footer import INT96, first_page, footer_bytes
from formats.parquet.thrift import START, Encoded, Struct, read_struct, write_struct
from formats.types import ArrayType, DecimalType, Field, HiveType, MapType, StructType

CODECS = ("uncompressed", "snappy", "gzip", "zstd", "lz4")
_LONG_DIGITS = 18  # Polars writes a decimal of up to so many as an integer


class Element(NamedTuple):
    """A node of the file's schema."""

    encoded: Encoded
    is_leaf: bool


class Chunk(NamedTuple):
    metadata: Struct  # its ColumnMetaData, whose offsets are yet to be moved
    pages: memoryview


class Group(NamedTuple):
    rows: int
    schema: list[Element]  # without its root
    chunks: list[Chunk]


Parts = Iterator[tuple[str, Group]]  # each column by its name, as a group of its own


def encode_group(batch: pl.DataFrame, columns: Sequence[Field], codec: str) -> Group:
    parts: dict[str, Group] = {}
    encoders = [_encoder_for(column.type) for column in columns]
    for encode in dict.fromkeys(encoders):
        places = [place for place, encoder in enumerate(encoders) if encoder is encode]
        parts.update(encode(batch[:, places], [columns[place] for place in places], codec))
    ordered = [parts[column.name] for column in columns]
    schema = [element for part in ordered for element in part.schema]
    return Group(batch.height, schema, [chunk for part in ordered for chunk in part.chunks])


def _encoder_for(hive_type: HiveType) -> Callable[[pl.DataFrame, Sequence[Field], str], Parts]:
    if hive_type == types.TIMESTAMP or (isinstance(hive_type, DecimalType) and hive_type.precision <= _LONG_DIGITS):
        return _as_fixed_length
    return _with_arrow if types.is_complex(hive_type) else _with_polars


def _with_polars(batch: pl.DataFrame, columns: Sequence[Field], codec: Any) -> Parts:
    def stored(values: pl.Series, hive_type: HiveType) -> pl.Series:
        if isinstance(hive_type, DecimalType):
            return values.to_physical().reinterpret(dtype=pl.Decimal(hive_type.precision, hive_type.scale))
        return values

    frame = pl.DataFrame(
        {column.name: stored(values, column.type) for values, column in zip(batch, columns, strict=True)}
    )
    file, level = BytesIO(), 1 if codec == "zstd" else None
    frame.write_parquet(file, compression=codec, compression_level=level, row_group_size=max(batch.height, 1))
    return _take_apart(file, columns)


def _with_arrow(batch: pl.DataFrame, columns: Sequence[Field], codec: str) -> Parts:
    from formats.parquet.arrow_encoding import write_with_arrow

    write_with_arrow(batch, columns, codec, file := BytesIO())
    return _take_apart(file, columns)


def _as_fixed_length(batch: pl.DataFrame, columns: Sequence[Field], codec: str) -> Parts:
    from formats.parquet.fixed_length import encode_chunk, schema_element

    for values, column in zip(batch, columns, strict=True):
        metadata, pages = encode_chunk(values, column, codec)
        element = Element(write_struct(schema_element(column)), is_leaf=True)
        yield column.name, Group(batch.height, [element], [Chunk(metadata, memoryview(pages))])


def _take_apart(file: BytesIO, columns: Sequence[Field]) -> Parts:
    """Give each column's share of a file that has at most one row group. Timestamps are relabelled as INT96."""
    footer, data = footer_bytes(file, file.tell()), file.getbuffer()
    metadata, _ = read_struct(footer, 0, last=4)
    (group,) = metadata[4] if metadata[3] else [None]
    elements, chunks = iter(metadata[2][1:]), iter(group[1] if group else ())
    for column in columns:
        part = Group(metadata[3], [], [])
        for leaf_type in _leaves(column.type):
            is_time, is_leaf = leaf_type == types.TIMESTAMP, False
            while not is_leaf:
                element = next(elements)
                is_leaf, start = 1 in element, element[START]
                if is_leaf and is_time:
                    encoded = write_struct({1: INT96, 3: element[3], 4: element[4]})
                else:
                    encoded = Encoded(footer[start : read_struct(footer, start)[1]])
                part.schema.append(Element(encoded, is_leaf))
            if group:
                chunk = next(chunks)[3]
                start = first_page(chunk)
                part.chunks.append(Chunk((chunk | {1: INT96}) if is_time else chunk, data[start : start + chunk[7]]))
        yield column.name, part


def _leaves(hive_type: HiveType) -> list[HiveType]:
    match hive_type:
        case ArrayType(element):
            return _leaves(element)
        case MapType(key, value):
            return _leaves(key) + _leaves(value)
        case StructType(members):
            return [leaf for member in members for leaf in _leaves(member.type)]
    return [hive_type]
