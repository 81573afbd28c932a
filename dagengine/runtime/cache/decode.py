"""Reading columns from a table's files into memory.

Getting fresh memory costs more than decoding does, so values are narrowed as they are read wherever that is possible.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from math import inf
from threading import Event

import polars as pl

from dagengine.runtime.cancellation import check_cancelled
from formats.conversion.conform import named
from formats.errors import HiveError
from formats.interface import Demand, Split
from formats.read import read_splits
from formats.table import Table
from formats.types import INT, DecimalType, Field, is_text
from formats.values.ranges import Range
from formats.values.sizes import size_of
from planner.tuning import Tuning

UNREADABLE = (HiveError, pl.exceptions.PolarsError, pl.exceptions.PanicException)  # the ordinary scan reports these
_FILE = "FILE__NUMBER"  # no column's name has capitals
_ENTRY_BYTES = 1024  # allowed for each distinct string that is read as a code

Decoded = dict[str, pl.Series]


class _TooManyStringsError(Exception):
    pass


def read_columns(
    table: Table, splits: Sequence[Split], names: Collection[str], max_bytes: float, stop: Event, tuning: Tuning
) -> Decoded | None:
    """Return None if they exceed `max_bytes`, or twice that before their strings are dictionary-encoded."""
    rows = _scan(table, splits, names, max_bytes, tuning)
    return _gathered(rows.collect_batches(), rows.collect_schema(), max_bytes, inf, stop)


def read_files(
    table: Table,
    files: Sequence[Split],
    names: Collection[str],
    max_bytes: float,
    largest: float,
    stop: Event,
    tuning: Tuning,
) -> tuple[Decoded, list[int]] | None:
    """Return the columns and the number of rows in each file. Strings that often repeat come as a Categorical.

    Return None as `read_columns` does, or if one column takes more than `largest` bytes.
    """
    # One pass reads all the files, with their numbers as one more partition column.
    table = replace(table, partition_columns=(*table.partition_columns, Field(_FILE, INT)))
    files = [
        replace(each, partition=replace(each.partition, values=(*each.partition.values, str(number))))
        for number, each in enumerate(files)
    ]
    rows = _scan(table, files, [*names, _FILE] if len(files) > 1 else names, max_bytes, tuning)
    most_entries = min(tuning.dictionary_max_entries, largest / _ENTRY_BYTES)

    def read(coded: Collection[str]) -> tuple[Decoded, list[int]] | None:
        frame = rows.with_columns(named(name).cast(pl.Categorical(pl.Categories.random())) for name in coded)
        counts: Counter[int] = Counter()

        def batches() -> Iterator[pl.DataFrame]:
            for batch in frame.collect_batches():
                if any(Range.of(batch[name].to_physical()).high >= most_entries for name in coded):
                    raise _TooManyStringsError
                counts.update(_counted(batch.drop_in_place(_FILE)) if len(files) > 1 else {0: batch.height})
                yield batch

        schema = {name: dtype for name, dtype in frame.collect_schema().items() if name != _FILE}
        columns = _gathered(batches(), pl.Schema(schema), max_bytes, largest, stop)
        return (columns, [counts[number] for number in range(len(files))]) if columns else None

    try:
        return read(_repetitive(table, files, names, max_bytes, tuning))
    except _TooManyStringsError:
        return read(())


def _scan(table: Table, splits: Sequence[Split], names: Collection[str], room: float, tuning: Tuning) -> pl.LazyFrame:
    return read_splits(table, splits, list(names), room=room, tuning=tuning.formats).with_columns(
        named(each.name).to_physical().cast(pl.Int32 if kind.precision <= 9 else pl.Int64)
        for each in table.columns
        if each.name in names and isinstance(kind := each.type, DecimalType) and kind.precision <= 18
    )


def _repetitive(table: Table, files: Sequence[Split], names: Collection[str], room: float, tuning: Tuning) -> list[str]:
    """Return the string columns whose first rows have few distinct values."""
    texts = [each.name for each in table.columns + table.partition_columns if each.name in names and is_text(each.type)]
    if not texts or sum(each.length for each in files) <= tuning.small_table_bytes:
        return []
    first = read_splits(table, files[:1], texts, demand=Demand.FIRST_ROWS, room=room, tuning=tuning.formats)
    sample = first.head(tuning.dictionary_sample_rows).collect()
    return [each.name for each in sample if each.n_unique() <= len(each) * tuning.dictionary_sample_share]


def _counted(numbers: pl.Series) -> dict[int, int]:
    if len(numbers) and numbers[0] == numbers[-1]:  # as in most batches
        return {numbers[0]: len(numbers)}
    return dict(numbers.value_counts().iter_rows())


def _gathered(
    batches: Iterable[pl.DataFrame], schema: pl.Schema, max_bytes: float, largest: float, stop: Event
) -> Decoded | None:
    parts = {name: [pl.Series(dtype=dtype)] for name, dtype in schema.items()}
    expanded: Counter[str] = Counter()
    size = 0.0
    for batch in batches:
        check_cancelled(stop)
        size += batch.estimated_size()
        expanded.update({values.name: size_of(values.to_frame("_")) for values in batch})
        if size > max_bytes or expanded.total() > 2 * max_bytes or max(expanded.values()) > largest:
            return None
        for values in batch:
            parts[values.name].append(_halved(values.alias("")))  # Polars may take a column's name for a pattern
    return {name: _joined(own[1:] or own) for name, own in parts.items()}


def _halved(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Int64 and max(-(known := Range.of(values)).low, known.high) < 1 << 31:
        return values.cast(pl.Int32, wrap_numerical=True)
    return values


def _joined(parts: Sequence[pl.Series]) -> pl.Series:
    is_wide = any(each.dtype == pl.Int64 for each in parts)
    return pl.concat([each.cast(pl.Int64) for each in parts] if is_wide else parts, rechunk=False)
