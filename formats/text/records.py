"""Reads a text file whose records end in `textinputformat.record.delimiter`. A line end is then ordinary text."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator

import polars as pl

from formats.interface import OFFSET, Encoding
from formats.layout import DataFile
from formats.table import RECORD_DELIMITER, SESSION_RECORD_DELIMITER
from formats.text.lines import line_count, read_pieces
from formats.tuning import FormatTuning


def delimiter_of(encoding: Encoding) -> bytes:
    """Give what ends a record. It is empty where records are lines."""
    if delimiter := encoding.properties.get(SESSION_RECORD_DELIMITER):
        return delimiter.encode(errors="replace")
    if not (delimiter := encoding.properties.get(RECORD_DELIMITER)):
        return b""
    # Hive hands a table's properties to Hadoop spelt as in Java source, so a line feed becomes a backslash and an n.
    escaped = json.dumps(delimiter)[1:-1]
    return re.sub(r"\\\\|\\u(....)", lambda code: rf"\u{code[1].upper()}" if code[1] else code[0], escaped).encode()


def read_records(file: DataFile, encoding: Encoding, tuning: FormatTuning) -> Iterator[pl.DataFrame]:
    """Give batches with the columns `record` and OFFSET, less the header and footer.

    A file is read from its start, since nothing else shows which two characters of `~~~` are the delimiter `~~`.
    """
    header, footer = line_count(encoding, "header"), line_count(encoding, "footer")
    held = pl.DataFrame(schema={"record": pl.Binary, OFFSET: pl.Int64})
    for batch in _batches(read_pieces(file, tuning), delimiter_of(encoding), tuning):
        skipped = min(header, batch.height)
        header -= skipped
        held = pl.concat([held, batch[skipped:]])
        if (ready := held.height - footer) > 0:
            yield held[:ready]
            held = held[ready:]


def _batches(pieces: Iterator[bytes], delimiter: bytes, tuning: FormatTuning) -> Iterator[pl.DataFrame]:
    held: list[bytes] = []
    offset, size, wanted = 0, 0, tuning.text_first_bytes
    for piece in pieces:
        held.append(piece)
        size += len(piece)
        if size >= wanted:
            records, rest = _split(b"".join(held), delimiter)
            yield _with_offsets(records, offset, delimiter)
            offset += size - len(rest)
            # Twice the rest, so that a very long record is not searched again for each piece.
            held, size, wanted = [rest], len(rest), max(min(wanted * 4, tuning.record_block_bytes), 2 * len(rest))
    records, rest = _split(b"".join(held), delimiter)
    if rest and (offset or len(records) or rest != BOM_UTF8):
        records = pl.concat([records, pl.Series([rest])])
    yield _with_offsets(records, offset, delimiter)


def _split(data: bytes, delimiter: bytes) -> tuple[pl.Series, bytes]:
    """Give the records that a delimiter ends, and what follows the last of them."""
    import pyarrow as pa
    import pyarrow.compute as pc

    parts = pl.Series(pc.split_pattern(pa.array([data], pa.large_binary()), delimiter).flatten())
    return parts[:-1], parts[-1]


def _with_offsets(records: pl.Series, offset: int, delimiter: bytes) -> pl.DataFrame:
    sizes = records.bin.size().cast(pl.Int64) + len(delimiter)
    if offset == 0 and len(records) and records[0].startswith(BOM_UTF8):
        records = pl.concat([pl.Series([records[0].removeprefix(BOM_UTF8)]), records[1:]])
    return pl.DataFrame({"record": records, OFFSET: sizes.cum_sum() - sizes + offset})
