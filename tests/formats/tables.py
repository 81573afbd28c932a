"""Tables of files, without a warehouse."""

from decimal import Decimal

import polars as pl

from formats.interface import Demand, WriteOptions
from formats.layout import list_files
from formats.read import make_splits, read_splits
from formats.table import Partition, Storage, Table
from formats.tuning import DEFAULT_TUNING
from formats.types import Field
from formats.write import file_suffix, write_file
from planner.hiveql.types import parse_type

TEXT = Storage()
PLAIN = WriteOptions()


def make_table(directory, columns, storage=TEXT, properties=None):
    fields = tuple(Field(name, parse_type(text)) for name, text in (each.split() for each in columns.split(", ")))
    return Table("db", "t", fields, location=str(directory), storage=storage, properties=properties or {})


def partition_of(table):
    return Partition((), table.location, table.columns, table.storage)


def splits_of(table, max_bytes=1 << 40):
    return make_splits(table, partition_of(table), list_files(table.location), max_bytes)


def scan(table, names=None, conditions=(), demand=Demand.STREAM, tuning=DEFAULT_TUNING):
    names = [column.name for column in table.columns] if names is None else names
    return read_splits(table, splits_of(table), names, conditions, demand, tuning=tuning)


def read(table, names=None, tuning=DEFAULT_TUNING):
    return scan(table, names, tuning=tuning).collect()


def read_in_tasks(table, max_bytes, tuning=DEFAULT_TUNING):
    names = [column.name for column in table.columns]
    return pl.concat(
        [read_splits(table, [split], names, tuning=tuning).collect() for split in splits_of(table, max_bytes)]
    )


def frame_of(table, rows):
    return pl.DataFrame(rows, {column.name: column.type.dtype for column in table.columns}, orient="row")


def write(table, *batches, options=PLAIN, name="000000_0"):
    path = f"{table.location}/{name}{file_suffix(table.storage, table.properties, options)}"
    write_file(batches, path, table.columns, table.storage, table.properties, options)
    return path


def seconds(whole, nanos=0):
    return Decimal(whole) + Decimal(nanos).scaleb(-9)
