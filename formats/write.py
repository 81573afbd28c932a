"""Writes batches as one file of a table."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import polars as pl

from formats.binary.compression import codec_named, codec_of_file
from formats.errors import StorageError
from formats.interface import Encoding, WriteOptions
from formats.registry import writer_for
from formats.stores.store import reporting
from formats.table import Storage
from formats.types import Field


def write_file(
    batches: Iterable[pl.DataFrame],
    path: str,
    columns: Sequence[Field],
    storage: Storage,
    properties: Mapping[str, str],
    options: WriteOptions,
) -> int:
    """Write batches, whose columns are taken by position, and return the number of rows."""
    encoding = Encoding(tuple(columns), storage, {**storage.properties, **properties})
    writer = writer_for(storage)
    writer.check(encoding, True)
    rows = 0

    def named() -> Iterator[pl.DataFrame]:
        nonlocal rows
        for batch in _even_batches(batches, options.tuning.write_batch_rows, _batch_bytes(options, len(columns))):
            rows += batch.height
            pairs = zip(batch, columns, strict=True)
            yield pl.DataFrame([series.cast(column.type.dtype).alias(column.name) for series, column in pairs])

    with reporting("write", path):
        writer.write(named(), path, encoding, options)
    return rows


def file_suffix(storage: Storage, properties: Mapping[str, str], options: WriteOptions) -> str:
    """Give what follows `000000_0`. Only a text file needs its name to say how it is compressed."""
    is_text = storage.output_format.endswith("TextOutputFormat")
    suffix = codec_named(options.codec).suffix if is_text and options.codec else ""
    extension = options.extension.removesuffix(suffix)
    if not re.fullmatch(r"[\w.-]{0,50}", extension) or (is_text and not suffix and codec_of_file(extension)):
        raise StorageError(
            f"hive.output.file.extension cannot be '{options.extension}'. Use letters, digits and dots, as in .csv, "
            "and a codec's extension only for output that it compresses."
        )
    return extension + suffix


def _batch_bytes(options: WriteOptions, width: int) -> int:
    """A writer holds several copies of a batch, so under a low memory limit batches are smaller."""
    tuning = options.tuning
    return int(min(tuning.write_batch_bytes, max(options.room // 2, width * tuning.write_column_min_bytes)))


def _even_batches(batches: Iterable[pl.DataFrame], most_rows: int, most_bytes: int) -> Iterator[pl.DataFrame]:
    """Join small batches and cut large ones, so that row groups and blocks do not depend on how rows arrive."""
    held: list[pl.DataFrame] = []
    rows = size = 0
    for batch in batches:
        row_bytes = batch.estimated_size() / max(batch.height, 1)
        for part in batch.iter_slices(min(most_rows, int(most_bytes / max(row_bytes, 1)) + 1)):
            held.append(part)
            rows += part.height
            size += int(part.estimated_size())
            if rows >= most_rows or size >= most_bytes:
                yield pl.concat(held)
                held, rows, size = [], 0, 0
    if held:
        yield pl.concat(held)
