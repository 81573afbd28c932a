"""Hive's own table format: a partition's files are whatever lies in its directory."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from formats import filesystem
from formats.layout import DataFile, Listing, list_files, parse_partition_name
from formats.statistics import Statistics, merged, scaled
from formats.table import Partition, Table
from formats.tables.interface import FileOperations, RowCount, Update

# With more partitions or files than this, only a sample is read, and every figure is an estimate.
_MAX_PARTITIONS = 32
_MAX_FILES = 256
_SAMPLED_PARTITIONS = 8
_SAMPLED_FILES = 4

T = TypeVar("T")


@dataclass(frozen=True)
class HiveDirectory:
    table: Table

    def files(self, partition: Partition) -> list[DataFile]:
        return list_files(partition.location)

    def statistics(self, listings: Sequence[Listing], columns: Sequence[str], counted: RowCount) -> Statistics:
        from formats.read import read_statistics

        listings = [(partition, files) for partition, files in listings if any(file.size for file in files)]
        if len(listings) > _MAX_PARTITIONS or sum(len(files) for _, files in listings) > _MAX_FILES:
            sample = [
                read_statistics(self.table, partition, _spread([f for f in files if f.size], _SAMPLED_FILES), columns)
                for partition, files in _spread(listings, _SAMPLED_PARTITIONS)
            ]
            return scaled(merged(sample, columns), sum(file.size for _, files in listings for file in files))
        parts = []
        for partition, files in listings:
            part = read_statistics(self.table, partition, files, columns)
            # Still only an estimate: a value with a line break is one row when written, and two when read.
            if not part.exact and (rows := counted(partition, files)) is not None:
                part = replace(part, rows=rows)
            parts.append(part)
        return merged(parts, columns)

    def version(self, partition: Partition) -> list[int] | None:
        version = filesystem.entry(partition.location).version if filesystem.exists(partition.location) else ()
        return list(version) if any(version[:1]) else None  # a directory in an object store has no modification time

    def commit(self, updates: Sequence[Update], operations: FileOperations, overwrite: bool) -> list[list[str]]:
        partitions = [update.partition for update in updates]
        if overwrite:  # LOAD DATA may name files that are in the directory already, and those must stay
            operations.empty(self.table, partitions, sparing=[file.path for each in updates for file in each.added])
        elif removed := [file.path for update in updates for file in update.removed]:
            operations.remove_files(self.table, partitions, removed)
        return operations.add_files(  # a file that replaces others goes into their subdirectory
            (os.path.dirname(old[0].path) if old else partition.location, new) for partition, new, old in updates
        )


def find_partitions(table: Table) -> list[tuple[tuple[str, ...], str]]:
    """For MSCK, return the values, as spelt there, and the location of each directory that is named as a partition."""
    found: list[tuple[tuple[str, ...], str]] = [((), table.location)]
    for column in table.partition_columns:
        found = [
            ((*values, value), path)
            for values, directory in found
            for path in filesystem.subdirectories(directory)
            for key, value in parse_partition_name(os.path.basename(path))
            if key == column.name and value
        ]
    return found if table.partition_columns else []


def _spread(items: Sequence[T], count: int) -> list[T]:
    return list(items) if len(items) <= count else [items[i * len(items) // count] for i in range(count)]
