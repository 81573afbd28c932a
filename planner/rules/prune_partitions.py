"""Drop from each scan the partitions whose values fail its filter."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from planner.algebra.partitions import partition_columns, partition_frame
from planner.algebra.predicates import conjuncts, filtered
from planner.functions.lowering import lower_all
from planner.plan.expressions import Expr
from planner.plan.operators import Filter, Operator, Scan, rewrite
from planner.plan.partition_list import PartitionFilter, PartitionList
from planner.rules import RuleContext


def prune_partitions(plan: Operator, context: RuleContext) -> Operator:
    return rewrite(plan, _prune)


def _prune(node: Operator) -> Operator:
    if not (isinstance(node, Filter) and isinstance(scan := node.child, Scan) and scan.table.partition_columns):
        return node
    columns = partition_columns(scan)
    parts = conjuncts(node.predicate)
    deciding = [part for part in parts if part.deterministic and part.columns and part.columns.issubset(columns)]
    if not deciding:
        return node
    if isinstance(scan.partitions, PartitionList):
        where = PartitionFilter(deciding, partial(_passing, scan, deciding))
        scan = replace(scan, partitions=scan.partitions.fetch(None, where))
    pruned = replace(scan, partitions=tuple(scan.partitions[index] for index in _passing(scan, deciding)))
    return filtered(pruned, [part for part in parts if part not in deciding])


def _passing(scan: Scan, conditions: Sequence[Expr], texts: Sequence[Sequence[str]] | None = None) -> list[int]:
    frame, lowered = lower_all(partition_frame(scan, texts), conditions)
    return frame.filter(*lowered).select("index").collect()["index"].to_list()
