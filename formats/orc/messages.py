"""Reads and writes the Protocol Buffers messages in which an ORC file describes itself."""

import zlib
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from pyorc import CompressionKind

from formats.binary.varints import read_varint, write_varint

Message = Mapping[int, list[Any]]  # the integers or bytes under each field's number

_CODEC, _CHUNK_BYTES = 2, 3  # fields of a PostScript


class Fixed(bytes):
    """The eight bytes of a double."""


def unpack(data: bytes, postscript: Message) -> Message:
    """Decompress a message's chunks, and decode it. One in LZO counts as empty."""
    codec, most = last(postscript, _CODEC), last(postscript, _CHUNK_BYTES) or 1 << 18
    if codec in (CompressionKind.NONE, CompressionKind.LZO):
        return decode(data if codec == CompressionKind.NONE else b"")
    chunks, position = [], 0
    while position < len(data):
        size, is_plain = divmod(int.from_bytes(data[position : position + 3], "little"), 2)
        chunk = data[position + 3 : (position := position + 3 + size)]
        chunks.append(chunk if is_plain else _decompress(chunk, codec, most))
    return decode(b"".join(chunks))


def _decompress(chunk: bytes, codec: int, most: int) -> bytes:
    if codec == CompressionKind.ZLIB:
        return zlib.decompressobj(-zlib.MAX_WBITS).decompress(chunk, most)
    from cramjam import lz4, snappy, zstd

    if codec == CompressionKind.LZ4:
        room = bytearray(most)
        return bytes(room[: lz4.decompress_block_into(chunk, room, most)])
    return bytes(snappy.decompress_raw(chunk) if codec == CompressionKind.SNAPPY else zstd.decompress(chunk))


def decode(data: bytes) -> Message:
    fields: dict[int, list[Any]] = defaultdict(list)
    position = 0
    while position < len(data):
        tag, position = read_varint(data, position)
        if tag & 7 == 1:
            fields[tag >> 3].append(Fixed(data[position : (position := position + 8)]))
            continue
        value, position = read_varint(data, position)
        if tag & 7 not in (0, 2):  # an integer, or the size of what follows
            raise ValueError("its statistics are malformed")
        fields[tag >> 3].append(data[position : (position := position + value)] if tag & 7 else value)
    return fields


def encode(message: Message) -> bytes:
    parts = []
    for number in sorted(message):
        for value in message[number]:
            if isinstance(value, int):
                parts += [write_varint(number << 3), write_varint(value)]
            elif isinstance(value, Fixed):
                parts += [write_varint(number << 3 | 1), value]
            else:
                parts += [write_varint(number << 3 | 2), write_varint(len(value)), value]
    return b"".join(parts)


def last(message: Message, number: int, default: Any = 0) -> Any:
    return (message.get(number) or [default])[-1]


def signed(number: int) -> int:
    return (number >> 1) ^ -(number & 1)
