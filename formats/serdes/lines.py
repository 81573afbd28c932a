"""Moves lines between bytes and a Series."""

from codecs import BOM_UTF8
from io import BytesIO

import polars as pl


def looks_special(data: bytes) -> bool:
    """Say whether Polars might take the first bytes of valid UTF-8 for a zlib header or a byte order mark."""
    return data.startswith((b"x\x01", b"x^", BOM_UTF8))


def split_lines(data: bytes) -> pl.Series:
    if looks_special(data):
        return split_lines(b"\n" + data)[1:]
    return pl.read_lines(data).to_series()


def join_lines(lines: pl.Series) -> bytes:
    buffer = BytesIO()
    lines.to_frame().write_csv(buffer, include_header=False, quote_style="never")
    return buffer.getvalue()
