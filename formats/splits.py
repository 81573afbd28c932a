"""Cuts files into the ranges that tasks read."""

from collections.abc import Iterable
from itertools import pairwise

from formats.errors import reading
from formats.interface import Split
from formats.layout import DataFile
from formats.registry import encoding_of, reader_for
from formats.table import Partition, Table

__all__ = ["Split", "make_splits"]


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
