"""Drop from each scan the partitions whose values fail its filter."""

from collections.abc import Sequence
from dataclasses import replace

from planner.algebra.partitions import partition_columns, partition_frame
from planner.algebra.predicates import conjuncts, filtered
from planner.functions.lowering import lower_all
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

    def select(texts: Sequence[Sequence[str]] | None = None) -> list[int]:
        frame, conditions = lower_all(partition_frame(scan, texts), deciding)
        return frame.filter(*conditions).select("index").collect()["index"].to_list()

    if isinstance(scan.partitions, PartitionList):
        scan = replace(scan, partitions=scan.partitions.fetch(None, PartitionFilter(deciding, select)))
    pruned = replace(scan, partitions=tuple(scan.partitions[index] for index in select()))
    return filtered(pruned, [part for part in parts if part not in deciding])
