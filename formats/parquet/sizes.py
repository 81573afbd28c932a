"""Estimates how large a row group is once decoded, which can be a million times its size in the file."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from math import ceil
from typing import NamedTuple

import polars as pl

from formats.binary.varints import write_varint
from formats.errors import reading
from formats.interface import Request
from formats.layout import DataFile
from formats.parquet.footer import dictionary_header, first_page, read_footer, read_footer_bytes, read_schema
from formats.parquet.scanning import find_columns
from formats.parquet.thrift import Struct, read_struct

_VALUE_BYTES = 16  # of a decimal, or of a string without its characters
_SLIGHT_BYTES = 1 << 22
_SAMPLED_CHUNKS = 8


class Size(NamedTuple):
    group: int  # bytes of the largest row group
    row: float
    whole: int


class _Chunk(NamedTuple):
    values: int
    page_bytes: int  # uncompressed, but still encoded
    position: int  # of its path, in the footer


def is_too_large(request: Request, file: DataFile) -> bool:
    """Say whether the wanted columns of a row group must be decoded in batches, which Polars cannot do."""
    return wanted_size(request, file).group > max(request.room, request.tuning.parquet_whole_group_bytes)


def decoded_size(request: Request, file: DataFile) -> int:
    return wanted_size(request, file).whole


def wanted_size(request: Request, file: DataFile) -> Size:
    names = tuple(dict.fromkeys(find_columns(file, request.encoding, request.wanted).values()))
    return _estimate(file, names) if names else Size(0, 0, 0)


@lru_cache(maxsize=1 << 16)
def _estimate(file: DataFile, names: tuple[str, ...]) -> Size:
    """Every scan asks this, so it parses only a few parts of the footer."""
    schema = read_schema(file)
    group, row = 0, 0.0
    with reading(file.path):
        footer = read_footer_bytes(file)
        plain = [name for name in names if schema[name].is_numeric() or schema[name].is_temporal()]
        flat = next((name for name, dtype in schema.items() if not dtype.is_nested()), None)
        counts = [chunk.values for chunk in _chunks(footer, flat)] if flat else read_footer(file).group_rows
        rows = max(counts, default=1)
        for name in set(names).difference(plain):
            for chunks in _leaves(footer, name, schema[name]):
                spread = [] if file.store.is_slow else chunks[:: ceil(len(chunks) / _SAMPLED_CHUNKS)]
                sampled = {max(chunks, key=lambda chunk: chunk.page_bytes), *spread}
                sizes = [(_decoded_bytes(file, footer, chunk), chunk.values) for chunk in sampled]
                group += max(sizes)[0]
                row += max(size / max(min(values, rows), 1) for size, values in sizes)
    width = sum(_VALUE_BYTES if schema[name].is_decimal() else 8 for name in plain)
    group += rows * width
    return Size(group, row + width, group * len(counts))


def _leaves(footer: bytes, name: str, dtype: pl.DataType) -> Iterator[list[_Chunk]]:
    chunks = list(_chunks(footer, name))
    if not dtype.is_nested():
        yield from [chunks] if chunks else []
        return
    leaves: dict[tuple[bytes, ...], list[_Chunk]] = {}
    for chunk in chunks:
        leaves.setdefault(tuple(_metadata(footer, chunk.position, 3)[3]), []).append(chunk)
    yield from leaves.values()


def _chunks(footer: bytes, name: str) -> Iterator[_Chunk]:
    """Find a column's chunks by their paths, which are lists of strings that start with its name."""
    needle = write_varint(len(name.encode())) + name.encode()
    at = 1
    while (at := footer.find(needle, at + 1)) >= 0:
        if footer[at - 2] == 0x19 and footer[at - 1] & 15 == 8:
            with suppress(LookupError, ValueError):  # some other bytes that look like a path
                found = _metadata(footer, at - 2, 6)
                yield _Chunk(found[5], found[6], at - 2)


def _metadata(footer: bytes, position: int, last: int = -1) -> Struct:
    return read_struct(footer, position, last, field_id=2)[0]


def _decoded_bytes(file: DataFile, footer: bytes, chunk: _Chunk) -> int:
    least = chunk.values * _VALUE_BYTES + chunk.page_bytes
    if chunk.values * chunk.page_bytes <= _SLIGHT_BYTES:  # no value is longer than the pages
        return least
    metadata = _metadata(footer, chunk.position)
    if (characters := metadata.get(16, {}).get(1)) is not None:  # which newer writers count
        return int(chunk.values * _VALUE_BYTES + characters)
    if header := dictionary_header(file, first_page(metadata)):
        return int(least + chunk.values * header[2] / max(header[7][1], 1))
    return least
