"""Parquet. Polars reads it, so that its own pushdown applies; pyarrow writes it, in the layout that Hive reads."""

from collections.abc import Iterable

import polars as pl

from formats.blocks import UNKNOWN, combine, keeps_values, split_between, with_distinct
from formats.conform import refuse_types, type_of
from formats.errors import reading
from formats.interface import Encoding, Request, WriteOptions
from formats.layout import DataFile
from formats.parquet.footer import read_footer, read_schema
from formats.parquet.scanning import find_columns, scan
from formats.statistics import ColumnStatistics, Statistics
from formats.types import VOID, Field, UnionType, is_complex

__all__ = ["MATCHES_BY_NAME", "check", "scan", "split_points", "summarize", "write"]

MATCHES_BY_NAME = True


def split_points(file: DataFile, encoding: Encoding, max_bytes: int) -> Iterable[int]:
    offsets = read_footer(file).group_offsets
    return split_between(offsets, file.size, max_bytes) if offsets == sorted(offsets) else [0]


def summarize(request: Request) -> Statistics:
    files = [split.file for split in request.splits]
    counts = [sum(read_footer(file).group_rows) for file in files]
    largest = files[counts.index(max(counts))]
    sources = [find_columns(file, request.encoding, request.wanted) for file in files]
    rows = sum(counts)
    columns = {}
    for column in request.wanted:
        if not is_complex(column.type):
            parts = [
                (_statistics(file, names.get(column.name), column, count), count)
                for file, names, count in zip(files, sources, counts, strict=True)
            ]
            guess = _guess_distinct(largest, sources[files.index(largest)].get(column.name), rows)
            columns[column.name] = with_distinct(combine(parts), column.type, rows, guess)
    return Statistics(rows, sum(file.size for file in files), True, columns)


def check(encoding: Encoding, writing: bool) -> None:
    if writing:
        refuse_types(encoding.columns, "Parquet", UnionType, VOID)


def write(batches: Iterable[pl.DataFrame], path: str, encoding: Encoding, options: WriteOptions) -> None:
    from formats.parquet.writing import write_parquet

    write_parquet(batches, path, encoding, options)


def _statistics(file: DataFile, name: str | None, column: Field, rows: int) -> ColumnStatistics:
    if name is None:
        return ColumnStatistics(nulls=rows)
    with reading(file.path):
        dtype = read_schema(file)[name]
        stored = type_of(dtype)
        if dtype.is_unsigned_integer() or not keeps_values(stored, column.type):
            return UNKNOWN
        return read_footer(file).statistics(name, stored)


def _guess_distinct(file: DataFile, name: str | None, rows: int) -> float:
    """A dictionary far smaller than its row group has most values; a larger one grows with the rows."""
    with reading(file.path):
        dictionary = read_footer(file).dictionary_size(name) if name else None
    if dictionary is None:
        return rows
    entries, group_rows = dictionary
    return entries if entries * 8 < group_rows else entries * rows / max(group_rows, 1)
