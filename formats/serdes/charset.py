"""Moves text between a table's `serialization.encoding` and the UTF-8 that Polars holds."""

import polars as pl

from formats.errors import StorageError
from formats.interface import Encoding
from formats.values import charsets, utf8
from formats.values.batches import map_distinct


def to_utf8(data: bytes, encoding: Encoding) -> bytes:
    name = charset_of(encoding)
    if name != "utf-8":
        # Lines are found before they are decoded, so UTF-16 or EBCDIC must not swallow or add a line end.
        if "\n".encode(name) != b"\n":
            lines = (charsets.decode(line, name, "replace").replace("\n", " ") for line in data.split(b"\n"))
            return "\n".join(lines).encode()
        return data.decode(name, "replace").encode()
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError:
        return utf8.decode(data).encode()
    return data


def from_utf8(data: bytes, encoding: Encoding) -> bytes:
    name = charset_of(encoding)
    if name != "utf-8":
        return b"\n".join(charsets.encode(line, name, "replace") for line in data.decode().split("\n"))
    return utf8.restore(data)


def decode_records(records: pl.Series, encoding: Encoding) -> pl.Series:
    """Give the text of records that are already cut apart, and so may hold line ends."""
    if (name := charset_of(encoding)) == "utf-8":
        return utf8.decode_series(records)
    return map_distinct(lambda data: charsets.decode(data, name, "replace"), [records], pl.String())


def encode_records(records: pl.Series, encoding: Encoding) -> pl.Series:
    if records.dtype == pl.Binary:
        return records
    if (name := charset_of(encoding)) == "utf-8":
        return records.to_frame().select(utf8.encode_column(pl.nth(0))).to_series()
    return map_distinct(lambda text: charsets.encode(text, name, "replace"), [records], pl.Binary())


def charset_of(encoding: Encoding) -> str:
    name = encoding.properties.get("serialization.encoding", "utf-8")
    if (codec := charsets.codec_of(name)) is None:
        raise StorageError(f"Unknown serialization.encoding '{name}'. Use a character set such as UTF-8 or GBK.")
    return codec
