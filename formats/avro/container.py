"""Avro's object container: a header with the schema, then compressed blocks of rows."""

import lzma
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from io import BytesIO
from typing import BinaryIO

from cramjam import snappy

from formats.avro.schema import Node, parse_schema
from formats.binary.compression import codec_named, read_exactly
from formats.binary.synced import MARKER_BYTES
from formats.binary.varints import write_varint

CODECS = ("null", "deflate", "snappy", "bzip2", "zstandard", "xz")
_MAGIC = b"Obj\1"
_HADOOP_CODECS = {"bzip2": "BZip2Codec", "zstandard": "ZStandardCodec"}


@dataclass(frozen=True)
class Header:
    schema: Node
    codec: str
    zone: str | None
    marker: bytes


def read_header(source: BinaryIO) -> Header:
    if source.read(4) != _MAGIC:
        raise ValueError("it does not start as an Avro file does")
    metadata = {}
    while count := read_long(source):
        if count < 0:
            read_long(source)
        for _ in range(abs(count)):
            name = read_sized(source).decode()
            metadata[name] = read_sized(source).decode(errors="replace")
    codec = metadata.get("avro.codec", "null")
    if codec not in CODECS:
        raise ValueError(f"its codec '{codec}' is not supported")
    schema = parse_schema(metadata["avro.schema"])
    return Header(schema, codec, metadata.get("writer.time.zone"), read_exactly(source, MARKER_BYTES))


def encode_header(metadata: Mapping[str, str], marker: bytes) -> bytes:
    texts = (text.encode() for entry in metadata.items() for text in entry)
    return _MAGIC + long(len(metadata)) + b"".join(long(len(text)) + text for text in texts) + b"\0" + marker


def read_blocks(data: bytes, marker: bytes) -> Iterator[tuple[int, bytes]]:
    """Give each block's number of rows, and its bytes as stored."""
    source = BytesIO(data)
    while source.tell() < len(data):
        block = read_long(source), read_sized(source)
        if read_exactly(source, MARKER_BYTES) != marker:
            raise ValueError("a block does not end with the file's marker")
        yield block


def encode_block(rows: int, data: bytes, codec: str, marker: bytes) -> bytes:
    if codec == "deflate":
        data = zlib.compress(data, 3, -zlib.MAX_WBITS)
    elif codec == "snappy":
        data = bytes(snappy.compress_raw(data)) + zlib.crc32(data).to_bytes(4)
    elif codec == "xz":
        data = lzma.compress(data, preset=1)
    elif codec != "null":
        data = codec_named(_HADOOP_CODECS[codec]).compress(data)
    return long(rows) + long(len(data)) + data + marker


def expand(data: bytes, codec: str) -> bytes:
    if codec == "deflate":
        return zlib.decompress(data, -zlib.MAX_WBITS)
    if codec == "snappy":
        plain = bytes(snappy.decompress_raw(data[:-4]))
        if zlib.crc32(plain).to_bytes(4) != data[-4:]:
            raise ValueError("a block does not match its checksum")
        return plain
    if codec == "xz":
        return lzma.decompress(data)
    return data if codec == "null" else codec_named(_HADOOP_CODECS[codec]).decompress(data)


def read_long(source: BinaryIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = read_exactly(source, 1)[0]
        number |= (byte & 127) << shift
        if byte < 128:
            return (number >> 1) ^ -(number & 1)
    raise ValueError("a number is too long")


def read_sized(source: BinaryIO) -> bytes:
    return read_exactly(source, read_long(source))


def long(number: int) -> bytes:
    """Spell a number that is not negative."""
    return write_varint(number << 1)
