"""Windows whose input does not fit: partition the rows by key, and take a key that is too large by itself in slices."""

from dagengine.runtime.out_of_core.context import Batches, Rows, SpillContext
from dagengine.runtime.out_of_core.long_partition import LongPartition
from dagengine.runtime.out_of_core.sorts import sort_in_parts
from planner.plan.operators import Window


def window_in_parts(context: SpillContext, window: Window, rows: Rows) -> Batches:
    if rows.is_kept and rows.bytes <= context.task_bytes:
        yield from context.apply(window, rows.whole())
    elif not window.partition_by:
        yield from _one_partition(context, window, rows)
    else:
        for (part,) in context.partition(rows.bytes, (rows, window.partition_by)):
            if part.bytes > context.task_bytes and part.is_most_of(rows):
                _, heavy, part = context.split_heaviest_key(part, window.partition_by)
                yield from _one_partition(context, window, heavy)
            yield from window_in_parts(context, window, part)


def _one_partition(context: SpillContext, window: Window, rows: Rows) -> Batches:
    ordered = sort_in_parts(context, window.order_by, rows) if window.order_by else rows
    return LongPartition(context, window, ordered).batches()
