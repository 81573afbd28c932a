"""Drop from each scan the partitions whose values fail its filter."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from formats.conform import named
from formats.read import partition_values
from planner.functions.lowering import lower_all
from planner.plan.expressions import Column
from planner.plan.operators import Filter, Operator, Scan, rewrite
from planner.rules.context import RuleContext
from planner.rules.predicates import conjuncts, filtered


def prune_partitions(plan: Operator, context: RuleContext) -> Operator:
    return rewrite(plan, _prune)


def partition_columns(scan: Scan) -> list[Column]:
    names = {field.name for field in scan.table.partition_columns}
    return [column for column in scan.columns if column.name in names]


def partition_frame(scan: Scan, columns: Sequence[Column]) -> pl.LazyFrame:
    """Return a row for each of the scan's partitions: these of its columns, and its position as `index`."""
    values = partition_values(scan.table.partition_columns, scan.partitions)
    return values.lazy().select(named(column.name).alias(column.key) for column in columns).with_row_index()


def _prune(node: Operator) -> Operator:
    if not (isinstance(node, Filter) and isinstance(scan := node.child, Scan) and scan.table.partition_columns):
        return node
    columns = partition_columns(scan)
    parts = conjuncts(node.predicate)
    deciding = [part for part in parts if part.deterministic and part.columns and part.columns.issubset(columns)]
    if not deciding:
        return node
    frame, conditions = lower_all(partition_frame(scan, columns), deciding)
    kept = frame.filter(*conditions).select("index").collect()["index"]
    pruned = replace(scan, partitions=tuple(scan.partitions[index] for index in kept))
    return filtered(pruned, [part for part in parts if part not in deciding])
