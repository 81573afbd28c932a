"""Reading columns into memory and narrowing them."""

from collections.abc import Collection, Sequence
from threading import Event

import polars as pl

from dagengine.errors import CancelledError
from formats.errors import HiveError
from formats.layout import DataFile
from formats.read import read_splits
from formats.splits import make_splits
from formats.statistics import ColumnStatistics
from formats.table import Partition
from formats.types import BIGINT, DATE, INT, INTEGERS, SMALLINT, TINYINT, DecimalType, HiveType, is_complex, is_text
from planner.plan.operators import Scan
from planner.plan.resident import ResidentColumn

_MOST_DICTIONARY_ENTRIES = 1_000_000
_EXACT_COUNT_ROWS = 200_000


def load_columns(
    scan: Scan, files: Sequence[tuple[Partition, Sequence[DataFile]]], names: Collection[str], room: int, stop: Event
) -> dict[str, ResidentColumn] | None:
    """Return the named columns, or None if they need more room, or cannot be read: the scan will then say why."""
    file_bytes = sum(file.size for _, listed in files for file in listed)
    if not file_bytes or file_bytes * len(names) / len(scan.table.columns) > room:
        return None
    batches, size = [], 0.0
    try:
        splits = [split for part, listed in files for split in make_splits(scan.table, part, listed, 1 << 62)]
        for batch in read_splits(scan.table, splits, list(names)).collect_batches():
            batches.append(batch)
            if (size := size + batch.estimated_size()) > room or stop.is_set():
                break
    except (HiveError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    if stop.is_set():
        raise CancelledError
    if size > room or not batches:
        return None
    frame = pl.concat(batches)
    types = {column.name: column.type for column in (*scan.table.columns, *scan.columns)}
    del batches
    return {name: _narrow(frame.drop_in_place(name), types[name], file_bytes) for name in names}


def _narrow(values: pl.Series, declared: HiveType, file_bytes: int) -> ResidentColumn:
    held, dictionary = declared, None
    distinct = None if is_complex(declared) else _distinct(values)
    if is_text(declared) and distinct and distinct <= _MOST_DICTIONARY_ENTRIES:
        dictionary = values.to_frame().lazy().drop_nulls().unique().sort(pl.first()).collect().to_series()
        held = _smallest((TINYINT, SMALLINT, INT), 0, len(dictionary)) or INT
        codes = pl.first().cast(pl.Enum(dictionary)).to_physical().cast(held.dtype)
        values, distinct = values.to_frame().lazy().select(codes).collect().to_series(), len(dictionary)
    elif isinstance(declared, DecimalType) or declared == BIGINT:
        units = values.to_physical()
        if fitting := _smallest((INT, BIGINT), units.min() or 0, units.max() or 0):
            held, values = fitting, units.cast(fitting.dtype)
    low, high = None, None
    if held in INTEGERS or held == DATE:
        low, high = values.to_physical().min(), values.to_physical().max()
    statistics = ColumnStatistics(low, high, values.null_count(), distinct)
    return ResidentColumn(values.rechunk(), held, statistics, file_bytes, dictionary)


def _distinct(values: pl.Series) -> int:
    values = values.drop_nulls().to_physical()
    if len(values) <= _EXACT_COUNT_ROWS:
        return values.n_unique()
    return min(values.to_frame().lazy().select(pl.first().approx_n_unique()).collect().item(), len(values))  # type: ignore[no-any-return]


def _smallest(types: Sequence[HiveType], low: object, high: object) -> HiveType | None:
    assert isinstance(low, int) and isinstance(high, int)
    return next((each for each in types if max(-low, high) < 1 << (8 << INTEGERS.index(each)) - 1), None)
