"""Encodes the column chunks of timestamps and short decimals, which Hive stores as bytes of a fixed length.

Polars would store them as integers. Arrow is slower at them, and takes longer to import than a small INSERT to run.
The numbers are the field ids of parquet.thrift.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from cramjam import gzip, lz4, snappy, zstd
from numpy.typing import NDArray

from formats.binary.varints import write_varint
from formats.parquet.footer import FIXED_BYTES, INT96
from formats.parquet.thrift import Struct, write_struct
from formats.types import DecimalType, Field
from formats.values.time import NANOS_PER_SECOND, SECONDS_PER_DAY

_JULIAN_1970 = 2_440_588
_NANOS_PER_DAY = SECONDS_PER_DAY * NANOS_PER_SECOND
_INT96 = np.dtype([("nanos", "<i8"), ("day", "<i4")])
_OPTIONAL, _DECIMAL = 1, 5
_PLAIN, _PLAIN_DICTIONARY, _RLE = 0, 2, 3
_DATA_PAGE, _DICTIONARY_PAGE = 0, 2
_SAMPLE_ROWS = 1024
_CODE_BITS = (1, 2, 4, 8, 16)  # the widths that are quick to pack
_CODECS: Mapping[str, tuple[int, Callable[[bytes], Any]]] = {
    "uncompressed": (0, bytes),
    "snappy": (1, snappy.compress_raw),
    "gzip": (2, gzip.compress),
    "zstd": (6, partial(zstd.compress, level=1)),
    "lz4": (7, partial(lz4.compress_block, store_size=False)),
}


def schema_element(column: Field) -> Struct:
    element = {1: INT96, 3: _OPTIONAL, 4: column.name.encode()}
    if not isinstance(column.type, DecimalType):
        return element
    scale, precision = column.type.scale, column.type.precision
    annotation = {6: _DECIMAL, 7: scale, 8: precision, 10: {_DECIMAL: {1: scale, 2: precision}}}
    return element | annotation | {1: FIXED_BYTES, 2: _width(column.type)}


def encode_chunk(values: pl.Series, column: Field, codec: str) -> tuple[Struct, bytes]:
    """Give a chunk's ColumnMetaData and its pages: one of data, after a dictionary if values repeat."""
    values = values.alias("")  # Polars may take a column's name for a pattern
    pack = partial(_big_endian, width=_width(column.type)) if isinstance(column.type, DecimalType) else int96
    present = values.to_physical().drop_nulls()
    if not (narrow := present.cast(pl.Int64, strict=False)).has_nulls():
        present = narrow
    levels = _bit_packed(values.is_not_null().to_numpy(), 1)
    levels = len(levels).to_bytes(4, "little") + levels
    pages = []
    if dictionary := _dictionary(present):
        distinct, codes = dictionary
        encoding, bits = _PLAIN_DICTIONARY, next(bits for bits in _CODE_BITS if len(distinct) <= 1 << bits)
        pages.append(({1: _DICTIONARY_PAGE, 7: {1: len(distinct), 2: encoding}}, pack(pl.Series(distinct))))
        data = bytes([bits]) + _bit_packed(codes, bits)
    else:
        encoding, data = _PLAIN, pack(present)
    pages.append(({1: _DATA_PAGE, 5: {1: len(values), 2: encoding, 3: _RLE, 4: _RLE}}, levels + data))

    codec_id, compress = _CODECS[codec]
    written, plain_size, last_start = b"", 0, 0
    for fields, body in pages:
        compressed = bytes(compress(body))
        header = write_struct(fields | {2: len(body), 3: len(compressed)})
        last_start = len(written)
        written += header + compressed
        plain_size += len(header) + len(body)
    metadata = {1: schema_element(column)[1], 2: [encoding, _RLE], 3: [column.name.encode()], 4: codec_id}
    metadata |= {5: len(values), 6: plain_size, 7: len(written)}
    metadata |= {9: 4 + last_start} | ({11: 4} if last_start else {})  # as if it were a file's first
    if isinstance(column.type, DecimalType):  # INT96 has no order
        metadata[12] = _statistics(present, values.null_count(), _width(column.type))
    return metadata, written


def int96(nanos: pl.Series) -> bytes:
    """Pack nanoseconds since 1970, none of them NULL, as the time of day and the Julian day."""
    wrapped = nanos.cast(pl.Int64, wrap_numerical=True).to_numpy()
    if nanos.cast(pl.Int64, strict=False).has_nulls():  # before 1677 or after 2262, which takes slower arithmetic
        days = (nanos // _NANOS_PER_DAY).cast(pl.Int64).to_numpy()
    else:
        days = wrapped // _NANOS_PER_DAY
    packed = np.empty(len(nanos), _INT96)
    packed["day"] = days + _JULIAN_1970
    packed["nanos"] = wrapped - days * _NANOS_PER_DAY  # both may wrap around, and alike
    return packed.tobytes()


def _width(decimal: DecimalType) -> int:
    """Give the fewest bytes that hold every value and a sign."""
    return int((10**decimal.precision - 1).bit_length() // 8 + 1)


def _big_endian(unscaled: pl.Series, width: int) -> bytes:
    ends = np.dtype({"names": ["end"], "formats": [f"V{width}"], "offsets": [8 - width]})
    return unscaled.cast(pl.Int64).to_numpy().astype(">i8").view(ends)["end"].tobytes()


def _dictionary(values: pl.Series) -> tuple[NDArray[np.int64], NDArray[Any]] | None:
    """Give the distinct values and each value's place among them, if they are few."""
    if values.dtype != pl.Int64 or not len(values):
        return None
    numbers = values.to_numpy()
    sample = numbers[:: len(numbers) // _SAMPLE_ROWS + 1]
    if len(_distinct(sample)) > 0.9 * len(sample):  # then there are more than a few thousand
        return None
    if len(distinct := _distinct(numbers)) > min(len(numbers) // 2, 1 << _CODE_BITS[-1]):
        return None
    if (span := int(distinct[-1]) - int(distinct[0]) + 1) > 8 * len(numbers):
        return distinct, distinct.searchsorted(numbers)
    places = np.empty(span, np.uint16)
    places[distinct - distinct[0]] = np.arange(len(distinct))
    return distinct, places[numbers - distinct[0]]


def _distinct(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """This is several times as quick as `np.unique`."""
    ordered = np.sort(numbers)
    return ordered.compress(np.append(True, ordered[1:] != ordered[:-1]))


def _bit_packed(numbers: NDArray[Any], bits: int) -> bytes:
    """Give one bit-packed run of Parquet's hybrid encoding. It holds whole groups of eight numbers."""
    groups = -(-len(numbers) // 8)
    padded = np.zeros(groups * 8, "<u2" if bits == 16 else "u1")
    padded[: len(numbers)] = numbers
    step = max(8 // bits, 1)  # numbers in a byte
    packed = padded[::step].copy()
    for place in range(1, step):
        packed |= padded[place::step] << place * bits
    return write_varint(groups << 1 | 1) + packed.tobytes()


def _statistics(unscaled: pl.Series, nulls: int, width: int) -> Struct:
    if not len(unscaled):
        return {3: nulls}
    numbers = unscaled.to_numpy()
    low, high = (int(bound).to_bytes(width, "big", signed=True) for bound in (numbers.min(), numbers.max()))
    return {3: nulls, 5: high, 6: low, 7: True, 8: True}
