"""Drop from each scan the partitions whose values fail its filter."""

from dataclasses import replace

from planner.algebra.partitions import partition_columns, partition_frame
from planner.algebra.predicates import conjuncts, filtered
from planner.functions.lowering import lower_all
from planner.plan.operators import Filter, Operator, Scan, rewrite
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
    frame, conditions = lower_all(partition_frame(scan, columns), deciding)
    kept = frame.filter(*conditions).select("index").collect()["index"]
    pruned = replace(scan, partitions=tuple(scan.partitions[index] for index in kept))
    return filtered(pruned, [part for part in parts if part not in deciding])
