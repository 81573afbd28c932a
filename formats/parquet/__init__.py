"""Parquet. Polars reads it where it can, so that its pushdown applies. Arrow reads the rest."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

import polars as pl

from formats.conversion.conform import refuse_types
from formats.interface import Encoding, Request, WriteOptions
from formats.layout import DataFile
from formats.parquet.footer import needs_arrow, needs_copy
from formats.parquet.scanning import find_columns, scan_in_place
from formats.parquet.sizes import is_too_large
from formats.parquet.statistics import RowGroups, group_offsets, guess_distinct, read_groups
from formats.scanning.blocks import UNKNOWN, combine, split_between, with_distinct
from formats.scanning.sampling import sample_files
from formats.statistics import ColumnStatistics, Statistics
from formats.types import VOID, Field, UnionType, is_complex

__all__ = ["MATCHES_BY_NAME", "check", "scan", "scans_in_place", "split_points", "summarize", "write"]

MATCHES_BY_NAME = True


def split_points(file: DataFile, encoding: Encoding, max_bytes: int) -> Iterable[int]:
    offsets = group_offsets(file)
    return split_between(offsets, file.size, max_bytes) if offsets == sorted(offsets) else [0]


def scan(request: Request) -> pl.LazyFrame:
    frames = []
    first = 0
    local = [split for split in request.splits if split.file.store.is_local]
    may_be_large = bool(local) and any(is_too_large(request, file) for file in sample_files(local))
    for in_place, run in groupby(request.splits, lambda split: scans_in_place(request, split.file, may_be_large)):
        splits = list(run)
        part = replace(request, splits=splits, constants=request.constants.slice(first, len(splits)))
        first += len(splits)
        if in_place:
            frames.append(scan_in_place(part))
        else:
            from formats.parquet import fetching

            frames.append(fetching.scan(part))
    return frames[0] if len(frames) == 1 else pl.concat(frames)


def scans_in_place(request: Request, file: DataFile, may_be_large: bool = True) -> bool:
    return file.store.is_local and not (
        needs_copy(file) or needs_arrow(file) or (may_be_large and is_too_large(request, file))
    )


def summarize(request: Request) -> Statistics:
    files = [split.file for split in request.splits]
    sources = [find_columns(file, request.encoding, request.wanted) for file in files]
    groups = [read_groups(file, frozenset(names.values())) for file, names in zip(files, sources, strict=True)]
    counts = [sum(each.rows) for each in groups]
    rows, largest = sum(counts), counts.index(max(counts))
    columns = {}
    for column in request.wanted:
        if not is_complex(column.type):
            parts = [
                (_statistics(each, names.get(column.name), column), count)
                for each, names, count in zip(groups, sources, counts, strict=True)
            ]
            name = sources[largest].get(column.name)
            guess = guess_distinct(groups[largest], name, rows) if name else rows
            columns[column.name] = with_distinct(combine(parts), column.type, rows, guess)
    return Statistics(rows, sum(file.size for file in files), True, columns)


def check(encoding: Encoding, writing: bool) -> None:
    if writing:
        refuse_types(encoding.columns, "Parquet", UnionType, VOID)


def write(batches: Iterable[pl.DataFrame], path: str, encoding: Encoding, options: WriteOptions) -> None:
    from formats.parquet.writing import write_parquet

    write_parquet(batches, path, encoding, options)


def _statistics(groups: RowGroups, name: str | None, column: Field) -> ColumnStatistics:
    if name is None:
        return ColumnStatistics(nulls=sum(groups.rows))
    return groups.whole[name] if groups.describes(name, column.type) else UNKNOWN
