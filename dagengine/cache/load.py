"""Reading columns into memory and narrowing them."""

from collections.abc import Collection, Sequence
from threading import Event

import polars as pl

from dagengine.errors import CancelledError
from dagengine.runtime.operators.ranges import Range, as_integers
from formats.errors import HiveError
from formats.layout import DataFile
from formats.read import read_splits
from formats.splits import make_splits
from formats.statistics import ColumnStatistics
from formats.table import Partition
from formats.types import BIGINT, DATE, INT, INTEGERS, SMALLINT, TINYINT, DecimalType, HiveType, is_complex, is_text
from planner.plan.operators import Scan
from planner.plan.resident import ZONE_ROWS, ResidentColumn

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
    types = {field.name: field.type for field in scan.table.columns} | {c.name: c.type for c in scan.columns}
    del batches
    return {name: _narrow(frame.drop_in_place(name), types[name], file_bytes) for name in names}


def _narrow(values: pl.Series, declared: HiveType, file_bytes: int) -> ResidentColumn:
    held, dictionary = declared, None
    distinct = None if is_complex(declared) else _distinct(values)
    if is_text(declared) and distinct and distinct <= _MOST_DICTIONARY_ENTRIES:
        dictionary = values.to_frame().lazy().drop_nulls().unique().sort(pl.first()).collect().to_series()
        held = _smallest((TINYINT, SMALLINT, INT), Range(0, len(dictionary))) or INT
        codes = pl.first().cast(pl.Enum(dictionary)).to_physical().cast(held.dtype)
        values, distinct = values.to_frame().lazy().select(codes).collect().to_series(), len(dictionary)
    elif isinstance(declared, DecimalType) or declared == BIGINT:
        units = values.to_physical()
        if fitting := _smallest((INT, BIGINT), Range.of(units)):
            held, values = fitting, units.cast(fitting.dtype)
    values = values.rechunk()
    if not (held in INTEGERS or held == DATE):
        return ResidentColumn(values, held, ColumnStatistics(None, None, values.null_count(), distinct), file_bytes)
    numbers = as_integers(values)
    known = Range.of(numbers)
    statistics = ColumnStatistics(known.low, known.high, values.null_count(), distinct)
    unique = (distinct or 0) > 0.9 * len(values) and numbers.n_unique() == len(values)
    return ResidentColumn(values, held, statistics, file_bytes, dictionary, unique, _zones(numbers, known))


def _zones(numbers: pl.Series, whole: Range) -> tuple[tuple[int, int], ...]:
    zones = [Range.of(numbers.slice(start, ZONE_ROWS)) for start in range(0, len(numbers), ZONE_ROWS)]
    clustered = sum(zone.span for zone in zones) < 0.7 * whole.span * len(zones)
    return tuple((zone.low, zone.high) for zone in zones) if clustered else ()


def _distinct(values: pl.Series) -> int:
    values = values.drop_nulls().to_physical()
    if len(values) <= _EXACT_COUNT_ROWS:
        return values.n_unique()
    return min(values.to_frame().lazy().select(pl.first().approx_n_unique()).collect().item(), len(values))


def _smallest(types: Sequence[HiveType], needed: Range) -> HiveType | None:
    most = max(-needed.low, needed.high)
    return next((each for each in types if most < 1 << (8 << INTEGERS.index(each)) - 1), None)
