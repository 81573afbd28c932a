"""Writes Parquet as Hive does: INT96 timestamps, decimals as fixed-length bytes, and standard lists and maps.

Row groups are encoded apart, several at once. Here they are put one after another, and given one footer.
"""

from collections.abc import Iterable
from functools import partial

import polars as pl

from formats import filesystem
from formats.errors import StorageError
from formats.interface import Encoding, WriteOptions
from formats.parallel import encode_in_parallel
from formats.parquet.encoding import CODECS, Chunk, encode_group
from formats.parquet.footer import BYTES, FIXED_BYTES, first_page
from formats.parquet.thrift import Long, Struct, write_struct

_MAGIC = b"PAR1"
_TYPE_ORDER: Struct = {1: {}}
# The version is this writer's. Without a "(build ...)" after it Hive 2 ignores the statistics of byte columns, whose
# bounds it would not find.
_CREATED_BY = b"dagengine version 1"


def write_parquet(batches: Iterable[pl.DataFrame], path: str, encoding: Encoding, options: WriteOptions) -> None:
    named = encoding.properties.get("parquet.compression", options.parquet_codec)
    if (codec := named.lower().replace("none", "uncompressed")) not in CODECS:
        raise StorageError(f"Unknown parquet.compression '{named}'. Use UNCOMPRESSED, SNAPPY, GZIP, ZSTD or LZ4.")
    encode = partial(encode_group, columns=encoding.columns, codec=codec)
    groups, rows, schema = [], 0, None
    with filesystem.open_output(path) as sink:
        position = sink.write(_MAGIC)
        for group in encode_in_parallel(encode, batches, options):
            start, chunks = position, []
            for chunk in group.chunks:
                chunks.append({2: Long(0), 3: _describe(chunk, position)})
                position += sink.write(chunk.pages)
            plain_size = sum(chunk.metadata[6] for chunk in group.chunks)
            sizes = {2: plain_size, 3: group.rows, 5: start, 6: position - start}
            groups.append(write_struct({1: chunks} | {field: Long(size) for field, size in sizes.items()}))
            rows, schema = rows + group.rows, group.schema
            del group, chunk  # their pages would stay in memory while the next rows are made
        if schema is None:
            schema = encode(pl.DataFrame(schema={each.name: each.type.dtype for each in encoding.columns})).schema
        root = {3: 0, 4: b"schema", 5: len(encoding.columns)}
        elements = [root, *(element.encoded for element in schema)]
        orders = [_TYPE_ORDER for element in schema if element.is_leaf]
        footer = write_struct({1: 1, 2: elements, 3: Long(rows), 4: groups, 6: _CREATED_BY, 7: orders})
        sink.write(footer + len(footer).to_bytes(4, "little") + _MAGIC)


def _describe(chunk: Chunk, position: int) -> Struct:
    """Give the ColumnMetaData of a chunk that is written at a position."""
    given, shift = chunk.metadata, position - first_page(chunk.metadata)
    described = {1: given[1], 2: given[2], 3: given[3], 4: given[4]}
    described |= {field: Long(given[field]) for field in (5, 6, 7)}  # its values, and its two sizes
    described |= {field: Long(given[field] + shift) for field in (9, 11) if given.get(field)}  # its first pages
    if 12 in given:
        described[12] = _statistics(given[12], given[1])
    return described


def _statistics(given: Struct, physical_type: int) -> Struct:
    statistics: Struct = {field: given[field] for field in (5, 6, 7, 8) if field in given}
    if 3 in given:
        statistics[3] = Long(given[3])
    if 5 in given and 6 in given and physical_type not in (BYTES, FIXED_BYTES):
        # Hive 2 knows only the older fields for bounds. Without them, it takes both for 0 and skips rows.
        statistics |= {1: given[5], 2: given[6], 7: True, 8: True}
    return statistics
