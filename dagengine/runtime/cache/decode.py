"""Reading columns from a table's files into memory."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from math import inf
from threading import Event

import polars as pl

from dagengine.runtime.cancellation import check_cancelled
from formats.conversion.conform import named
from formats.errors import HiveError
from formats.interface import Split
from formats.read import read_splits
from formats.table import Table
from formats.types import INT, DecimalType, Field
from formats.values.sizes import size_of
from planner.tuning import Tuning

UNREADABLE = (HiveError, pl.exceptions.PolarsError, pl.exceptions.PanicException)  # the ordinary scan reports these
_FILE = "FILE__NUMBER"  # no column's name has capitals


def read_files(
    table: Table,
    files: Sequence[Split],
    names: Collection[str],
    max_bytes: float,
    stop: Event,
    tuning: Tuning,
    largest: float,
) -> tuple[dict[str, pl.Series], list[int]] | None:
    """Return the columns and the number of rows in each file, or None as `read_columns` does."""
    if len(files) == 1:
        read = read_columns(table, files, names, max_bytes, stop, tuning, largest)
        return (read, [len(next(iter(read.values())))]) if read else None
    # One pass reads all the files, with their numbers as one more partition column.
    table = replace(table, partition_columns=(*table.partition_columns, Field(_FILE, INT)))
    numbered = [
        replace(each, partition=replace(each.partition, values=(*each.partition.values, str(number))))
        for number, each in enumerate(files)
    ]
    counts: Counter[int] = Counter()
    read = read_columns(table, numbered, [*names, _FILE], max_bytes, stop, tuning, largest, counts)
    return (read, [counts[number] for number in range(len(files))]) if read else None


def read_columns(
    table: Table,
    splits: Sequence[Split],
    names: Collection[str],
    max_bytes: float,
    stop: Event,
    tuning: Tuning,
    largest: float = inf,
    file_rows: Counter[int] | None = None,
) -> dict[str, pl.Series] | None:
    """Return None if they exceed `max_bytes`, or twice that before their strings are dictionary-encoded.

    No column may take more than `largest` bytes.
    """
    rows, batches, size = read_splits(table, splits, list(names), room=max_bytes, tuning=tuning.formats), [], 0.0
    expanded: Counter[str] = Counter()
    # Allocating memory costs more than decoding, so short decimals are narrowed from 128 bits as they are read.
    rows = rows.with_columns(
        named(each.name).to_physical().cast(pl.Int32 if kind.precision <= 9 else pl.Int64)
        for each in table.columns
        if each.name in names and isinstance(kind := each.type, DecimalType) and kind.precision <= 18
    )
    for batch in rows.collect_batches():
        check_cancelled(stop)
        if file_rows is not None:
            numbers = batch.drop_in_place(_FILE)
            one_file = len(numbers) and numbers[0] == numbers[-1]
            file_rows.update({numbers[0]: len(numbers)} if one_file else dict(numbers.value_counts().rows()))
        size += batch.estimated_size()
        expanded.update({values.name: size_of(values.to_frame("_")) for values in batch})
        if size > max_bytes or expanded.total() > 2 * max_bytes or max(expanded.values()) > largest:
            return None
        batches.append(batch)
    frame = pl.concat(batches) if batches else rows.clear().collect().drop(_FILE, strict=False)
    return {values.name: values.alias("") for values in frame}  # Polars may take a column's name for a pattern
