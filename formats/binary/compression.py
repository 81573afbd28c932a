"""Hadoop's compression codecs, as text files, SequenceFiles and RCFiles use them."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import Any, BinaryIO

from formats.errors import StorageError

_READ_BYTES = 1 << 18
_PIECE_BYTES = 1 << 22
# Hadoop compresses through a 256 KiB buffer, less the room that each codec may need to grow.
_FRAME_BYTES = {"snappy": 218_422, "lz4_raw": 261_100}


@dataclass(frozen=True)
class Codec:
    name: str
    suffix: str
    compress: Callable[[bytes], bytes]  # the results may be written one after another
    expand: Callable[[BinaryIO], Iterator[bytes]]  # in pieces of bounded size

    @property
    def class_name(self) -> str:
        return "org.apache.hadoop.io.compress." + self.name

    def decompress(self, data: bytes) -> bytes:
        return b"".join(self.expand(BytesIO(data)))


def codec_named(class_name: str) -> Codec:
    name = class_name.rpartition(".")[2].replace("DeflateCodec", "DefaultCodec")
    for codec in _CODECS:
        if codec.name == name:
            return codec
    known = ", ".join(codec.name for codec in _CODECS)
    raise StorageError(f"The codec '{class_name}' is not supported. Use one of {known}.")


def codec_of_file(path: str) -> Codec | None:
    """As in Hadoop, a text file's name alone says how it is compressed."""
    if path.endswith((".lzo", ".lzo_deflate")):
        raise StorageError(f"{path} is compressed with LZO, which is not supported. Recompress it with gzip.")
    return next((codec for codec in _CODECS if path.endswith(codec.suffix)), None)


def read_exactly(source: BinaryIO, size: int) -> bytes:
    data = source.read(size) if size >= 0 else b""
    if len(data) != size:
        raise EOFError("it ends too early")
    return data


def _inflate(source: BinaryIO) -> Iterator[bytes]:
    """Expand any number of zlib or gzip streams."""
    data = source.read(_READ_BYTES)
    while data:
        stream = zlib.decompressobj(zlib.MAX_WBITS | 32)
        while not stream.eof:
            piece = stream.decompress(data, _PIECE_BYTES)
            if not piece and not data and not stream.eof:
                raise EOFError("it ends too early")
            yield piece
            data = stream.unused_data if stream.eof else stream.unconsumed_tail
            data = data or source.read(_READ_BYTES)
        data = data.lstrip(b"\0")  # padding, as tape tools add


def _pieces(stream: Any) -> Iterator[bytes]:
    return iter(partial(stream.read, _READ_BYTES), b"")


def _compress_bzip2(data: bytes) -> bytes:
    import bz2

    return bz2.compress(data)


def _expand_bzip2(source: BinaryIO) -> Iterator[bytes]:
    import bz2

    return _pieces(bz2.BZ2File(source))


def _compress_zstd(data: bytes) -> bytes:
    import pyarrow as pa

    return bytes(pa.compress(data, "zstd", asbytes=True))


def _expand_zstd(source: BinaryIO) -> Iterator[bytes]:
    import pyarrow as pa

    with pa.CompressedInputStream(source, "zstd") as stream:
        yield from _pieces(stream)


def _compress_frames(name: str, data: bytes) -> bytes:
    import pyarrow as pa

    parts = []
    for start in range(0, len(data), _FRAME_BYTES[name]):
        plain = data[start : start + _FRAME_BYTES[name]]
        packed = pa.compress(plain, name, asbytes=True)
        parts += [len(plain).to_bytes(4), len(packed).to_bytes(4), packed]
    return b"".join(parts) or bytes(4)


def _expand_frames(expand: Callable[[bytes, int], bytes], source: BinaryIO) -> Iterator[bytes]:
    """Expand blocks, each of which is its plain size and then length-prefixed compressed frames."""
    while head := source.read(4):
        left = int.from_bytes(head + read_exactly(source, 4 - len(head)))
        while left > 0:
            plain = expand(read_exactly(source, int.from_bytes(read_exactly(source, 4))), left)
            yield plain
            left -= len(plain)


def _snappy_frame(packed: bytes, left: int) -> bytes:
    from cramjam import snappy  # twice as quick as Arrow's

    return bytes(snappy.decompress_raw(packed))


def _lz4_frame(packed: bytes, left: int) -> bytes:
    import pyarrow as pa

    return bytes(pa.decompress(packed, min(left, _FRAME_BYTES["lz4_raw"]), "lz4_raw", asbytes=True))


_CODECS = (
    Codec("DefaultCodec", ".deflate", partial(zlib.compress, level=3), _inflate),
    Codec("GzipCodec", ".gz", partial(zlib.compress, level=3, wbits=31), _inflate),
    Codec("BZip2Codec", ".bz2", _compress_bzip2, _expand_bzip2),
    Codec("SnappyCodec", ".snappy", partial(_compress_frames, "snappy"), partial(_expand_frames, _snappy_frame)),
    Codec("Lz4Codec", ".lz4", partial(_compress_frames, "lz4_raw"), partial(_expand_frames, _lz4_frame)),
    Codec("ZStandardCodec", ".zst", _compress_zstd, _expand_zstd),
)
