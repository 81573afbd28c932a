"""Chooses how to decode a stripe, by its rows and the memory that they will take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil

import polars as pl

from formats import types
from formats.layout import DataFile
from formats.orc.footer import nested_types, read_footer
from formats.orc.recorded import Recorded, recorded_by_row_group
from formats.orc.statistics import gathered
from formats.tuning import FormatTuning
from formats.types import HiveType

_VALUE_BYTES = 10  # apart from its text
_UNKNOWN_BYTES = 2000  # of a text, or of a value in a collection, that has no statistics; a guess on the safe side
_USUAL_EXPANSION = 50  # a file that decodes to more times its size may have runs of long values


@dataclass(frozen=True)
class Batching:
    rows: int  # of a batch
    groups: Sequence[Sequence[str]] = ()  # of columns, for threads to share out; with none, the asking thread decodes
    streamed: bool = False  # only one batch is decoded ahead, since the stripe is large or its first rows are awaited


def choose_batching(
    file: DataFile, stripe: int, names: frozenset[str], tuning: FormatTuning, start_small: bool = False
) -> Batching:
    rows = read_footer(file).stripe_rows[stripe]
    if not (names and rows):
        return Batching(tuning.orc_parallel_batch_rows, streamed=rows * _VALUE_BYTES > tuning.orc_read_ahead_bytes)
    sizes, batch_bytes = _row_bytes(file, names), tuning.orc_batch_bytes
    if decoded_bytes(file, names) > max(tuning.orc_read_ahead_bytes, _USUAL_EXPANSION * file.size):
        # Such rows come faster than they are used, so several batches wait in Polars' queues.
        sizes, batch_bytes = _row_bytes(file, names, stripe), tuning.orc_batch_bytes // 8
    size = ceil(rows * sum(sizes.values()))
    fitting = ceil(batch_bytes * rows / size)
    # In a store each reader would make requests of its own, and only reading ahead hides their delay.
    if file.store.is_slow or size < tuning.orc_thread_min_bytes:
        return Batching(min(tuning.orc_batch_rows, fitting), streamed=size > tuning.orc_read_ahead_bytes)
    most = min(tuning.orc_batch_rows if start_small else tuning.orc_parallel_batch_rows, fitting)
    streamed = start_small or size > tuning.orc_read_ahead_bytes
    return Batching(ceil(rows / ceil(rows / most)), _share_out(sizes, size, tuning), streamed)


def decoded_bytes(file: DataFile, names: frozenset[str]) -> float:
    rows = read_footer(file).rows
    return rows and rows * max(_VALUE_BYTES, sum(_row_bytes(file, names).values()))


@lru_cache(maxsize=1 << 12)
def _row_bytes(file: DataFile, names: frozenset[str], stripe: int | None = None) -> Mapping[str, float]:
    """Give each column's memory in an average row of the file, or of that row group of a stripe where it is largest."""
    footer = read_footer(file)

    def size(column_id: int, stored: HiveType, is_nested: bool) -> float:
        is_text = types.is_text(stored) or stored == types.BINARY
        if not (is_text or is_nested):
            return _VALUE_BYTES
        if not (whole := gathered(file, column_id)):
            return _UNKNOWN_BYTES
        parts = [(whole, footer.rows)]
        if stripe is not None and (groups := recorded_by_row_group(file, column_id, stripe)):
            parts = [(group, footer.stripe_rows[stripe] // len(groups) or 1) for group in groups]
        return max(_bytes_of(part, rows, is_text) / rows for part, rows in parts)

    def total(name: str) -> float:
        members = zip(footer.ids[name], nested_types(footer.columns[name]), strict=True)
        return sum(size(column_id, stored, column_id > footer.ids[name].start) for column_id, stored in members)

    return {name: total(name) for name in sorted(names)}


def _bytes_of(part: Recorded, rows: int, is_text: bool) -> int:
    text = part.values * _UNKNOWN_BYTES if is_text and part.text_bytes is None else part.text_bytes or 0
    return max(part.values, rows) * _VALUE_BYTES + max(text, 0)


def _share_out(sizes: Mapping[str, float], total: int, tuning: FormatTuning) -> list[list[str]]:
    """Make groups of about one size, the largest column first. Several for each thread keep them all busy."""
    threads = pl.thread_pool_size()
    ideal = ceil(total / tuning.orc_thread_min_bytes)
    count = min(max(min(threads, ideal), ceil(ideal / 8)), 4 * threads, len(sizes))
    groups: list[list[str]] = [[] for _ in range(count)]
    totals = [0.0] * count
    for name in sorted(sizes, key=sizes.__getitem__, reverse=True):
        lightest = totals.index(min(totals))
        groups[lightest].append(name)
        totals[lightest] += sizes[name]
    return groups
