"""Rows as Thrift's binary protocol sends them. A batch is encoded once, and a page is slices of its bytes."""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from thriftpy2.thrift import TType

from dagengine.interfaces.server.protocol import TYPE_NAMES, idl
from formats import types
from formats.types import Field, HiveType
from formats.values.display import nullable_display
from formats.values.utf8 import MARK_PATTERN

# Hive's type: the column's field id, the type of its values, and their NumPy type. All others are sent as text.
_LAYOUTS: dict[HiveType, tuple[int, int, str]] = {
    types.BOOLEAN: (1, TType.BOOL, "u1"),
    types.TINYINT: (2, TType.BYTE, "i1"),
    types.SMALLINT: (3, TType.I16, ">i2"),
    types.INT: (4, TType.I32, ">i4"),
    types.BIGINT: (5, TType.I64, ">i8"),
    types.FLOAT: (6, TType.DOUBLE, ">f8"),
    types.DOUBLE: (6, TType.DOUBLE, ">f8"),
    types.BINARY: (8, TType.STRING, ""),
}
_TEXT = (7, TType.STRING, "")
_STOP = b"\0"
_NOTHING = pl.Series([b""]).to_arrow().cast(pa.large_binary())[0]  # pa.scalar would import pandas


@dataclass(frozen=True)
class _Column:
    data: NDArray[Any]  # one number for each row, or the bytes of each value after its length
    offsets: NDArray[np.int64] | None  # of the latter
    nulls: NDArray[np.bool_]

    def values(self, start: int, end: int) -> bytes:
        part = self.data[start:end] if self.offsets is None else self.data[self.offsets[start] : self.offsets[end]]
        return part.tobytes()


@dataclass(frozen=True)
class Batch:
    height: int
    columns: list[_Column]

    @property
    def size(self) -> int:
        return sum(column.data.nbytes + 9 * self.height for column in self.columns)


Slice = tuple[Batch, int, int]  # from a row up to another


def encode_batch(frame: pl.DataFrame, fields: Sequence[Field]) -> Batch:
    columns = frame.get_columns()
    texts = {
        i: _text(pl.nth(i), field.type).alias(str(i)) for i, field in enumerate(fields) if field.type not in _LAYOUTS
    }
    for place, text in zip(texts, frame.select(texts.values()) if texts else (), strict=True):
        columns[place] = text
    return Batch(frame.height, [_encode(column, field.type) for column, field in zip(columns, fields, strict=True)])


def _text(value: pl.Expr, hive_type: HiveType) -> pl.Expr:
    return value.cast(pl.String) if hive_type == types.VOID else nullable_display(value, hive_type)


def _encode(column: pl.Series, hive_type: HiveType) -> _Column:
    nulls = column.is_null().to_numpy()
    if dtype := _LAYOUTS.get(hive_type, _TEXT)[2]:
        if hive_type == types.FLOAT:  # Hive widens the printed number, so that 0.1 stays 0.1
            column = column.cast(pl.String).cast(pl.Float64)
        return _Column(
            (column.fill_null(strategy="zero") if nulls.any() else column).to_numpy().astype(dtype), None, nulls
        )
    if hive_type != types.BINARY and column.cast(pl.Binary).bin.contains(b"\xf4").any():  # may stand for invalid bytes
        column = column.str.replace_all(MARK_PATTERN, "\ufffd")
    column = column.cast(pl.Binary).fill_null(b"")
    values = column.to_arrow().cast(pa.large_binary())
    lengths = pa.py_buffer(column.bin.size().to_numpy().astype(">i4"))
    prefixes = pa.Array.from_buffers(pa.binary(4), len(values), [None, lengths]).cast(pa.large_binary())
    _, offsets, data = pc.binary_join_element_wise(prefixes, values, _NOTHING).buffers()
    return _Column(np.frombuffer(data, np.uint8), np.frombuffer(offsets, np.int64), nulls)


def fetch_reply(fields: Sequence[Field], slices: Sequence[Slice], first_row: int, has_more: bool) -> bytes:
    """Return a successful `FetchReply`. Each field is its type, its id and its value, and a stop ends each struct."""
    height = sum(end - start for _, start, end in slices)
    parts = [
        struct.pack(">bhbhi", TType.STRUCT, 1, TType.I32, 1, 0) + _STOP,
        struct.pack(">bh?", TType.BOOL, 2, has_more),
        struct.pack(">bhbhq", TType.STRUCT, 3, TType.I64, 1, first_row),
        struct.pack(">bhbi", TType.LIST, 2, TType.STRUCT, 0),  # the rows of old protocols, which clients require
        struct.pack(">bhbi", TType.LIST, 3, TType.STRUCT, len(fields)),
    ]
    for place, field in enumerate(fields):
        field_id, value_type, _ = _LAYOUTS.get(field.type, _TEXT)
        nulls = [batch.columns[place].nulls[start:end] for batch, start, end in slices]
        bits = np.packbits(np.concatenate(nulls), bitorder="little").tobytes() if nulls else b""
        parts.append(struct.pack(">bhbhbi", TType.STRUCT, field_id, TType.LIST, 1, value_type, height))
        parts += [batch.columns[place].values(start, end) for batch, start, end in slices]
        parts += [struct.pack(">bhi", TType.STRING, 2, len(bits)), bits, _STOP * 2]
    return b"".join([*parts, _STOP * 2])


def type_name(hive_type: HiveType) -> str:
    """Return the name without its parameters."""
    return re.split("[(<]", str(hive_type), maxsplit=1)[0]


def schema(fields: Sequence[Field]) -> Any:
    return idl.Schema(
        [idl.ColumnDescription(f.name, _type(f.type), place, f.comment) for place, f in enumerate(fields, 1)]
    )


def _type(hive_type: HiveType) -> Any:
    numbers = {}
    if isinstance(hive_type, types.DecimalType):
        numbers = {"precision": hive_type.precision, "scale": hive_type.scale}
    elif isinstance(hive_type, types.VarcharType | types.CharType):
        numbers = {"characterMaximumLength": hive_type.length}
    qualifiers = idl.Qualifiers({name: idl.Qualifier(number) for name, number in numbers.items()}) if numbers else None
    return idl.Type([idl.TypeEntry(idl.PrimitiveType(TYPE_NAMES.index(type_name(hive_type)), qualifiers))])
