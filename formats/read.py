"""Reads a table's splits as one lazy frame, whatever the formats and schemas of its partitions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import polars as pl

from formats import filesystem
from formats.conform import evolve, named, project
from formats.errors import FileError, reading
from formats.interface import FILE_NAME, OFFSET, Condition, Demand, Encoding, Request, Split
from formats.layout import DataFile
from formats.registry import AVRO, encoding_of, reader_for
from formats.statistics import Statistics
from formats.table import DEFAULT_PARTITION, Partition, Table
from formats.types import STRING, Field
from formats.values.convert import convert
from formats.zones import machine_zone

__all__ = ["Condition", "explain_failure", "outside_inputs", "partition_values", "read_splits", "read_statistics"]


def read_splits(
    table: Table,
    splits: Sequence[Split],
    columns: Sequence[str],
    conditions: Sequence[Condition] = (),
    demand: Demand = Demand.ALONE,
) -> pl.LazyFrame:
    """Give the rows in split order and in the table's types.

    `columns` may name partition columns, FILE_NAME and OFFSET. With none, the frame still has its height.
    """
    alike = groupby(_merge_neighbours(splits), lambda split: (split.partition.storage, split.partition.columns))
    runs = [list(run) for _, run in alike]
    if demand is Demand.ALONE and len(runs) > 1:
        demand = Demand.STREAM
    frames = [_read_alike(table, run, columns, conditions, demand) for run in runs]
    if not frames:
        dtypes = {column.name: column.type.dtype for column in table.columns + table.partition_columns}
        dtypes |= {FILE_NAME: pl.String(), OFFSET: pl.Int64()}
        return pl.LazyFrame(schema={name: dtypes[name] for name in columns})
    return frames[0] if len(frames) == 1 else pl.concat(frames)


def read_statistics(
    table: Table, partition: Partition, files: Sequence[DataFile], columns: Sequence[str]
) -> Statistics:
    """Describe files from their footers or a small sample. Columns that the files do not store are left out."""
    splits = [Split(partition, file, 0, file.size) for file in files if file.size]
    if not splits:
        return Statistics(0, 0, exact=True)
    encoding = encoding_of(table, partition)
    sources = _stored_columns(table, encoding, columns)
    request = Request(splits, encoding, tuple(stored for column, stored in sources if stored and _same(stored, column)))
    return reader_for(partition.storage).summarize(request)


def outside_inputs(table: Table, partitions: Sequence[Partition]) -> list[str | None]:
    """Give all that decides the decoded values, other than the data files and the table's definition."""
    found: list[str | None] = [machine_zone()]
    for partition in {each.storage: each for each in partitions if each.storage.serde == AVRO.serde}.values():
        from formats.avro.schema import declared_schema

        found.append(declared_schema(encoding_of(table, partition).properties))
    return found


def partition_values(columns: Sequence[Field], partitions: Sequence[Partition]) -> pl.DataFrame:
    """Give a row for each partition, typed as a scan gives its values."""
    return pl.DataFrame(
        [_partition_column(column, [each.values[place] for each in partitions]) for place, column in enumerate(columns)]
    )


def explain_failure(table: Table, splits: Sequence[Split], error: BaseException) -> FileError | None:
    """After Polars failed in a pipeline that scans these splits, find the file at fault, if any."""
    if isinstance(error, FileError):
        return error
    names = [column.name for column in table.columns]
    try:
        # The other formats are decoded by Python callbacks, which name the file themselves.
        for split in splits:
            if "parquet" in split.partition.storage.input_format:
                with reading(split.file.path):
                    read_splits(table, [split], names).sink_batches(lambda batch: None)
    except FileError as found:
        return found
    return None


def _read_alike(
    table: Table, splits: Sequence[Split], columns: Sequence[str], conditions: Sequence[Condition], demand: Demand
) -> pl.LazyFrame:
    encoding = encoding_of(table, splits[0].partition)
    sources = _stored_columns(table, encoding, columns)
    wanted = tuple(stored for _, stored in sources if stored)
    constants = _constants(table, splits, columns)
    reader = reader_for(encoding.storage)
    reader.check(encoding, False)
    request = Request(splits, encoding, wanted, conditions, constants, OFFSET in columns, demand)
    frame = reader.scan(request)
    changed = {
        column.name: evolve(named(stored.name), stored.type, column.type) if stored else pl.lit(None, column.type.dtype)
        for column, stored in sources
        if not (stored and _same(stored, column))
    }
    if not changed and list(request.schema) == list(columns):
        return frame
    return project(frame, changed, columns)


def _same(stored: Field, column: Field) -> bool:
    return stored is column or (stored.name == column.name and stored.type == column.type)


def _stored_columns(table: Table, encoding: Encoding, names: Sequence[str]) -> list[tuple[Field, Field | None]]:
    """Pair the named columns of the table with those in the same place of a partition's schema."""
    stored = encoding.columns
    return [
        (column, stored[place] if place < len(stored) else None)
        for place, column in enumerate(table.columns)
        if column.name in names
    ]


def _constants(table: Table, splits: Sequence[Split], names: Sequence[str]) -> pl.DataFrame:
    """Give the partition values and file name of each split."""
    columns = [
        _partition_column(column, [split.partition.values[place] for split in splits])
        for place, column in enumerate(table.partition_columns)
        if column.name in names
    ]
    if FILE_NAME in names:
        columns.append(pl.Series(FILE_NAME, [filesystem.uri(split.file.path) for split in splits]))
    return pl.DataFrame(columns)


def _partition_column(column: Field, values: Sequence[str]) -> pl.Series:
    if column.type == STRING:  # Hive shows the default partition's name
        return pl.Series(column.name, values, pl.String)
    texts = pl.DataFrame(
        {"text": [None if each == DEFAULT_PARTITION else each for each in values]}, {"text": pl.String}
    )
    return texts.select(convert(pl.col("text"), STRING, column.type).alias(column.name)).to_series()


def _merge_neighbours(splits: Sequence[Split]) -> Iterator[Split]:
    current = None
    for split in splits:
        if current and current.end == split.start and current.file == split.file:
            current = replace(current, length=current.length + split.length)
            continue
        if current:
            yield current
        current = split
    if current:
        yield current
