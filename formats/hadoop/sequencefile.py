"""SequenceFile: pairs of key and value, plain or compressed by record or by block. Hive ignores the keys."""

import os
import struct
from collections.abc import Iterable
from io import BytesIO
from typing import BinaryIO

import numpy as np
import polars as pl

from formats import filesystem
from formats.binary import cells
from formats.binary.cells import Cells
from formats.binary.compression import Codec, codec_named, read_exactly
from formats.binary.synced import MARKER_BYTES, SyncedReader
from formats.conversion.arrow import Numbers
from formats.hadoop import writables
from formats.hadoop.writables import Buffer, FileHeader, sized
from formats.interface import OFFSET, Encoding, Request, WriteOptions
from formats.registry import check_row_serde, row_serde
from formats.scanning.streaming import Piece
from formats.serdes import charset

MATCHES_BY_NAME = False
ESCAPE = b"\xff\xff\xff\xff"  # in place of a record's length, it announces the marker

_TEXT, _BYTES = "org.apache.hadoop.io.Text", "org.apache.hadoop.io.BytesWritable"
_EMPTY_KEY = bytes(4)
_BLOCK_BYTES = 1 << 18

Values = tuple[Buffer, Numbers, Numbers, Numbers]  # their starts and ends, and the offsets of their records or blocks

check = check_row_serde


def write(batches: Iterable[pl.DataFrame], path: str, encoding: Encoding, options: WriteOptions) -> None:
    serde = row_serde(encoding.storage)
    is_text = pl.String == serde.RECORD
    codec = codec_named(options.codec) if options.codec else None
    marker = os.urandom(MARKER_BYTES)
    with filesystem.open_output(path) as sink:
        sink.write(b"SEQ\x06" + sized(_BYTES.encode()) + sized((_TEXT if is_text else _BYTES).encode()))
        sink.write((b"\1\1" + sized(codec.class_name.encode()) if codec else b"\0\0") + bytes(4) + marker)
        for batch in batches:
            values = cells.from_series(charset.encode_records(serde.encode(batch, encoding), encoding))
            sizes = cells.sizes(values)
            values = cells.join(writables.vint_cells(sizes) if is_text else cells.fixed(sizes, ">i4"), values)
            for block in cells.in_blocks(values, _BLOCK_BYTES):
                sink.write(ESCAPE + marker + (_encode_block(block, codec) if codec else _encode_records(block)))
        if not codec:
            sink.write(ESCAPE + marker)  # nothing else would show a tail that was lost or zeroed


def _encode_records(values: Cells) -> bytes:
    lengths = cells.fixed(cells.sizes(values) + len(_EMPTY_KEY), ">i4")
    return cells.to_bytes(cells.join(lengths, len(_EMPTY_KEY).to_bytes(4) + _EMPTY_KEY, values))


def _encode_block(values: Cells, codec: Codec) -> bytes:
    count = len(values)
    lengths = cells.to_bytes(writables.vint_cells(cells.sizes(values)))
    parts = bytes([len(_EMPTY_KEY)]) * count, _EMPTY_KEY * count, lengths, cells.to_bytes(values)
    return writables.vint(count) + b"".join(sized(codec.compress(part)) for part in parts)


def _read_header(source: BinaryIO) -> FileHeader:
    header = writables.read_file_header(source)
    if header.value_class not in (_TEXT, _BYTES):
        raise ValueError(f"its values are {header.value_class}, where Text or BytesWritable is needed")
    return header


def _decode(request: Request, header: FileHeader, data: bytes, offset: int) -> Piece:
    for buffer, starts, ends, places in (_blocks if header.in_blocks else _records)(header, data):
        rows = pl.DataFrame(height=len(starts))
        if request.wanted:
            serde = row_serde(request.encoding.storage)
            records = buffer.slices(starts + (buffer.vint_sizes(starts) if header.value_class == _TEXT else 4), ends)
            records = charset.decode_records(records, request.encoding) if pl.String == serde.RECORD else records
            rows = serde.decode(records, request.encoding, request.wanted)
        yield rows.with_columns(pl.Series(OFFSET, places + offset)) if request.offsets else rows


def _blocks(header: FileHeader, data: bytes) -> Iterable[Values]:
    codec = codec_named(header.codec or "")
    source = BytesIO(data)
    while (place := source.tell()) < len(data):
        if data.startswith(ESCAPE, place):
            read_exactly(source, len(ESCAPE) + MARKER_BYTES)
            continue
        count = writables.read_vint(source)
        _, _, lengths, values = (writables.read_sized(source) for _ in range(4))
        sizes = Buffer(codec.decompress(lengths)).all_vints()
        if len(sizes) != count:
            raise ValueError("a block has the wrong number of records")
        ends = np.cumsum(sizes)
        yield Buffer(codec.decompress(values)), ends - sizes, ends, np.full(count, place)


def _records(header: FileHeader, data: bytes) -> Iterable[Values]:
    # Only a record's length leads to the next, so this much is done a row at a time.
    read_length = struct.Struct(">i").unpack_from
    found, position, size = [], 0, len(data)
    while position < size:
        (length,) = read_length(data, position)
        if length > 0:
            found.append(position)
            position += length + 8
        elif data.startswith(header.marker, position + len(ESCAPE)):
            position += len(ESCAPE) + MARKER_BYTES
        else:
            raise ValueError("a record has no valid length")
    if position > size:
        raise EOFError("it ends too early")
    buffer, places = Buffer(data), np.array(found, np.int64)
    starts, ends = places + 8 + buffer.numbers(places + 4, "i4"), places + 8 + buffer.numbers(places, "i4")
    if header.codec:
        values = list(map(codec_named(header.codec).decompress, buffer.slices(starts, ends)))
        sizes = np.array([len(value) for value in values], np.int64)
        buffer, ends = Buffer(b"".join(values)), np.cumsum(sizes)
        starts = ends - sizes
    return [(buffer, starts, ends, places)] if found else []


_READER = SyncedReader(_read_header, _decode)
split_points, scan, summarize = _READER.split_points, _READER.scan, _READER.summarize
