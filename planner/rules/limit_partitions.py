"""Under a LIMIT without ORDER BY, scan only the first partitions, if a look at their rows proves them enough."""

from collections.abc import Sequence
from dataclasses import replace

from formats.table import Partition
from planner.algebra.predicates import is_call
from planner.catalog import Catalog
from planner.functions.lowering import lower_all
from planner.plan.expressions import Column, Expr, Literal, walk
from planner.plan.operators import Filter, Limit, Operator, Project, Scan, rewrite
from planner.rules import RuleContext
from planner.tuning import Tuning

# These cannot fail and have no effects, so testing a row twice does no harm.
_PLAIN = ("and", "or", "not", "=", "<>", "<", "<=", ">", ">=", "in", "between", "like", "isnull", "isnotnull")


def limit_partitions(plan: Operator, context: RuleContext) -> Operator:
    def visit(node: Operator) -> Operator:
        if isinstance(node, Limit) and 0 < (rows := node.offset + node.count) <= context.tuning.limit_max_rows:
            return _with_limited_child(node, rows, context.catalog, context.tuning)
        return node

    return rewrite(plan, visit)


def _with_limited_child(node: Limit | Project | Filter, rows: int, catalog: Catalog, tuning: Tuning) -> Operator:
    predicate = node.predicate if isinstance(node, Filter) else None
    child = node.child
    if isinstance(child, Scan):
        child = _limited(child, predicate, rows, catalog, tuning)
    elif predicate is None and isinstance(child, Project | Filter):
        child = _with_limited_child(child, rows, catalog, tuning)
    return node if child is node.child else replace(node, child=child)


def _limited(scan: Scan, predicate: Expr | None, rows: int, catalog: Catalog, tuning: Tuning) -> Scan:
    if scan.bucket_files is not None or not _is_plain(predicate):
        return scan
    counted, count = 0, 1
    while count <= tuning.limit_max_sampled_partitions:
        first = scan.partitions[: (worthwhile := 2 * count + tuning.limit_min_skipped_partitions)]
        if len(first) < worthwhile:  # too few would be left out
            break
        rows -= _least_rows(scan, first[counted:count], predicate, rows, catalog, tuning)
        if rows <= 0:
            return replace(scan, partitions=tuple(first[:count]))
        counted, count = count, count * 4
    return scan


def _is_plain(predicate: Expr | None) -> bool:
    parts = () if predicate is None else walk(predicate)
    return all(isinstance(part, Column | Literal) or is_call(part, *_PLAIN) for part in parts)


def _least_rows(
    scan: Scan, partitions: Sequence[Partition], predicate: Expr | None, most: int, catalog: Catalog, tuning: Tuning
) -> int:
    """Return a number of rows that the partitions are sure to give."""
    if predicate is None:
        return catalog.first_rows(scan.table, partitions, [], most).height
    names = list({column.name for column in predicate.columns})
    rows = catalog.first_rows(scan.table, partitions, names, tuning.limit_max_tested_rows)
    keyed = rows.with_columns(rows[column.name].alias(column.key) for column in predicate.columns)
    frame, conditions = lower_all(keyed.lazy(), [predicate])
    return frame.filter(conditions).collect().height
