"""Cuts files into the ranges that tasks read."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import polars as pl

from formats.errors import reading
from formats.interface import Demand, Split
from formats.layout import DataFile
from formats.read import explain_failure, read_splits
from formats.registry import encoding_of, reader_for
from formats.table import Partition, Table

__all__ = ["Split", "first_rows", "make_splits"]


def make_splits(table: Table, partition: Partition, files: Iterable[DataFile], max_bytes: int) -> list[Split]:
    """Cut files, in order, into splits of about `max_bytes`, as far as their format allows. Empty files give none."""
    splits = []
    for file in files:
        if file.size > max_bytes:
            with reading(file.path):
                starts = reader_for(partition.storage).split_points(file, encoding_of(table, partition), max_bytes)
                splits += [Split(partition, file, start, end - start) for start, end in pairwise([*starts, file.size])]
        elif file.size:
            splits.append(Split(partition, file, 0, file.size))
    return splits


def first_rows(table: Table, splits: Sequence[Split], columns: Sequence[str], most: int) -> pl.DataFrame:
    try:
        return read_splits(table, splits, columns, demand=Demand.FIRST_ROWS).head(most).collect()
    except pl.exceptions.PolarsError as error:
        raise explain_failure(table, splits, error) or error from None
