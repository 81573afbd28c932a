"""Reading a table's splits, with the filters that can skip parts of them."""

from collections.abc import Iterator, Sequence

import polars as pl

from dagengine.runtime.operators.cached_scan import read_cached
from dagengine.runtime.operators.key_filters import KeyFilter
from dagengine.runtime.operators.lookup import filter_decoded, is_within, overloads_reader
from dagengine.runtime.task import Task
from formats.conversion.conform import named
from formats.interface import Condition, Split
from formats.read import read_splits
from planner.algebra.partitions import partition_columns, partition_frame
from planner.algebra.predicates import conjuncts, is_call
from planner.cost.selectivity import comparison_with_constant
from planner.functions.lowering import lower, lower_all
from planner.physical.record import Counters
from planner.plan.cached import CachedScan
from planner.plan.expressions import Column, Expr, Literal
from planner.plan.operators import Scan


def read_scan(
    scan: Scan, task: Task, predicate: Expr | None, filters: Sequence[KeyFilter], work: Counters
) -> pl.LazyFrame:
    splits, budget = task.input.splits.get(scan, []), task.budget
    partitioning = partition_columns(scan) if splits and scan.table.partition_columns else ()
    if by_partition := [each for each in filters if each.column in partitioning]:
        splits = _matching_partitions(scan, splits, by_partition)
        filters = [each for each in filters if each not in by_partition]
    if not (splits or scan in task.input.in_memory) or any(f.keys.null_count() == len(f.keys) for f in filters):
        return pl.LazyFrame(schema={column.key: column.type.dtype for column in scan.columns})
    conditions = [*(condition for each in filters for condition in each.conditions()), *_conditions(predicate)]
    if isinstance(scan, CachedScan):
        cached = task.input.cached[scan]
        return read_cached(cached, scan.columns, predicate, conditions, filters, work, budget)
    work.table_bytes_read += sum(split.length for split in splits)
    names = list(dict.fromkeys(column.name for column in scan.columns))
    demand = task.demand_on(scan)
    frame = read_splits(scan.table, splits, names, conditions, demand, budget.task_bytes, budget.tuning.formats)
    # Only under a column's own name does a reader apply a filter as it decodes.
    stored: dict[Expr, pl.Expr] = {column: named(column.name) for column in scan.columns}
    if predicate is not None:
        frame, own = lower_all(frame, [predicate], stored)
        frame = frame.filter(own)
    late = [each for each in filters if not each.is_run and overloads_reader(each.keys, splits, task.budget.tuning)]
    for each in filters:
        if each not in late:
            frame = frame.filter(each.test(stored[each.column]))
        elif each.range and each.values.clustered:
            frame = frame.filter(is_within(stored[each.column], each.range, each.keys.dtype))
    frame = frame.select(stored[column].alias(column.key) for column in scan.columns) if names else frame
    for each in late:
        frame = filter_decoded(frame, each.test(pl.col(each.column.key)))
    return frame


def _matching_partitions(scan: Scan, splits: Sequence[Split], filters: Sequence[KeyFilter]) -> list[Split]:
    partitions = partition_frame(scan)
    kept = partitions.filter(each.test(lower(each.column)) for each in filters).collect()["index"]
    values = {scan.partitions[index].values for index in kept}
    return [split for split in splits if split.partition.values in values]


def _conditions(predicate: Expr | None) -> Iterator[Condition]:
    for part in conjuncts(predicate):
        if (found := comparison_with_constant(part)) and isinstance(found[0], Column):
            if found[2].value is not None:
                yield Condition(found[0].name, found[1], found[2].value)
        elif is_call(part, "in") and isinstance(column := part.args[0], Column):
            values = [arg.value for arg in part.args[1:] if isinstance(arg, Literal) and arg.value is not None]
            if len(values) == len(part.args) - 1:
                yield Condition(column.name, "in", tuple(values))
