"""Hive's strings are bytes; Polars' must be valid UTF-8.

Each byte that is not part of a valid sequence is held as one private-use character, so that it survives a copy.
"""

import re

import polars as pl

from formats.values.batches import except_where, map_distinct, over_batches, over_distinct

_FIRST_MARK = 0x10FE80  # stands for the byte 0x80
_MARKS = {0xDC80 + offset: _FIRST_MARK + offset for offset in range(128)}
_ENCODED_MARK = b"\xf4\x8f[\xba\xbb][\x80-\xbf]"
MARK_PATTERN = r"[\x{10FE80}-\x{10FEFF}]"


def decode(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode(errors="surrogateescape").translate(_MARKS)


def encode(text: str) -> bytes:
    return restore(text.encode())


def restore(data: bytes) -> bytes:
    """Put the original bytes back into text that Polars has written out."""
    if b"\xf4" not in data:
        return data
    return re.sub(_ENCODED_MARK, lambda mark: bytes([ord(mark[0].decode()) - _FIRST_MARK + 0x80]), data)


def printable(data: bytes) -> bytes:
    """Show the invalid bytes in text that Polars has written out as U+FFFD."""
    return restore(data).decode(errors="replace").encode() if b"\xf4" in data else data


def decode_series(data: pl.Series) -> pl.Series:
    try:
        return data.cast(pl.String)
    except pl.exceptions.ComputeError:
        return map_distinct(decode, [data], pl.String()).alias(data.name)


def decode_column(data: pl.Expr) -> pl.Expr:
    return over_batches(decode_series, [data], pl.String())


def encode_column(text: pl.Expr) -> pl.Expr:
    return except_where(
        text.str.contains(MARK_PATTERN),
        lambda marked: over_distinct(encode, [marked], pl.Binary()),
        [text],
        text.cast(pl.Binary),
        pl.Binary(),
    )
