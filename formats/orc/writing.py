"""Writes ORC with Arrow, or, for the few values that Arrow cannot write, with pyorc.

Parts of the rows are encoded as files of their own, several at once, and then joined.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from io import BytesIO
from itertools import chain, islice
from typing import Any, BinaryIO

import polars as pl
import pyarrow as pa
import pyorc
from pyarrow import orc

from formats import filesystem, types
from formats.conversion.arrow import plain_array, to_arrow
from formats.conversion.conform import contains
from formats.conversion.objects import to_python
from formats.errors import DataError, StorageError
from formats.interface import Encoding, WriteOptions
from formats.orc.footer import CONVERTERS, nested_types
from formats.orc.joining import join_files
from formats.orc.unindexing import misleads_writer, unindex
from formats.parallel import encode_in_parallel
from formats.types import ArrayType, HiveType, MapType, StructType, UnionType
from formats.values.time import Unit, from_datetime, to_datetime

_CODECS = ("none", "zlib", "snappy", "lz4", "zstd")
_UNITS: tuple[Unit, ...] = ("us", "ns")
_STRIPE_BYTES = 4 << 20  # far below Hive's, since the stripe is our unit of skipping and of parallel decoding
_USUAL_COMPRESSION = 3
_PYTHON_ROWS = 1 << 16  # made into Python objects at a time
_WIDE_COLUMNS = 400
_COLUMN_BYTES = 700_000  # what the writer takes for a column before it has seen a row
_ROOMS = 6  # a task may use three, and as many again are within the allowance on top of the memory limit
_FEW_BYTES = 1 << 22


class _Unfit(Exception):
    """Arrow cannot write a timestamp, at least in this unit."""


def write_orc(batches: Iterable[pl.DataFrame], path: str, encoding: Encoding, options: WriteOptions) -> None:
    codec = encoding.properties.get("orc.compress", options.orc_codec).lower()
    if codec not in _CODECS:
        raise StorageError(f"Unknown orc.compress '{codec.upper()}'. Use NONE, ZLIB, SNAPPY, LZ4 or ZSTD.")
    misled = False

    def watched() -> Iterator[pl.DataFrame]:
        nonlocal misled
        for batch in batches:
            misled = misled or misleads_writer(batch)
            yield batch

    _write(watched(), path, encoding, codec, options)
    if misled:
        unindex(path)


def _write(remaining: Iterator[pl.DataFrame], path: str, encoding: Encoding, codec: str, options: WriteOptions) -> None:
    if _width(encoding) > _WIDE_COLUMNS:
        options = replace(options, threads=1)  # each writer has its own buffers
        first = list(islice(remaining, 2))
        remaining = chain(first, remaining)
        size = sum(max(each.estimated_size(), each.height * each.width) for each in first)
        if (len(first) < 2 and size < _FEW_BYTES) or _width(encoding) * _COLUMN_BYTES > _ROOMS * options.room:
            # The writer's buffers would dwarf these rows, or not fit. Only without a codec are they left untouched.
            codec = "none"
            if not any(contains(column.type, kind) for column in encoding.columns for kind in (MapType, UnionType)):
                with filesystem.open_native_output(path) as sink:
                    _write_rows(remaining, sink, encoding, codec)
                return
    part_bytes = min(_number(encoding, "orc.stripe.size", _STRIPE_BYTES) * _USUAL_COMPRESSION, options.room / 6)
    parts = _parts(remaining, encoding, part_bytes)
    with filesystem.open_output(path) as sink:
        join_files(encode_in_parallel(partial(_encode, encoding=encoding, codec=codec), parts, options), sink)


def _width(encoding: Encoding) -> int:
    return len(nested_types(StructType(encoding.columns)))


def _parts(batches: Iterable[pl.DataFrame], encoding: Encoding, part_bytes: float) -> Iterator[pl.DataFrame]:
    """Join batches into about a stripe's worth of rows. Without any, there is one empty part."""
    held, size, is_first = [], 0.0, True
    for batch in batches:
        held.append(batch)
        if (size := size + batch.estimated_size()) >= part_bytes:
            yield pl.concat(held)
            held, size, is_first = [], 0, False
    if held:
        yield pl.concat(held)
    elif is_first:
        yield pl.DataFrame(schema={column.name: column.type.dtype for column in encoding.columns})


def _encode(rows: pl.DataFrame, encoding: Encoding, codec: str) -> memoryview:
    """Give rows as a file of their own. Arrow's timestamps have either all years or nanoseconds."""
    for unit in _UNITS:
        with suppress(_Unfit):
            return _encode_with_arrow(rows, encoding, codec, unit)
    file = BytesIO()
    _write_rows(rows.iter_slices(_PYTHON_ROWS), file, encoding, codec)
    return file.getbuffer()


def _encode_with_arrow(rows: pl.DataFrame, encoding: Encoding, codec: str, unit: Unit) -> memoryview:
    table = to_arrow(rows, encoding.columns, partial(_timestamps, unit=unit))
    wide, file = _width(encoding) > _WIDE_COLUMNS, pa.BufferOutputStream()
    with orc.ORCWriter(
        file,
        compression=codec.replace("none", "uncompressed"),
        stripe_size=_number(encoding, "orc.stripe.size", _STRIPE_BYTES),
        batch_size=512 if wide else 8192,
        dictionary_key_size_threshold=0.0 if wide else 0.2,
    ) as writer:
        writer.write(table)
    return memoryview(file.getvalue()).cast("B")


def _number(encoding: Encoding, name: str, default: int) -> int:
    text = encoding.properties.get(name, str(default)).strip()
    if not (text.isascii() and text.isdigit() and 0 < int(text) < 1 << 62):
        raise StorageError(f"The table property {name} must be a positive number of bytes, not '{text}'.")
    return int(text)


def _timestamps(values: pl.Series, unit: Unit) -> Any:
    ticks = values.to_frame().select(to_datetime(pl.nth(0), unit))
    if not ticks.select(from_datetime(pl.nth(0), unit)).to_series().equals(values):
        raise _Unfit
    # Arrow gives these negative nanoseconds, which Hive refuses.
    if ticks.select(((pl.nth(0).to_physical() < 0) & (pl.nth(0).dt.nanosecond() != 0)).any()).item():
        raise _Unfit
    return plain_array(ticks.to_series())


def _write_rows(batches: Iterable[pl.DataFrame], sink: BinaryIO, encoding: Encoding, codec: str) -> None:
    schema, compression = _describe(StructType(encoding.columns)), pyorc.CompressionKind[codec.upper()]
    block = 1 << 20 if codec == "none" else 1 << 16  # each stream reserves 1 MB, and touches the start of each block
    sizes: dict[str, Any] = {"batch_size": 256, "memory_block_size": block, "compression_block_size": block}
    with pyorc.Writer(sink, schema, compression=compression, converters=CONVERTERS, **sizes) as writer:
        for batch in batches:
            columns = (to_python(series, column.type) for series, column in zip(batch, encoding.columns, strict=True))
            writer.writerows(zip(*columns, strict=True))


def _describe(hive_type: HiveType) -> Any:
    match hive_type:
        case ArrayType(element):
            return pyorc.Array(_describe(element))
        case MapType(key, value):
            return pyorc.Map(_describe(key), _describe(value))
        case StructType(members):
            return pyorc.Struct(**{member.declared_name: _describe(member.type) for member in members})
        case UnionType():
            raise DataError(
                "An ORC table with a union cannot hold nanoseconds after 2262, or fractions of a second before 1970. "
                "Round the timestamps, or use another format."
            )
    return pyorc.TypeDescription.from_string("string" if types.is_text(hive_type) else str(hive_type))
