"""Groupings whose input does not fit, for aggregates that hold on to a group's rows."""

from dataclasses import replace

from dagengine.runtime.edges import no_rows
from dagengine.runtime.overflow.parts import Batches, Rows, Workbench
from planner.plan.operators import Aggregate, Phase
from planner.rules.partial_aggregates import can_split, split

_RUNNING_TOTALS = frozenset(("count", "$sum0", "sum", "merge_sum", "min", "max", "any_value"))


def is_left_to_polars(node: Aggregate) -> bool:
    """Polars keeps one value a group for these, and spills the groups."""
    simple = all(call.name in _RUNNING_TOTALS and not call.distinct for call in node.aggregates.values())
    return simple and node.grand_total_id is None


def aggregate_in_parts(bench: Workbench, node: Aggregate, rows: Rows) -> Batches:
    grouping = replace(node, grand_total_id=None, phase=Phase.COMPLETE)
    if is_left_to_polars(grouping):
        results = bench.apply(grouping, rows.lazy())
    elif can_split(node.aggregates):  # chunk by chunk first, so that no key is too large
        partials, merges = split(node.aggregates)
        first = replace(grouping, aggregates=partials)
        shrunk = bench.keep(bench.apply_to_chunks(first, rows), first.output)
        results = (
            _by_key(bench, replace(grouping, child=first, aggregates=merges), shrunk) if shrunk.bytes else iter(())
        )
    else:
        results = _by_key(bench, grouping, rows)
    found = 0
    for batch in results:
        found += batch.height
        yield batch
    if not found:  # some groupings give a row even so
        yield from bench.apply(replace(node, phase=Phase.COMPLETE), no_rows(rows.columns))


def _by_key(bench: Workbench, node: Aggregate, rows: Rows, divisible: bool = True) -> Batches:
    if rows.is_kept and rows.bytes <= bench.room:
        yield from bench.apply(node, rows.whole())
    elif node.keys and divisible:
        for (part,) in bench.partition(rows.bytes, (rows, node.keys)):
            yield from _by_key(bench, node, part, not part.is_most_of(rows))
    else:
        yield from bench.apply(node, rows.lazy())
