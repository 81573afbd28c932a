"""Checks that rows would read back from a table's file as they were given.

Formats that store values as text lose some, such as a string with a line end. What each loses depends on its SerDe
and properties, so the check writes the rows to a trial file and reads them.
"""

import os
from reprlib import repr as brief

import polars as pl

from formats import filesystem
from formats.conversion.conform import contains
from formats.errors import DataError, FileError, OutageError
from formats.interface import Encoding, Request, Split, WriteOptions
from formats.layout import DataFile
from formats.registry import AVRO, ORC, PARQUET, reader_for
from formats.table import Partition, Table
from formats.text.lines import line_count
from formats.types import TIMESTAMP
from formats.values.display import nullable_display
from formats.write import write_file

_ADVICE = "Change the value, or use a table that is STORED AS ORC or PARQUET."


def check_reads_back(batch: pl.DataFrame, table: Table, directory: str) -> None:
    """The batch starts with the table's columns. The trial file goes in `directory`."""
    timed = any(contains(column.type, TIMESTAMP) for column in table.columns)  # Avro keeps only milliseconds
    if table.storage.serde in (ORC.serde, PARQUET.serde) or (table.storage.serde == AVRO.serde and not timed):
        return
    encoding = Encoding(table.columns, table.storage, {**table.storage.properties, **table.properties})
    for end in ("header", "footer"):
        if line_count(encoding, end):
            raise DataError(
                f"Cannot store rows in {table.full_name}: its skip.{end}.line.count would hide some of them. "
                "Use a table without that property."
            )
    given = batch[:, : len(table.columns)]
    try:
        found = _read_back(given, encoding, os.path.join(directory, f"{os.urandom(8).hex()}.trial"))
    except _Unreadable as error:
        raise DataError(f"Cannot store the rows: {table.full_name} could not read them back. {_ADVICE}") from error
    # A line end or delimiter also spoils the values after it, so the first that differs is at fault.
    count = min(given.height, found.height)
    differences = [
        (rows[0], place)
        for place, (ours, theirs) in enumerate(zip(given.head(count), found.head(count), strict=True))
        if len(rows := ours.cast(theirs.dtype).ne_missing(theirs).arg_true())
    ]
    if differences:
        row, place = min(differences)
        column = table.columns[place]
        was, becomes = (
            frame[row].select(nullable_display(pl.nth(place), column.type)).item() for frame in (given, found)
        )
        raise DataError(
            f"Cannot store the column {column.name}: in the format of {table.full_name}, {_shown(was)} "
            f"would read back as {_shown(becomes)}. {_ADVICE}"
        )
    if found.height != given.height:
        raise DataError(f"Cannot store the rows: {table.full_name} would read {given.height} as {found.height}.")


class _Unreadable(Exception):
    pass


def _read_back(rows: pl.DataFrame, encoding: Encoding, path: str) -> pl.DataFrame:
    try:
        write_file([rows], path, encoding.columns, encoding.storage, encoding.properties, WriteOptions())
        file = DataFile.of(filesystem.entry(path))
        split = Split(Partition((), os.path.dirname(path), encoding.columns, encoding.storage), file, 0, file.size)
        try:
            return reader_for(encoding.storage).scan(Request([split], encoding, encoding.columns)).collect()
        except OutageError:
            raise
        except (FileError, DataError) as error:
            raise _Unreadable from error
    finally:
        filesystem.remove(path)


def _shown(text: str | None) -> str:
    return "NULL" if text is None else brief(text)
