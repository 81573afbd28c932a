"""Groupings whose input does not fit, for aggregates that hold on to a group's rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import polars as pl

from dagengine.runtime.edges import concatenate, no_rows
from dagengine.runtime.out_of_core.context import Batches, Rows, SpillContext
from formats.types import is_complex
from formats.values.sizes import size_of
from planner.algebra.partial_aggregates import Calls, can_split, split
from planner.physical.operators import EdgeInput
from planner.plan.expressions import AggregateCall, Column, Expr, Literal
from planner.plan.immutable import converted
from planner.plan.operators import Aggregate, Project

_RUNNING_TOTALS = frozenset(("count", "$sum0", "sum", "merge_sum", "min", "max", "any_value"))


def is_left_to_polars(node: Aggregate) -> bool:
    """Polars keeps one value a group for these, and spills the groups."""
    simple = all(call.name in _RUNNING_TOTALS and not call.distinct for call in node.aggregates.values())
    return simple and node.grand_total_id is None


def aggregate_in_parts(context: SpillContext, node: Aggregate, rows: Rows) -> Batches:
    grouping = Aggregate(node.child, node.keys, node.aggregates)
    if context.groups_by_chunk(node):
        results = context.apply_to_chunks(grouping, rows)
    elif is_left_to_polars(grouping):
        results = context.apply(grouping, rows.lazy())
    elif can_split(node.aggregates):  # chunk by chunk first, so that no key is too large
        partials, merges = split(node.aggregates)
        first = replace(grouping, aggregates=partials)
        shrunk = context.keep(context.apply_to_chunks(first, rows), first.output)
        final = replace(grouping, child=first, aggregates=merges)
        results = aggregate_by_key(context, final, shrunk) if shrunk.bytes else iter(())
    else:
        results = aggregate_by_key(context, grouping, rows)
    found = 0
    for batch in results:
        found += batch.height
        yield batch
    if not found:  # some groupings give a row even so
        yield from context.apply(converted(node, Aggregate), no_rows(rows.columns))


def aggregate_by_key(context: SpillContext, node: Aggregate, rows: Rows, divisible: bool = True) -> Batches:
    if rows.is_kept and rows.bytes <= context.task_bytes:
        yield from context.apply(node, rows.whole())
    elif node.keys and divisible:
        for (part,) in context.partition(rows.bytes, (rows, node.keys)):
            yield from aggregate_by_key(context, node, part, not part.is_most_of(rows))
    elif is_left_to_polars(node):
        yield from context.apply(node, rows.lazy())
    elif node.keys:
        key, heavy, others = context.split_heaviest_key(rows, node.keys)
        yield key.hstack(one_group(context, node.aggregates, heavy))
        yield from aggregate_by_key(context, node, others) if others.bytes else ()
    else:
        yield one_group(context, node.aggregates, rows if rows.is_kept else context.keep(rows, rows.columns))


def one_group(context: SpillContext, calls: Calls, rows: Rows) -> pl.DataFrame:
    """Aggregate rows that can be read twice: a pass for the plain calls, and one for each DISTINCT's arguments."""
    passes: dict[tuple[Expr, ...], dict[Column, AggregateCall]] = {}
    for column, call in calls.items():
        passes.setdefault(call.args if call.distinct else (), {})[column] = call
    results = []
    for distinct, alike in passes.items():
        if distinct:
            values = _distinct_values(context, distinct, rows)
            args = tuple(a if isinstance(a, Literal) else c for a, c in zip(distinct, values.columns, strict=True))
            alike = {column: replace(call, args=args, distinct=False) for column, call in alike.items()}
        results += _folded(context, alike, values if distinct else rows).get_columns()
    return pl.DataFrame(results)[[column.key for column in calls]]


def _distinct_values(context: SpillContext, args: Sequence[Expr], rows: Rows) -> Rows:
    project = Project(EdgeInput(0, rows.columns), {Column("value", arg.type): arg for arg in args})
    grouping = Aggregate(project, project.output, {})
    chunks = (context.apply(grouping, batch) for batch in context.apply_to_chunks(project, rows))
    shrunk = context.keep(chain.from_iterable(chunks), grouping.output)
    return replace(shrunk, read=partial(aggregate_by_key, context, grouping, shrunk), is_kept=False)


def _folded(context: SpillContext, calls: Calls, rows: Rows) -> pl.DataFrame:
    """Merge the chunks' results whenever they have doubled, so that a set that has stopped growing stays small."""
    partials, merges = split(calls)
    first = Aggregate(EdgeInput(0, rows.columns), (), partials)
    merge = Aggregate(first, (), merges)
    names = {column.key: each.key for column, each in zip(merges, partials, strict=True)}

    def merged(held: Sequence[pl.DataFrame]) -> pl.DataFrame:
        return concatenate(list(context.apply(merge, concatenate(held))))

    functions = (call.name.removeprefix("merge_") for call in calls.values() if is_complex(call.type))
    lists = dict.fromkeys(name if name in ("collect_list", "collect_set") else "list of values" for name in functions)
    what = f"One group's {' and '.join(lists)}"
    held, size, due = [], 0, context.task_bytes
    for result in context.apply_to_chunks(first, rows):
        held.append(result)
        context.check_fits(size := size + size_of(result), what)
        if size > due:
            held = [merged(held).rename(names)]
            due = max(due, 2 * (size := size_of(held[0])))
    return merged(held or list(context.apply(first, no_rows(rows.columns))))
