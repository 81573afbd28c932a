"""Reads the statistics that an ORC file records, from its Protocol Buffers messages.

pyarrow does not give them, and pyorc crashes where a writer leaves some out, as Presto does for long strings.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from formats.binary.compression import read_exactly
from formats.errors import reading
from formats.layout import DataFile
from formats.orc.messages import Message, decode, last, signed, unpack

# The numbers of fields, from orc_proto.proto.
_FOOTER_BYTES, _METADATA_BYTES, _VERSION = 1, 5, 6  # PostScript
_STRIPES, _STATISTICS, _STRIDE, _WRITER = 3, 7, 8, 9  # Footer
_OFFSET, _INDEX_BYTES, _DATA_BYTES, _STRIPE_FOOTER_BYTES = 1, 2, 3, 4  # StripeInformation
_KIND, _COLUMN, _LENGTH = 1, 2, 3  # Stream
_VALUES, _INTEGER, _STRING, _DECIMAL, _DATE, _BINARY, _TIMESTAMP, _HAS_NULL = 1, 2, 4, 6, 7, 8, 9, 10
_ENTRIES, _ENTRY_STATISTICS = 1, 2  # the list in a Metadata, StripeStatistics, StripeFooter or RowIndex; RowIndexEntry

_ROW_INDEX = 6  # a kind of stream
JAVA, CPP = 0, 1  # writers. Ours is the second


class Recorded(NamedTuple):
    """What a writer says of a column in the file, a stripe or a row group. It may be wrong."""

    values: int  # that are not NULL
    has_null: bool | None
    low: Any
    high: Any
    text_bytes: int | None


@dataclass(frozen=True)
class Tail:
    writer: int
    version: int  # counts the faults that have been fixed. Writers other than Java start at ORC-135
    stride: int  # the rows in a row group, or 0 without an index
    columns: Sequence[bytes]  # their statistics
    stripes: Sequence[bytes]
    postscript: Message
    footer_offset: int


@lru_cache(maxsize=1 << 12)
def read_tail(file: DataFile) -> Tail:
    with reading(file.path), file.open() as source:
        source.seek(max(0, file.size - 256))
        end = source.read()
        postscript = decode(end[-1 - end[-1] : -1])
        size = last(postscript, _FOOTER_BYTES)
        offset = source.seek(file.size - 1 - end[-1] - size)
        footer = unpack(read_exactly(source, size), postscript)
    writer, version, stride = last(footer, _WRITER), last(postscript, _VERSION), last(footer, _STRIDE)
    return Tail(writer, version, stride, footer[_STATISTICS], footer[_STRIPES], postscript, offset)


def recorded(file: DataFile, column_id: int, stripe: int | None = None) -> Recorded | None:
    """Give a column's statistics in the file or in a stripe, if there are any."""
    columns = read_tail(file).columns if stripe is None else _stripe_columns(file, stripe)
    with reading(file.path):
        return _parse(columns[column_id]) if column_id < len(columns) else None


def recorded_by_row_group(file: DataFile, column_id: int, stripe: int) -> list[Recorded]:
    tail = read_tail(file)
    with reading(file.path):
        place = decode(tail.stripes[stripe])
        offset = last(place, _OFFSET)
        end = offset + last(place, _INDEX_BYTES) + last(place, _DATA_BYTES)
        for stream in map(decode, _read(file, end, last(place, _STRIPE_FOOTER_BYTES))[_ENTRIES]):
            if (last(stream, _KIND), last(stream, _COLUMN)) == (_ROW_INDEX, column_id):
                entries = map(decode, _read(file, offset, last(stream, _LENGTH))[_ENTRIES])
                return [_parse(last(entry, _ENTRY_STATISTICS, b"")) for entry in entries]
            offset += last(stream, _LENGTH)
    return []


@lru_cache(maxsize=256)
def _stripe_columns(file: DataFile, stripe: int) -> Sequence[bytes]:
    with reading(file.path):
        stripes = _metadata(file)
        return decode(stripes[stripe])[_ENTRIES] if len(stripes) == len(read_tail(file).stripes) else []


@lru_cache(maxsize=64)
def _metadata(file: DataFile) -> Sequence[bytes]:
    tail = read_tail(file)
    size = last(tail.postscript, _METADATA_BYTES)
    return _read(file, tail.footer_offset - size, size)[_ENTRIES]


def _parse(data: bytes) -> Recorded:
    """Bounds that a writer has cut short are in other fields, and are left out, as are those of floats."""
    column = decode(data)
    kind = next((each for each in (_INTEGER, _STRING, _DECIMAL, _DATE, _BINARY, _TIMESTAMP) if each in column), 0)
    typed = decode(last(column, kind, b""))
    low, high = (_bound(kind, last(typed, number, None)) for number in ((3, 4) if kind == _TIMESTAMP else (1, 2)))
    size = last(typed, 3 if kind == _STRING else 1, None) if kind in (_STRING, _BINARY) else None
    has_null = bool(column[_HAS_NULL][-1]) if _HAS_NULL in column else None
    return Recorded(last(column, _VALUES), has_null, low, high, size and signed(size))


def _bound(kind: int, value: Any) -> Any:
    if value is None or kind == _BINARY:
        return None
    if kind == _TIMESTAMP:
        return Decimal(signed(value)).scaleb(-3)
    if kind in (_INTEGER, _DATE):
        return signed(value)
    try:
        return value.decode() if kind == _STRING else Decimal(value.decode())
    except (UnicodeDecodeError, ArithmeticError):
        return None


def _read(file: DataFile, offset: int, size: int) -> Message:
    with file.open() as source:
        source.seek(offset)
        return unpack(read_exactly(source, size), read_tail(file).postscript)
