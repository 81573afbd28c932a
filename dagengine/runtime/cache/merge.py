"""Makes a scan's column from runs of rows of cached ones, which may be encoded differently. It copies little."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import polars as pl

from dagengine.runtime.cache.column import CachedColumn
from dagengine.runtime.cache.narrow import code_type, zones_of
from formats.statistics import ColumnStatistics
from formats.types import DATE, INTEGERS, DecimalType, HiveType, is_text
from formats.values.ranges import Range, as_integers
from planner.plan.cached import ColumnInfo

_MOST_CHUNKS = 8  # Polars copies a series of more each time that it gathers from it

Run = tuple[CachedColumn, int, int]  # a column, and where some of its rows start and end


def merge(runs: Sequence[Run], declared: HiveType, file_bytes: int) -> CachedColumn:
    first, start, end = runs[0]
    if len(runs) == 1 and end - start == first.info.rows:
        return replace(first, info=replace(first.info, file_bytes=file_bytes))
    sources = list(dict.fromkeys(column for column, _, _ in runs))
    parts = [(column, column.values.slice(start, end - start)) for column, start, end in runs]
    dictionary, held = None, declared
    if is_text(declared):
        dictionary, chunks = _strings(sources, parts)
        held = declared if dictionary is None else code_type(len(dictionary))
    else:
        if all(each.info.type in INTEGERS for each in sources):
            held = max((each.info.type for each in sources), key=INTEGERS.index)
        chunks = [_widened(values, held) for _, values in parts]
    values = pl.concat(chunks, rechunk=len(chunks) > _MOST_CHUNKS)
    rows, nulls = len(values), values.null_count()
    zones: tuple[tuple[int, int], ...] = ()
    known, unique = None, len(sources) == 1 and first.info.unique
    counts = [each.info.statistics.distinct or 0 for each in sources]
    distinct = max(counts)
    if dictionary is not None:
        known, distinct = Range(0, len(dictionary) - 1), len(dictionary)
    elif held in INTEGERS or held == DATE:
        ranges = sorted((each.info.statistics.low, each.info.statistics.high) for each in sources)
        known = Range(ranges[0][0], max(high for _, high in ranges))
        if all(before[1] < after[0] for before, after in pairwise(ranges)):
            distinct, unique = sum(counts), nulls <= 1 and all(each.info.unique for each in sources)
    if dictionary is None and sum(counts) > 0.9 * sum(each.info.rows for each in sources):
        distinct = sum(counts)
    if known and (any(each.zones for each in sources) or min(counts) <= 1):  # else its parts have much the same range
        zones = zones_of(as_integers(values), known)
        if zones and nulls < rows:
            known = Range(max(known.low, min(zones)[0]), min(known.high, max(high for _, high in zones)))
    distinct = min(distinct, rows - nulls, known.span if known else rows)
    statistics = ColumnStatistics(known and known.low, known and known.high, nulls, distinct or None)
    mapped = tuple(stamp for each in sources for stamp in each.mapped)
    return CachedColumn(
        ColumnInfo(rows, held, statistics, file_bytes, dictionary, unique), values, zones, mapped=mapped
    )


def _widened(values: pl.Series, held: HiveType) -> pl.Series:
    if values.dtype == held.dtype:
        return values
    if isinstance(held, DecimalType):
        return values.cast(pl.Int128).reinterpret(dtype=held.dtype)
    return values.cast(held.dtype)


def _strings(
    sources: Sequence[CachedColumn], parts: Sequence[tuple[CachedColumn, pl.Series]]
) -> tuple[pl.Series | None, list[pl.Series]]:
    """Return one dictionary and each part's codes in it. If a part has too many values for one, return the strings."""
    own = {each: each.info.dictionary for each in sources if each.info.dictionary is not None}
    if not own or any(column not in own and values.null_count() < len(values) for column, values in parts):
        return None, [own[column].gather(values) if column in own else values for column, values in parts]
    whole = max(own.values(), key=len)
    new = [entries.filter(~_are_in(entries, whole)) for entries in own.values() if entries is not whole]
    if any(map(len, new)):
        added = pl.concat(new).unique().sort()
        whole = whole.to_frame("entry").merge_sorted(added.to_frame("entry"), "entry").to_series().rechunk().alias("")
    dtype = code_type(len(whole)).dtype
    moved = {each: whole.search_sorted(one, "left").cast(dtype) for each, one in own.items() if len(one) < len(whole)}
    return whole, [moved[column].gather(values) if column in moved else values.cast(dtype) for column, values in parts]


def _are_in(entries: pl.Series, dictionary: pl.Series) -> pl.Series:
    return dictionary.gather(dictionary.search_sorted(entries, "left").clip(upper_bound=len(dictionary) - 1)) == entries
