"""Reading columns into this process's memory."""

from collections import Counter
from collections.abc import Collection, Sequence
from math import inf
from threading import Event

import polars as pl

from dagengine.errors import CancelledError
from dagengine.runtime.cache.column import CachedColumn
from dagengine.runtime.cache.narrow import describe, fill, profile_of
from dagengine.runtime.cache.store import LoadRequest
from dagengine.runtime.cancellation import check_cancelled
from formats.conversion.conform import named
from formats.errors import HiveError
from formats.interface import Split
from formats.read import read_splits, whole_files
from formats.table import Table
from formats.types import DecimalType
from formats.values.sizes import size_of
from planner.tuning import Tuning

UNREADABLE = (HiveError, pl.exceptions.PolarsError, pl.exceptions.PanicException)  # the ordinary scan reports these


def load_columns(request: LoadRequest, stop: Event, tuning: Tuning) -> dict[str, CachedColumn] | None:
    """Return the columns, or None if they do not fit or cannot be read."""
    splits = whole_files(request.files)
    try:
        read = read_columns(request.table, splits, request.types, request.max_bytes, stop, tuning, request.largest)
    except CancelledError:
        raise
    except UNREADABLE:
        return None
    if not read or not len(next(iter(read.values()))):
        return None
    columns = {}
    for name, declared in request.types.items():
        values = read.pop(name)
        profile = profile_of(values, declared, tuning)
        columns[name] = fill(describe([profile], declared, request.file_bytes, tuning), values)
    return columns


def read_columns(
    table: Table,
    splits: Sequence[Split],
    names: Collection[str],
    max_bytes: float,
    stop: Event,
    tuning: Tuning,
    largest: float = inf,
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
        size += batch.estimated_size()
        expanded.update({values.name: size_of(values.to_frame("_")) for values in batch})
        if size > max_bytes or expanded.total() > 2 * max_bytes or max(expanded.values()) > largest:
            return None
        batches.append(batch)
    frame = pl.concat(batches) if batches else rows.clear().collect()
    return {values.name: values.alias("") for values in frame}  # Polars may take a column's name for a pattern
