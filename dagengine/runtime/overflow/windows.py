"""Windows whose input does not fit: partition the rows by key, and take a key that is too large by itself in slices."""

from dagengine.runtime.overflow.long_partition import LongPartition
from dagengine.runtime.overflow.parts import Batches, Rows, Workbench
from dagengine.runtime.overflow.sorts import sort_in_parts
from planner.plan.operators import Window


def window_in_parts(bench: Workbench, window: Window, rows: Rows) -> Batches:
    if rows.is_kept and rows.bytes <= bench.room:
        yield from bench.apply(window, rows.whole())
    elif not window.partition_by:
        yield from _one_partition(bench, window, rows)
    else:
        for (part,) in bench.partition(rows.bytes, (rows, window.partition_by)):
            if part.bytes > bench.room and part.is_most_of(rows):
                yield from _around_a_heavy_key(bench, window, part)
            else:
                yield from window_in_parts(bench, window, part)


def _around_a_heavy_key(bench: Workbench, window: Window, rows: Rows) -> Batches:
    _, heavy, others = bench.part_heaviest(rows, window.partition_by)
    yield from _one_partition(bench, window, heavy)
    yield from window_in_parts(bench, window, others)


def _one_partition(bench: Workbench, window: Window, rows: Rows) -> Batches:
    ordered = sort_in_parts(bench, window.order_by, rows) if window.order_by else rows
    return LongPartition(bench, window, ordered).batches()
