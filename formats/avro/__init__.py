"""Avro container files, read in the table's schema whatever schema wrote them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import polars as pl

from formats import filesystem
from formats.avro.container import CODECS, Header, encode_block, encode_header, read_header
from formats.avro.decoding import decode_blocks
from formats.avro.encoding import encode_record
from formats.avro.resolution import default_of, find_member, resolve
from formats.avro.schema import Node, table_schema
from formats.binary import cells
from formats.binary.synced import MARKER_BYTES, SyncedReader
from formats.cancellation import unchecked
from formats.conversion.conform import Origin, evolve, project
from formats.errors import StorageError
from formats.interface import Encoding, Request, WriteOptions
from formats.scanning.streaming import Piece, with_offset
from formats.scanning.zones import writer_zone
from formats.types import Field

MATCHES_BY_NAME = True
_BLOCK_BYTES = 1 << 17


def check(encoding: Encoding, writing: bool) -> None:
    names = [member["name"].lower() for member, _ in table_schema(encoding.properties, encoding.columns)[1].members]
    if writing and names != [column.name.lower() for column in encoding.columns]:
        raise StorageError(f"The Avro schema now has the fields {names}, unlike the table. Create the table again.")


def write(batches: Iterable[pl.DataFrame], path: str, encoding: Encoding, options: WriteOptions) -> None:
    text, schema = table_schema(encoding.properties, encoding.columns)
    codec = encoding.properties.get("avro.output.codec", options.avro_codec).lower()
    if codec not in CODECS:
        raise StorageError(f"Unknown avro.output.codec '{codec}'. Use one of {', '.join(CODECS)}.")
    pairs = zip(encoding.columns, schema.children, strict=True)
    stored = [evolve(pl.nth(n), column.type, child.type).alias(column.name) for n, (column, child) in enumerate(pairs)]
    marker = os.urandom(MARKER_BYTES)
    with filesystem.open_output(path) as sink:
        sink.write(encode_header({"avro.schema": text, "avro.codec": codec, "writer.time.zone": "UTC"}, marker))
        for batch in batches:
            for block in cells.in_blocks(encode_record(batch.select(stored).get_columns(), schema), _BLOCK_BYTES):
                sink.write(encode_block(len(block), cells.to_bytes(block), codec, marker))


def _decode(request: Request, header: Header, data: bytes, offset: int) -> Piece:
    _, reader = table_schema(request.encoding.properties, request.encoding.columns)
    zone = header.zone or ("UTC" if request.encoding.is_set("hive.avro.timestamp.skip.conversion") else None)
    places, columns = _plan(header.schema, reader, request.wanted, writer_zone(zone))
    raw = decode_blocks(header, data, places)
    yield with_offset(request, project(raw, columns, list(columns)), offset)


@lru_cache(maxsize=256)
@unchecked
def _plan(
    writer: Node, reader: Node, wanted: tuple[Field, ...], zone: str | None
) -> tuple[Sequence[int], Mapping[str, pl.Expr]]:
    """Give the places of the file's fields that are needed, and each wanted column in terms of them."""
    members = {member["name"].lower(): (member, child) for member, child in reader.members}
    places, columns = set(), {}
    for column in wanted:
        member, child = members.get(column.name, ({"name": ""}, Node("null")))
        if (place := find_member(writer, member)) is None:
            value = default_of(member.get("default"), child)
        else:
            places.add(place)
            value = resolve(pl.col(str(place)), writer.children[place], child, zone)
        columns[column.name] = evolve(value, child.type, column.type, Origin.FILE)
    return sorted(places), columns


_READER = SyncedReader(read_header, _decode)
split_points, scan, summarize = _READER.split_points, _READER.scan, _READER.summarize
