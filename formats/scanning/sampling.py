"""Estimates from the first rows of a file, for formats whose footers say too little."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from math import ceil
from operator import attrgetter
from typing import cast

import polars as pl

from formats.errors import reading
from formats.interface import Encoding, Request, Split
from formats.layout import DataFile
from formats.statistics import ColumnStatistics, Statistics
from formats.types import DATE, INTEGERS, Field, is_complex, is_numeric

SAMPLE_BYTES = 1 << 16
_SAMPLED_FILES = 32

# Gives a split's first rows, and the bytes of the file that they take.
Sampler = Callable[[Request, Split], tuple[pl.DataFrame, float]]


def summarize_sample(request: Request, sampler: Sampler) -> Statistics:
    """Scale a sample of the largest file up to all of them."""
    size = sum(split.length for split in request.splits)
    split = max(request.splits, key=lambda split: split.length)
    rows, taken, counts = sample_counts(sampler, split, request.encoding, request.wanted)
    total = max(rows, 1) * size / max(taken, 1)
    columns = {name: ColumnStatistics(distinct=scale_distinct(*count, rows, total)) for name, count in counts.items()}
    return Statistics(total, size, columns=columns)


def with_ranges(statistics: Statistics, sampler: Sampler, splits: tuple[Split, ...], request: Request) -> Statistics:
    """Add the range of each number and date in samples of these splits. It limits how many whole numbers there are."""
    wanted = tuple(column for column in request.wanted if is_numeric(column.type) or column.type == DATE)
    columns = dict(statistics.columns)
    for column, (low, high) in _sample_ranges(sampler, splits, request.encoding, wanted).items():
        distinct = columns[column.name].distinct
        if distinct and (column.type in INTEGERS or column.type == DATE):
            distinct = min(distinct, high - low + 1)
        columns[column.name] = ColumnStatistics(distinct=distinct, seen=(low, high))
    return replace(statistics, columns=columns)


@lru_cache(maxsize=4096)
def _sample_ranges(
    sampler: Sampler, splits: tuple[Split, ...], encoding: Encoding, wanted: tuple[Field, ...]
) -> Mapping[Field, tuple[float, float]]:
    samples = []
    for split in splits if wanted else ():
        with reading(split.file.path):
            samples.append(sampler(Request([split], encoding, wanted), split)[0])
    if not (filled := [sample for sample in samples if sample.height]):
        return {}
    rows = pl.concat(filled)
    ranges = {}
    for column in wanted:
        values = rows[column.name].alias("").cast(pl.Float64).drop_nulls()
        if len(values) and values.is_finite().all():
            ranges[column] = cast(tuple[float, float], (values.min(), values.max()))
    return ranges


@lru_cache(maxsize=4096)
def sample_counts(
    sampler: Sampler, split: Split, encoding: Encoding, wanted: tuple[Field, ...]
) -> tuple[int, float, Mapping[str, tuple[int, int]]]:
    """Give a sample's rows and bytes, and for each column its distinct values and how many of them occur once."""
    simple = tuple(column for column in wanted if not is_complex(column.type))
    with reading(split.file.path):
        sample, taken = sampler(Request([split], encoding, simple), split)
    counts = {}
    for series in sample:
        # Equal neighbours count once: a sorted key repeats in the sample, yet keeps growing after it.
        values = series.alias("")
        runs = values.filter(values.ne_missing(values.shift())).drop_nulls()
        counts[series.name] = runs.n_unique(), int(runs.is_unique().sum())
    return sample.height, taken, counts


def scale_distinct(distinct: int, once: int, sample_rows: float, rows: float) -> float:
    """Haas and Stokes' Duj1: the more values a sample holds only once, the more lie outside it."""
    if not distinct or rows <= sample_rows:
        return float(max(distinct, 1))
    if once == distinct:
        return distinct * rows / sample_rows if distinct > 8 else float(distinct)
    return sample_rows * distinct / (sample_rows - once + once * sample_rows / rows)


def sample_files(splits: Sequence[Split]) -> set[DataFile]:
    """Choose the files that stand for many, since an estimate takes half as long as reading a small file."""
    files = [split.file for split in splits]
    by_size = attrgetter("size")
    return {*files[:: ceil(len(files) / _SAMPLED_FILES)], min(files, key=by_size), max(files, key=by_size)}
