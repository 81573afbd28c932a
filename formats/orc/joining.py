"""Makes one ORC file of several that our writer made alike. Stripes are copied as they are, and get one footer.

The numbers are those of fields in orc_proto.proto.
"""

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Context, Decimal
from functools import reduce
from typing import Any, BinaryIO

from formats.binary.varints import read_varint, write_varint
from formats.orc.messages import Fixed, Message, decode, encode, last, signed, unpack

_MAGIC = b"ORC"
_CHUNK_BYTES = 1 << 16  # no more than a compression block
_EXACT = Context(prec=100)
_MOST_DIGITS = 38

Merge = Callable[[list[Any]], Any]  # gives None for a value that its field cannot hold


def join_files(files: Iterable[memoryview], sink: BinaryIO) -> None:
    """There must be at least one file."""
    position, rows = sink.write(_MAGIC), 0
    stripes: list[bytes] = []
    stripe_statistics: list[bytes] = []
    columns: Sequence[bytes] = ()
    for file in files:
        end = len(file) - 1 - file[-1]
        postscript = decode(bytes(file[end:-1]))
        footer_start = end - last(postscript, 1)
        stripes_end = footer_start - last(postscript, 5)
        footer = unpack(bytes(file[footer_start:end]), postscript)
        for stripe in map(decode, footer[3]):
            stripes.append(encode({**stripe, 1: [last(stripe, 1) + position - len(_MAGIC)]}))
        stripe_statistics += unpack(bytes(file[stripes_end:footer_start]), postscript)[1]
        columns = list(map(_merge_column, columns, footer[7])) if columns else footer[7]
        rows += last(footer, 6)
        position += sink.write(file[len(_MAGIC) : stripes_end])
        del file  # it would stay in memory while the next is made
    metadata = _pack(encode({1: stripe_statistics}), postscript)
    whole = _pack(encode({**footer, 2: [position - len(_MAGIC)], 3: stripes, 6: [rows], 7: list(columns)}), postscript)
    tail = encode({**postscript, 1: [len(whole)], 5: [len(metadata)]})
    sink.write(metadata + whole + tail + bytes([len(tail)]))


def _pack(message: bytes, postscript: Message) -> bytes:
    """A compressed file may hold chunks that are stored as they are."""
    if not last(postscript, 2):
        return message
    chunks = (message[start : start + _CHUNK_BYTES] for start in range(0, len(message), _CHUNK_BYTES))
    return b"".join((2 * len(chunk) + 1).to_bytes(3, "little") + chunk for chunk in chunks)


def _merge_column(first: bytes, second: bytes) -> bytes:
    """Give the statistics of a column in two sets of rows. What either leaves out is left out."""
    both = [decode(first), decode(second)]
    filled = [each for each in both if last(each, 1)] or both[:1]
    merged = {1: [sum(last(each, 1) for each in both)], 10: [max(last(each, 10) for each in both)]}
    for kind in _MERGES.keys() & filled[0].keys():
        parts = [decode(last(each, kind, b"")) for each in filled]
        known = {field: merge for field, merge in _MERGES[kind].items() if all(field in part for part in parts)}
        values = {field: merge([last(part, field) for part in parts]) for field, merge in known.items()}
        merged[kind] = [encode({field: [value] for field, value in values.items() if value is not None})]
    return encode(merged)


def _bounds(key: Callable[[Any], Any], low: int = 1, high: int = 2) -> dict[int, Merge]:
    return {low: lambda values: min(values, key=key), high: lambda values: max(values, key=key)}


def _double(value: bytes) -> float:
    return float(struct.unpack("<d", value)[0])


def _decimal(value: bytes) -> Decimal:
    return Decimal(value.decode())


def _sum_signed(values: list[int]) -> int | None:
    total = sum(map(signed, values))
    return total << 1 ^ total >> 63 if -(1 << 63) <= total < 1 << 63 else None


def _sum_doubles(values: list[bytes]) -> Fixed:
    return Fixed(struct.pack("<d", sum(map(_double, values))))


def _sum_decimals(values: list[bytes]) -> bytes | None:
    total = reduce(_EXACT.add, map(_decimal, values))
    return f"{total:f}".encode() if len(total.as_tuple().digits) <= _MOST_DIGITS else None


def _sum_counts(values: list[bytes]) -> bytes:
    return write_varint(sum(read_varint(value, 0)[0] for value in values))


# By the field of ColumnStatistics that holds them, how each field of a type's statistics is merged.
_MERGES: Mapping[int, Mapping[int, Merge]] = {
    2: _bounds(signed) | {3: _sum_signed},  # integers
    3: _bounds(_double) | {3: _sum_doubles},
    4: _bounds(bytes) | {3: _sum_signed},  # strings, with the sum of their lengths
    5: {1: _sum_counts},  # booleans
    6: _bounds(_decimal) | {3: _sum_decimals},
    7: _bounds(signed),  # dates
    8: {1: _sum_signed},  # binary
    9: _bounds(signed) | _bounds(signed, 3, 4),  # timestamps, to the millisecond: local, and in UTC
    12: _bounds(int) | {3: sum},  # the lengths of lists and maps
}
