"""Decodes Hive's LazyBinary values. Each step moves a cursor in every row at once."""

from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from formats import types
from formats.conversion.arrow import Numbers, regroup
from formats.conversion.objects import make_struct
from formats.hadoop.writables import Buffer
from formats.types import ArrayType, DecimalType, HiveType, MapType, StructType, UnionType
from formats.values import utf8
from formats.values.convert import convert
from formats.values.decimals import scaled, wide
from formats.values.time import from_nanos

Mask = NDArray[np.bool_]
Ranges = tuple[Numbers, Numbers, Mask]  # the starts and ends of values, and which are there at all

FIXED: dict[HiveType, str] = {
    types.BOOLEAN: "i1",
    types.TINYINT: "i1",
    types.SMALLINT: "i2",
    types.FLOAT: "f4",
    types.DOUBLE: "f8",
}
VARIABLE = (types.INT, types.BIGINT, types.DATE)


def decode_values(buffer: Buffer, ranges: Ranges, hive_type: HiveType) -> pl.Series:
    starts, ends, present = ranges
    if present.all():
        return _decode(buffer, starts, ends, hive_type)
    values = _decode(buffer, starts[present], ends[present], hive_type)
    return values.gather(pl.Series(pa.array(np.cumsum(present) - 1, mask=~present)))


def locate_members(buffer: Buffer, starts: Numbers, ends: Numbers, members: Sequence[HiveType]) -> list[Ranges]:
    """Find a struct's members. Every eight follow a byte that says which are not NULL; an old row may end early."""
    found = []
    cursor, flags = starts, np.zeros(len(starts), np.int8)
    for place, member in enumerate(members):
        if place % 8 == 0:
            flags = np.where(cursor < ends, buffer.signed[cursor], 0)
            cursor = np.minimum(cursor + 1, ends)
        present = (flags >> place % 8 & 1).astype(np.bool_)
        start, cursor = _locate(buffer, cursor, present, member)
        found.append((start, cursor, present & (cursor <= ends)))
        cursor = np.minimum(cursor, ends)
    return found


def reverse_digits(numbers: Numbers, digits: int = 9) -> Numbers:
    result = np.zeros_like(numbers)
    for _ in range(digits if numbers.any() else 0):
        numbers, digit = np.divmod(numbers, 10)
        result = result * 10 + digit
    return result


def _locate(buffer: Buffer, cursor: Numbers, present: Mask, hive_type: HiveType) -> tuple[Numbers, Numbers]:
    """Find where the values at the cursors start, after any length, and end. An absent one takes no room."""
    start = cursor
    if hive_type in FIXED:
        end = cursor + np.dtype(FIXED[hive_type]).itemsize
    elif hive_type in VARIABLE:
        end = cursor + buffer.vint_sizes(cursor)
    elif types.is_complex(hive_type):
        start = cursor + 4
        end = start + buffer.numbers(cursor, "u4")
    elif hive_type == types.TIMESTAMP:
        nanos, after = buffer.vints(cursor + 4)
        end = np.where(buffer.signed[cursor] < 0, after + (nanos < 0) * buffer.vint_sizes(after), cursor + 4)
    elif isinstance(hive_type, DecimalType):
        size, after = buffer.vints(cursor + buffer.vint_sizes(cursor))
        end = after + size
    else:
        size, start = buffer.vints(cursor)
        end = start + size
    return np.where(present, start, cursor), np.where(present, end, cursor)


def _decode(buffer: Buffer, starts: Numbers, ends: Numbers, hive_type: HiveType) -> pl.Series:
    match hive_type:
        case ArrayType(element):
            counts, (elements,) = _decode_entries(buffer, starts, ends, [element])
            return regroup(elements, counts)
        case MapType(key, value):
            counts, (keys, values) = _decode_entries(buffer, starts, ends, [key, value])
            return regroup(pl.DataFrame({"key": keys, "value": values}).to_struct(), counts)
        case StructType(members):
            places = zip(members, locate_members(buffer, starts, ends, [each.type for each in members]), strict=True)
            return pl.DataFrame({each.name: decode_values(buffer, at, each.type) for each, at in places}).to_struct()
        case UnionType(alternatives):
            tags = buffer.signed[starts]
            fields = {"tag": pl.Series(tags)}
            for tag, member in enumerate(alternatives):
                chosen = (tags == tag) & (starts + 1 < ends)
                fields[f"field{tag}"] = decode_values(
                    buffer, (*_locate(buffer, starts + 1, chosen, member), chosen), member
                )
            return make_struct(fields, fields["tag"] < len(alternatives))
        case DecimalType():
            return _decode_decimals(buffer, starts, hive_type)
    if hive_type in FIXED:
        return pl.Series(buffer.numbers(starts, FIXED[hive_type])).cast(hive_type.dtype)
    if hive_type in VARIABLE:
        physical = pl.Int64 if hive_type == types.BIGINT else pl.Int32
        return pl.Series(buffer.vints(starts)[0]).cast(physical, wrap_numerical=True).cast(hive_type.dtype)
    if hive_type == types.TIMESTAMP:
        return _decode_timestamps(buffer, starts)
    if hive_type == types.BINARY:
        return buffer.slices(starts, ends)
    texts = utf8.decode_series(buffer.slices(starts, ends))
    return (
        texts if hive_type == types.STRING else pl.select(convert(pl.lit(texts), types.STRING, hive_type)).to_series()
    )


def _decode_entries(
    buffer: Buffer, starts: Numbers, ends: Numbers, parts: Sequence[HiveType]
) -> tuple[pl.Series, list[pl.Series]]:
    """A collection is its count, a bit for each element (or key and value) that is not NULL, and then those."""
    counts, flags = buffer.vints(starts)
    if ((counts < 0) | (counts > (ends - starts) * 8)).any():
        raise ValueError("a collection is larger than its record")
    cursor = flags + (counts * len(parts) + 7) // 8
    slots = np.cumsum(counts) - counts
    total = int(counts.sum())
    found = [(np.zeros(total, np.int64), np.zeros(total, np.int64), np.zeros(total, np.bool_)) for _ in parts]
    left = counts
    for index in range(int(counts.max(initial=0))):
        if not (going := left > index).all():
            left, flags, cursor, slots = left[going], flags[going], cursor[going], slots[going]
        for place, part in enumerate(parts):
            byte, bit = divmod(index * len(parts) + place, 8)
            present = (buffer.signed[flags + byte] >> bit & 1).astype(np.bool_)
            start, cursor = _locate(buffer, cursor, present, part)
            for column, values in zip(found[place], (start, cursor, present), strict=True):
                column[slots + index] = values
    return pl.Series(counts), [decode_values(buffer, ranges, part) for ranges, part in zip(found, parts, strict=True)]


def _decode_decimals(buffer: Buffer, starts: Numbers, target: DecimalType) -> pl.Series:
    """Each has its own scale, a length, and that many bytes of two's complement."""
    scales, after = buffer.vints(starts)
    sizes, starts = buffer.vints(after)
    leading = buffer.numbers(starts, "i8") >> (-sizes % 8 * 8)
    low = np.where(sizes > 8, buffer.numbers(starts + np.maximum(sizes - 8, 0), "i8"), leading)
    words = np.column_stack([low, np.where(sizes > 8, leading, leading >> 63)])
    unscaled = pl.Series(pa.Array.from_buffers(pa.decimal128(38, 0), len(starts), [None, pa.py_buffer(words)]))
    frame = pl.DataFrame({"unscaled": unscaled.to_physical(), "scale": scales})
    choices = [
        convert(scaled(pl.when(scale=scale).then("unscaled"), scale), DecimalType(38, scale), target)
        for scale in frame["scale"].unique()
    ]
    return frame.select(pl.coalesce(choices)).to_series() if choices else pl.Series(dtype=target.dtype)


def _decode_timestamps(buffer: Buffer, starts: Numbers) -> pl.Series:
    """31 bits of seconds; then, if flagged, the nanoseconds' digits reversed; then, if those are negative, more."""
    first = buffer.numbers(starts, "i4").astype(np.int64)
    digits, after = buffer.vints(starts + 4)
    digits = np.where(first < 0, digits, 0)
    seconds = first & 0x7FFFFFFF | np.where(digits < 0, buffer.vints(after)[0] << 31, 0)
    nanos = reverse_digits(np.where(digits < 0, ~digits, digits))
    whole = pl.lit(pl.Series(seconds)).cast(pl.Int128) * wide(10**9)
    return pl.select(from_nanos(whole + pl.lit(pl.Series(nanos)))).to_series()
