"""Moves text between a table's `serialization.encoding` and the UTF-8 that Polars holds."""

import codecs

from formats.errors import StorageError
from formats.interface import Encoding
from formats.values import utf8


def to_utf8(data: bytes, encoding: Encoding) -> bytes:
    name = charset_of(encoding)
    if name != "utf-8":
        # Lines are found before they are decoded, so a wide encoding must not swallow or add a line end.
        if name.startswith(("utf-16", "utf-32", "cp037", "cp500")):
            lines = (line.decode(name, "replace").replace("\n", " ") for line in data.split(b"\n"))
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
        return b"\n".join(line.encode(name, "replace") if line else b"" for line in data.decode().split("\n"))
    return utf8.restore(data)


def charset_of(encoding: Encoding) -> str:
    name = encoding.properties.get("serialization.encoding", "utf-8")
    try:
        "a".encode(name)
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise StorageError(f"Unknown serialization.encoding '{name}'. Use a name such as UTF-8 or GBK.") from None
