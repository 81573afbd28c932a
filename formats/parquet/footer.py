"""What a Parquet file says of itself. The numbers are the field ids of parquet.thrift."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from io import BytesIO
from typing import Any, BinaryIO, NamedTuple

import polars as pl

from formats.binary.compression import read_exactly
from formats.errors import reading
from formats.layout import DataFile
from formats.parquet.thrift import START, Struct, read_struct
from formats.parquet.writers import Writer

POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
INT32, INT64, INT96, BYTES, FIXED_BYTES = 1, 2, 3, 6, 7
_MAP, _LIST, _INTERVAL = 1, 3, 21  # converted types
_OPTIONAL = 1
_DICTIONARY_PAGE = 2
_BUFFER_BYTES = 1 << 16
# What a writer notes at the end of a footer that changes the columns' types, or the time zone of their values.
_NOTES = (b"\x0cARROW:schema", b"\x03geo", b"\x10writer.time.zone", b"parquet-mr")

_refused_by_polars: set[DataFile] = set()


@dataclass(frozen=True, eq=False)
class Outline:
    """How to read a file. Files that share one have the same columns, writer and time zone."""

    schema: Mapping[str, pl.DataType]
    writer: Writer
    needs_copy: bool = False
    needs_arrow: bool = False


class _Known(NamedTuple):
    """An outline, with the parts of a footer that it follows from."""

    start: bytes  # up to the end of the schema
    notes: bytes  # from the first of _NOTES to the end
    outline: Outline


_recent: deque[_Known] = deque(maxlen=8)


def read_schema(file: DataFile) -> Mapping[str, pl.DataType]:
    return read_outline(file).schema


def read_writer(file: DataFile) -> Writer:
    return read_outline(file).writer


def needs_copy(file: DataFile) -> bool:
    """Say whether Polars cannot read the file's rows where they lie, behind the footer that it has."""
    return read_outline(file).needs_copy


def needs_arrow(file: DataFile) -> bool:
    """Say whether Polars is known not to read the file's rows at all."""
    return read_outline(file).needs_arrow or file in _refused_by_polars


def leave_to_arrow(file: DataFile) -> None:
    """Note that Polars failed on a file's pages, which its footer does not foretell."""
    _refused_by_polars.add(file)


@lru_cache(maxsize=1 << 16)
def read_outline(file: DataFile) -> Outline:
    with reading(file.path):
        footer = read_footer_bytes(file)
        writer = Writer.of(footer)
        if not _hides_rows(file, footer):
            if file.store.is_local:
                with suppress(*POLARS_FAILURES):
                    if outline := _plain_outline(file, footer, writer):
                        return outline
            with suppress(*POLARS_FAILURES):
                return Outline(_polars_schema(read_frame(file)), writer, needs_copy=True)
        empty = arrow_reader(file, BytesIO()).schema_arrow.empty_table()
        return Outline(dict(pl.DataFrame(empty).schema), writer, needs_copy=True, needs_arrow=True)


def _plain_outline(file: DataFile, footer: bytes, writer: Writer) -> Outline | None:
    """Asking Polars for a schema takes as long as reading a small file, so it is asked once for like files."""
    noted = [place for key in _NOTES if (place := footer.find(key)) >= 0]
    notes = footer[min(noted) :] if noted else b""
    for known in tuple(_recent):
        if footer.startswith(known.start) and known.notes == notes and known.outline.writer == writer:
            return known.outline
    fields, end = read_struct(footer, 0, last=2)
    if any(element.get(6) == _INTERVAL for element in fields[2]):  # Polars prints a panic on meeting one
        return None
    outline = Outline(_polars_schema(file.path), writer)
    _recent.appendleft(_Known(footer[:end], notes, outline))
    return outline


def _polars_schema(source: str | bytes) -> Mapping[str, pl.DataType]:
    return dict(pl.scan_parquet(source, glob=False, hive_partitioning=False).collect_schema())


def read_footer_bytes(file: DataFile) -> bytes:
    if not file.store.is_local:  # the frame is kept, which saves requests
        return read_frame(file)[4:-8]
    with file.open() as source:
        return footer_bytes(source, file.size)


@lru_cache(maxsize=1 << 12)
def int96_columns(file: DataFile) -> frozenset[str]:
    """Give the columns that hold an INT96 timestamp at any depth."""
    found, column, unseen = set(), "", 0
    with reading(file.path):
        for element in read_struct(read_footer_bytes(file), 0, last=2)[0][2][1:]:  # depth first, after the root
            if not unseen:
                column, unseen = element[4].decode(), 1
            unseen += element.get(5, 0) - 1
            if element.get(1) == INT96:
                found.add(column)
    return frozenset(found)


def _hides_rows(file: DataFile, footer: bytes) -> bool:
    """Early parquet-rs left the file's row count at 0, which Polars believes. The schema's end comes just before it."""
    may_hide = b"\x00\x16\x00\x19" in footer
    return may_hide and not read_struct(footer, 0, last=3)[0][3] and any(read_footer(file).group_rows)


def arrow_reader(file: DataFile, source: BinaryIO, int96_unit: str = "ns") -> Any:
    """Open a file with Arrow. It is kept from restoring the Arrow types of the writer, so that it gives plain ones."""
    import pyarrow.parquet as pq

    return pq.ParquetFile(
        source,
        metadata=_arrow_metadata(file),
        buffer_size=0 if file.store.is_slow else _BUFFER_BYTES,
        pre_buffer=False,
        coerce_int96_timestamp_unit=int96_unit,
        arrow_extensions_enabled=False,
    ).reader


@lru_cache(maxsize=16)
def _arrow_metadata(file: DataFile) -> Any:
    import pyarrow.parquet as pq

    return pq.read_metadata(BytesIO(read_frame(file).replace(b"\x0cARROW:schema", b"\x0cARROW:unused")))


def dictionary_header(file: DataFile, start: int) -> Struct | None:
    """Give the header of a chunk's first page, if that is a dictionary."""
    with file.open() as source:
        source.seek(start)
        data = source.read(64)
    return read_struct(data, 0, last=7)[0] if read_struct(data, 0, last=1)[0].get(1) == _DICTIONARY_PAGE else None


@lru_cache(maxsize=64)
def read_frame(file: DataFile) -> bytes:
    """Give a file without its rows: its first four bytes, and its footer."""
    with file.open() as source:
        elements = read_footer(file).metadata[2]
        footer = _intervals_as_bytes(_loose_maps_as_lists(footer_bytes(source, file.size), elements), elements)
    return b"PAR1" + footer + len(footer).to_bytes(4, "little") + b"PAR1"


def _loose_maps_as_lists(footer: bytes, elements: Sequence[Struct]) -> bytes:
    """Old writers declare a map's key optional, which Polars refuses. Relabelled, it is a list of pairs."""
    patched = bytearray(footer)
    for group, pairs, key in zip(elements, elements[1:], elements[2:], strict=False):
        if group.get(6) == _MAP and key.get(3) == _OPTIONAL:
            patched[_converted_type_at(footer, group) + 1] = _LIST << 1
            if 10 in group:  # the logical type, which ends the element
                patched[pairs[START] - 4] += 0x10
            if 6 in pairs:  # a list's items may have no converted type, so it becomes a field id
                patched[_converted_type_at(footer, pairs)] += 0x30
    return bytes(patched)


def _intervals_as_bytes(footer: bytes, elements: Sequence[Struct]) -> bytes:
    """Polars reads no column of a file that has an INTERVAL. Its converted type becomes a field id."""
    patched = bytearray(footer)
    for element in elements:
        if element.get(6) == _INTERVAL:
            patched[_converted_type_at(footer, element)] += 0x30
    return bytes(patched)


def _converted_type_at(footer: bytes, element: Struct) -> int:
    """It follows the name and, in a group, two bytes for the count of its children."""
    return footer.index(element[4], element[START] + 4) + len(element[4]) + 2 * (5 in element)


@lru_cache(maxsize=1 << 12)
def read_footer(file: DataFile) -> "Footer":
    with reading(file.path), file.open() as source:
        metadata, _ = read_struct(footer_bytes(source, file.size), 0)
        groups = metadata.get(4, ())
        offsets = [min(first_page(group[1][0][3]), file.size - 1) for group in groups]
        return Footer(file, metadata, [group[3] for group in groups], offsets)


def footer_bytes(source: BinaryIO, size: int) -> bytes:
    source.seek(max(size - 8, 0))
    tail = source.read(8)
    length = int.from_bytes(tail[:4], "little")
    if tail[4:] != b"PAR1" or length + 12 > size:
        raise ValueError("it does not end as a Parquet file does")
    source.seek(size - 8 - length)
    return read_exactly(source, length)


@dataclass(frozen=True, eq=False)
class Footer:
    file: DataFile
    metadata: Struct
    group_rows: list[int]
    group_offsets: list[int]

    @cached_property
    def written_by_hive(self) -> bool:
        return bool(self.metadata.get(6, b"").startswith(b"parquet-mr"))

    @cached_property
    def writer_zone(self) -> str | None:
        zones = (entry.get(2, b"") for entry in self.metadata.get(5, ()) if entry[1] == b"writer.time.zone")
        return next(zones, b"").decode() or None

    @cached_property
    def orders(self) -> Mapping[str, Struct]:
        """Give the declared sort order of each column's bounds."""
        first = self.metadata[4][0][1] if self.group_rows else ()
        return {chunk[3][3][0].decode(): order for chunk, order in zip(first, self.metadata.get(7, ()), strict=False)}

    def chunk_ranges(self, group: int, names: Iterable[str]) -> list[tuple[int, int]]:
        """Give the start and end of each stretch of bytes that holds these columns of a row group."""
        wanted = {name.encode() for name in names}
        chunks = [chunk[3] for chunk in self.metadata[4][group][1] if chunk[3][3][0] in wanted]
        return [(first_page(chunk), first_page(chunk) + chunk[7]) for chunk in chunks]

    @cached_property
    def chunks(self) -> Mapping[str, list[Struct]]:
        chunks: dict[str, list[Struct]] = {}
        for group in self.metadata.get(4, ()):
            for chunk in group[1]:
                chunks.setdefault(chunk[3][3][0].decode(), []).append(chunk[3])
        return chunks


def first_page(chunk: Struct) -> int:
    """A chunk without one kind of page may give 0 as its offset."""
    return int(min(chunk[9] or chunk.get(11, 0), chunk.get(11) or chunk[9]))
