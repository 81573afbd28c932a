"""Chooses a column's narrowest encoding from profiles of its parts, and encodes the values.

A segment's column has one part. On a cluster each shard is a part, and only its profile reaches the driver.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import polars as pl

from dagengine.runtime.cache.column import ZONE_ROWS, CachedColumn
from formats.scanning.blocks import is_clustered
from formats.statistics import ColumnStatistics
from formats.types import (
    BIGINT,
    DATE,
    INT,
    INTEGERS,
    SMALLINT,
    TINYINT,
    DecimalType,
    HiveType,
    integer_limit,
    is_complex,
    is_text,
)
from formats.values.ranges import Range, as_integers
from planner.plan.cached import ColumnInfo
from planner.tuning import Tuning

_SAMPLED_HASHES = 2048


@dataclass(frozen=True)
class Profile:
    """Statistics of one part of a column."""

    rows: int
    nulls: int
    bytes: int
    distinct: int | None
    range: Range | None  # of integers, days or unscaled decimals
    dictionary: pl.Series | None
    unique: bool
    hashes: frozenset[int]  # the lowest hashes: a KMV sketch, to count distinct values across parts


def encode(values: pl.Series, declared: HiveType, tuning: Tuning) -> CachedColumn:
    """Encode a column that has one part. Many strings are hashed once, where a profile and `fill` would do so twice."""
    has_values, is_long = values.null_count() < len(values), len(values) > tuning.exact_distinct_max_rows
    if isinstance(values.dtype, pl.Categorical):
        if has_values:
            return _from_codes(values.to_physical(), values.dtype.categories.to_series(), all_occur=False)
        values = values.cast(pl.String)
    elif is_text(declared) and is_long and 0 < _distinct(values, tuning) <= _most_entries(len(values), tuning):
        coded = values.to_frame().to_arrow(compat_level=pl.CompatLevel.newest()).column(0).dictionary_encode()
        codes = pl.concat([pl.Series(each.indices) for each in coded.chunks], rechunk=False)
        return _from_codes(codes, pl.Series(coded.chunks[-1].dictionary), all_occur=True)
    return fill(describe([profile_of(values, declared, tuning)], declared, 0, tuning), values)


def _most_entries(rows: int, tuning: Tuning) -> int:
    """A large dictionary of strings that seldom repeat costs more to sort and merge than its codes save."""
    return min(tuning.dictionary_max_entries, max(tuning.small_dictionary_entries, rows // tuning.rows_per_entry))


def profile_of(values: pl.Series, declared: HiveType, tuning: Tuning, parts: int = 1) -> Profile:
    rows, nulls = len(values), values.null_count()
    distinct = None if is_complex(declared) else _distinct(values, tuning)
    known, dictionary, unique = None, None, False
    most_entries = min(_most_entries(rows, tuning), tuning.dictionary_max_merged_entries // parts)
    if is_text(declared) and (distinct or 0) <= most_entries:
        dictionary = _sorted_entries(values)
    elif declared in INTEGERS or declared == DATE or isinstance(declared, DecimalType):
        numbers = values.to_physical()
        known = Range.of(numbers)
        unique = (distinct or 0) > 0.9 * rows and numbers.n_unique() == rows
    hashes = _lowest_hashes(values, distinct) if distinct and parts > 1 else frozenset()
    return Profile(rows, nulls, int(values.estimated_size()), distinct, known, dictionary, unique, hashes)


def describe(parts: Sequence[Profile], declared: HiveType, file_bytes: int, tuning: Tuning) -> ColumnInfo:
    rows, nulls = sum(part.rows for part in parts), sum(part.nulls for part in parts)
    held, distinct, known, unique = declared, _distinct_in_all(parts), None, False
    if (dictionary := _merged_dictionary(parts, tuning)) is not None:
        distinct, known = len(dictionary), Range(0, len(dictionary) - 1)
        held, unique = code_type(distinct), distinct == rows
    elif ranges := sorted((part.range for part in parts if part.range), key=lambda each: each.low):
        known = Range(ranges[0].low, max(each.high for each in ranges))
        apart = all(first.high < second.low for first, second in pairwise(ranges))
        unique = apart and nulls <= 1 and all(part.unique for part in parts)
        if isinstance(declared, DecimalType) or declared == BIGINT:
            held = _smallest((INT, BIGINT), known) or declared
    if known and (held in INTEGERS or held == DATE):
        statistics = ColumnStatistics(known.low, known.high, nulls, distinct)
    else:
        statistics, unique = ColumnStatistics(None, None, nulls, distinct), False
    return ColumnInfo(rows, held, statistics, file_bytes, dictionary, unique)


def narrowed_bytes(column: ColumnInfo, parts: Sequence[Profile]) -> int:
    if column.type in INTEGERS:
        return column.rows << INTEGERS.index(column.type)
    return sum(part.bytes for part in parts)


def fill(column: ColumnInfo, values: pl.Series) -> CachedColumn:
    """Encode the values, which are the whole column or one shard, as `column` describes."""
    if column.dictionary is not None:
        codes = pl.first().cast(pl.Enum(column.dictionary)).to_physical().cast(column.type.dtype)
        values = values.to_frame().lazy().select(codes).collect().to_series()
    elif column.type in INTEGERS:
        values = (values if values.dtype.is_integer() else values.to_physical()).cast(column.type.dtype)
    values, known = values.rechunk(), column.statistics
    zones = (
        () if known.low is None or known.high is None else zones_of(as_integers(values), Range(known.low, known.high))
    )
    return CachedColumn(replace(column, rows=len(values)), values, zones)


def code_type(entries: int) -> HiveType:
    return _smallest((TINYINT, SMALLINT, INT), Range(0, entries)) or INT


def _from_codes(codes: pl.Series, entries: pl.Series, all_occur: bool) -> CachedColumn:
    """`codes` are places in `entries`, which are distinct and in any order."""
    order, held = entries.arg_sort(), code_type(len(entries))
    values = order.arg_sort().cast(held.dtype).gather(codes).rechunk().alias("")
    known = ColumnStatistics(0, len(entries) - 1, values.null_count(), min(len(entries), len(values)))
    info = ColumnInfo(
        len(values), held, known, 0, entries.gather(order).alias(""), all_occur and len(entries) == len(values)
    )
    return CachedColumn(info, values, zones_of(values, Range(0, len(entries) - 1)))


def _sorted_entries(values: pl.Series) -> pl.Series:
    return values.to_frame().lazy().drop_nulls().unique().sort(pl.first()).collect().to_series()


def _merged_dictionary(parts: Sequence[Profile], tuning: Tuning) -> pl.Series | None:
    dictionaries = [part.dictionary for part in parts if part.dictionary is not None]
    if len(dictionaries) < len(parts) or not 0 < (_distinct_in_all(parts) or 0) <= tuning.dictionary_max_entries:
        return None
    return dictionaries[0] if len(parts) == 1 else _sorted_entries(pl.concat(dictionaries))


def zones_of(numbers: pl.Series, whole: Range) -> tuple[tuple[int, int], ...]:
    zones = [Range.of(numbers.slice(start, ZONE_ROWS)) for start in range(0, len(numbers), ZONE_ROWS)]
    clustered = is_clustered([zone.span for zone in zones], whole.span)
    return tuple((zone.low, zone.high) for zone in zones) if clustered else ()


def _distinct(values: pl.Series, tuning: Tuning) -> int:
    values = values.drop_nulls().to_physical()
    if len(values) <= tuning.exact_distinct_max_rows:
        return values.n_unique()
    return min(values.to_frame().lazy().select(pl.first().approx_n_unique()).collect().item(), len(values))


def _lowest_hashes(values: pl.Series, distinct: int) -> frozenset[int]:
    most = pl.lit(min(2**64 * _SAMPLED_HASHES // distinct, 2**64 - 1), pl.UInt64)
    hashes = values.to_frame().lazy().drop_nulls().select(pl.first().hash()).filter(pl.first() <= most)
    return frozenset(hashes.unique().collect().to_series())


def _distinct_in_all(parts: Sequence[Profile]) -> int | None:
    if not (sampled := [part for part in parts if part.hashes]):
        return parts[0].distinct
    # A part with few values has sent all its hashes. The others have sent all up to their greatest.
    most = min((max(part.hashes) for part in sampled if len(part.hashes) < (part.distinct or 0)), default=2**64)
    samples = [{each for each in part.hashes if each <= most} for part in sampled]
    total = sum(part.distinct or 0 for part in sampled)
    return total * len(set().union(*samples)) // sum(map(len, samples))


def _smallest(types: Sequence[HiveType], needed: Range) -> HiveType | None:
    most = max(-needed.low, needed.high)
    return next((each for each in types if most < integer_limit(each)), None)
