"""Sorts whose input does not fit: cut the rows into ranges by a sample, then sort one range after another.

Polars can spill a sort, but was measured to hold 600 MB of a 900 MB input under a budget of 160 MB.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil

import polars as pl

from dagengine.runtime.edges import sort_rows
from dagengine.runtime.out_of_core.context import Batches, Rows, SpillContext, numbered
from dagengine.runtime.spill import compacted
from formats.types import BIGINT, BOOLEAN
from formats.values.sizes import expanded_size
from planner.plan.expressions import Column, SortKey

_PLACE = Column("place", BIGINT)  # as a last key it keeps the sort stable, and lets a cut fall between equal rows
_IS_CUT = Column("is_cut", BOOLEAN)
_USUAL_KEY_BYTES = 200
_LEAST_SAMPLES = 8


def sort_in_parts(context: SpillContext, keys: Sequence[SortKey], rows: Rows) -> Batches:
    rows = rows if rows.is_kept else context.keep(rows, rows.columns)
    ranges = [[rows]] if rows.bytes <= context.task_bytes else _cut_into_ranges(context, [*keys, SortKey(_PLACE)], rows)
    while ranges:
        if runs := [batch for run in ranges.pop(0) for batch in run]:
            yield sort_rows(pl.concat(runs).lazy(), keys).collect()


def _cut_into_ranges(context: SpillContext, keys: Sequence[SortKey], rows: Rows) -> list[list[Rows]]:
    cuts = _cuts(context, keys, rows).with_columns(pl.lit(True).alias(_IS_CUT.key))
    ranges: list[list[Rows]] = [[] for _ in range(cuts.height + 1)]
    for chunk in numbered(context.chunks(rows), _PLACE):
        ordered = sort_rows(pl.concat([chunk, cuts], how="diagonal").lazy(), keys).collect()
        edges = [-1, *ordered[_IS_CUT.key].arg_true(), ordered.height]
        for runs, (cut, following) in zip(ranges, pairwise(edges), strict=True):
            runs.append(context.keep([ordered[cut + 1 : following]], rows.columns))
    return ranges


def _cuts(context: SpillContext, keys: Sequence[SortKey], rows: Rows) -> pl.DataFrame:
    """Return the keys at which one range ends and the next begins."""
    names = list(dict.fromkeys(key.column.key for key in keys))
    most = context.tuning.sort_samples_per_chunk
    samples = [_sample(chunk[names], most) for chunk in numbered(context.chunks(rows), _PLACE)]
    ordered = sort_rows(pl.concat(samples).lazy(), keys).collect()
    step = ceil(ordered.height * context.task_bytes / (4 * rows.bytes))
    return ordered.gather_every(step, offset=step)


def _sample(keys: pl.DataFrame, most: int) -> pl.DataFrame:
    """Take fewer of long keys, or the samples of all chunks would be as large as the input."""
    fitting = most * _USUAL_KEY_BYTES * keys.height // expanded_size(keys)
    return compacted(keys.sample(min(most, keys.height, max(fitting, _LEAST_SAMPLES)), seed=0))
