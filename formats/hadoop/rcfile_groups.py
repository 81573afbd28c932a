"""An RCFile's header and its groups of rows, as bytes. Files are rewritten at this level, which needs no schema."""

import os
import struct
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from io import BytesIO
from typing import BinaryIO, NamedTuple

from formats import filesystem
from formats.binary.compression import codec_named, read_exactly
from formats.binary.synced import MARKER_BYTES
from formats.errors import reading
from formats.hadoop import writables
from formats.hadoop.sequencefile import ESCAPE
from formats.hadoop.writables import FileHeader, read_int, read_vint, sized, vint
from formats.layout import DataFile
from formats.stores.store import reporting

COLUMN_COUNT = "hive.io.rcfile.column.number"
GROUP_BYTES = 4 << 20


class Column(NamedTuple):
    body: bytes  # the values, end to end
    sizes: bytes  # of the values, run-length encoded. A column that Hive truncated has none, and is all NULL


class Group(NamedTuple):
    rows: int
    columns: Sequence[Column]


class Layout(NamedTuple):
    """What files must share in order to be merged."""

    codec: str | None
    metadata: tuple[tuple[str, str], ...]  # which has the number of columns


def read_header(source: BinaryIO) -> FileHeader:
    header = writables.read_file_header(source)
    if COLUMN_COUNT not in header.metadata:
        raise ValueError("it is a SequenceFile, not an RCFile")
    return header


def read_groups(source: BinaryIO, header: FileHeader, end: int) -> Iterator[tuple[int, Group]]:
    """Give each group with its offset. The bodies are still compressed."""
    expand = codec_named(header.codec).decompress if header.codec else bytes
    while (start := source.tell()) < end:
        if read_int(source) == -1:
            if source.read(MARKER_BYTES) != header.marker:
                raise ValueError("a sync marker is wrong")
            continue
        read_int(source)
        key = BytesIO(expand(read_exactly(source, read_int(source))))
        rows = read_vint(key)
        columns = []
        for _ in range(int(header.metadata[COLUMN_COUNT])):
            size, _ = read_vint(key), read_vint(key)
            columns.append(Column(read_exactly(source, size), writables.read_sized(key)))
        yield start, Group(rows, columns)


def write_groups(groups: Iterable[Group], path: str, codec_name: str | None, metadata: Mapping[str, str]) -> None:
    """A group is a key, with the sizes of every column and of its values, and then the columns."""
    codec = codec_named(codec_name) if codec_name else None
    compress = codec.compress if codec else bytes
    marker = os.urandom(MARKER_BYTES)
    with filesystem.open_output(path) as sink:
        sink.write(b"RCF\1" + (b"\1" + sized(codec.class_name.encode()) if codec else b"\0"))
        entries = (sized(name.encode()) + sized(value.encode()) for name, value in metadata.items())
        sink.write(len(metadata).to_bytes(4) + b"".join(entries) + marker)
        for rows, columns in groups:
            bodies = [compress(column.body) for column in columns]
            key = vint(rows) + b"".join(
                vint(len(body)) + vint(len(column.body)) + sized(column.sizes)
                for body, column in zip(bodies, columns, strict=True)
            )
            stored_key = compress(key)
            lengths = struct.pack(">iii", len(key) + sum(map(len, bodies)), len(key), len(stored_key))
            sink.write(b"".join([ESCAPE, marker, lengths, stored_key, *bodies]))
        if not codec:
            sink.write(ESCAPE + marker)  # nothing else would show a tail that was lost or zeroed


def layout_of(file: DataFile) -> Layout:
    with reading(file.path), file.open() as source:
        header = read_header(source)
    return Layout(header.codec, tuple(sorted(header.metadata.items())))


def merge(files: Iterable[DataFile], path: str, layout: Layout, null: bytes, emptied: Collection[int] = ()) -> None:
    """Write as one the files that have this layout, with the value `null` in the columns at the `emptied` places."""
    groups = (group for file in files for group in _expanded(file, null, emptied))
    with reporting("write", path):
        write_groups(map(_join, _runs(groups)), path, layout.codec, dict(layout.metadata))


def _expanded(file: DataFile, null: bytes, emptied: Collection[int]) -> Iterator[Group]:
    """NULLs are spelt out, since Hive fails on a column that has no sizes in one group and some in the next."""
    with reading(file.path), file.open() as source:
        header = read_header(source)
        expand = codec_named(header.codec).decompress if header.codec else bytes
        for _, (rows, stored) in read_groups(source, header, file.size):
            nulls = Column(null * rows, vint(len(null)) * rows)
            columns = [
                Column(expand(body), sizes) if sizes and place not in emptied else nulls
                for place, (body, sizes) in enumerate(stored)
            ]
            if rows:
                yield Group(rows, columns)


def _runs(groups: Iterable[Group]) -> Iterator[list[Group]]:
    """Gather small groups."""
    run: list[Group] = []
    size = 0
    for group in groups:
        size += (added := sum(len(body) + len(sizes) for body, sizes in group.columns) + group.rows)
        if run and size > GROUP_BYTES:
            yield run
            run, size = [], added
        run.append(group)
    if run:
        yield run


def _join(groups: Sequence[Group]) -> Group:
    columns = [
        Column(b"".join(part.body for part in parts), b"".join(part.sizes for part in parts))
        for parts in zip(*(group.columns for group in groups), strict=True)
    ]
    return Group(sum(group.rows for group in groups), columns)
