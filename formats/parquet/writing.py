"""Writes Parquet as Hive does: INT96 timestamps, decimals as fixed-length bytes, and standard lists and maps."""

from collections.abc import Iterable
from io import BytesIO
from typing import Any, BinaryIO

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from formats import filesystem
from formats.conversion.arrow import plain_array, to_arrow
from formats.errors import StorageError
from formats.interface import Encoding, WriteOptions
from formats.parquet.footer import FIXED_BYTES, INT96, footer_bytes
from formats.parquet.thrift import START, Struct, read_struct
from formats.values.time import NANOS_PER_SECOND, SECONDS_PER_DAY, to_date, to_nanos

_CODECS = {"uncompressed": "none", "none": "none", "snappy": "snappy", "gzip": "gzip", "zstd": "zstd", "lz4": "lz4"}
_JULIAN_1970 = 2_440_588
_INT96 = np.dtype([("nanos", "<i8"), ("day", "<i4")])


def write_parquet(batches: Iterable[pl.DataFrame], path: str, encoding: Encoding, options: WriteOptions) -> None:
    """pyarrow's own INT96 has either nanoseconds or all years. So we write twelve bytes, and then relabel them."""
    codec = encoding.properties.get("parquet.compression", options.parquet_codec)
    if codec.lower() not in _CODECS:
        raise StorageError(f"Unknown parquet.compression '{codec}'. Use UNCOMPRESSED, SNAPPY, GZIP, ZSTD or LZ4.")
    empty = pl.DataFrame(schema={column.name: column.type.dtype for column in encoding.columns})
    schema = to_arrow(empty, encoding.columns, _int96, views=True).schema
    with filesystem.open_output(path) as sink:
        output = _HeldTail(sink)
        with pq.ParquetWriter(
            output,
            schema,
            compression=_CODECS[codec.lower()],
            version="1.0",
            store_schema=False,
            write_statistics=_ordered_leaves(schema),
            dictionary_pagesize_limit=1 << 18,
        ) as writer:
            for batch in batches:
                writer.write_table(to_arrow(batch, encoding.columns, _int96, views=True))
            output.tail = BytesIO()
        tail = output.tail.getvalue()
        footer = footer_bytes(BytesIO(b"PAR1" + tail), len(tail) + 4)
        relabelled = _relabel(footer)
        sink.write(tail[: -len(footer) - 8] + relabelled + len(relabelled).to_bytes(4, "little") + b"PAR1")


class _HeldTail:
    """A file that keeps what is written to it, once `tail` is set."""

    closed = False

    def __init__(self, sink: BinaryIO) -> None:
        self.sink = sink
        self.tail: BytesIO | None = None

    def write(self, data: bytes) -> int:
        return (self.sink if self.tail is None else self.tail).write(data)


def _int96(values: pl.Series) -> Any:
    moment = pl.nth(0)
    parts = values.to_frame().select(days=to_date(moment), nanos=to_nanos(moment).cast(pl.Int64, wrap_numerical=True))
    days, nanos = (part.to_numpy() for part in parts.cast(pl.Int64).fill_null(0))
    packed = np.empty(len(values), _INT96)
    packed["day"] = days + _JULIAN_1970
    packed["nanos"] = nanos - days * (SECONDS_PER_DAY * NANOS_PER_SECOND)  # both may wrap around, and alike
    validity = plain_array(pl.Series(parts["days"].is_not_null().to_numpy())).buffers()[1]
    return pa.Array.from_buffers(pa.binary(12), len(values), [validity, pa.py_buffer(packed.view(np.uint8))])


def _is_time(element: Struct) -> bool:
    return element.get(1) == FIXED_BYTES and 8 not in element  # the only other fixed-length type has a precision


def _ordered_leaves(schema: Any) -> list[str]:
    """Name the leaves that may have statistics, which INT96 may not."""
    buffer = BytesIO()
    pq.write_metadata(schema, buffer)
    return [leaf.path for leaf in pq.read_metadata(buffer).schema if leaf.length != 12 or leaf.precision > 0]


def _relabel(footer: bytes) -> bytes:
    """Change the physical type of timestamps, which is the first field of a schema element and of a chunk."""
    if not any(map(_is_time, read_struct(footer, 0, last=2)[0][2])):  # the rest of a wide file's footer is large
        return footer
    metadata, _ = read_struct(footer, 0)
    leaves = [element for element in metadata[2] if 1 in element]
    patched = bytearray(footer)
    times = [place for place, leaf in enumerate(leaves) if _is_time(leaf)]
    for place in times:
        for struct in (leaves[place], *(group[1][place][3] for group in metadata[4])):
            patched[struct[START] + 1] = INT96 << 1
    # Hive refuses an INT96 that has a length. That is the second field; the third's id is relative to the one before.
    for place in reversed(times):
        start = leaves[place][START]
        patched[start + 2 : start + 5] = [patched[start + 4] + 0x10]
    return bytes(patched)
