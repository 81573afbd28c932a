"""Give a small result the order that it has in Hive, on which scripts without ORDER BY come to rely.

Groups and shuffle joins come in key order, and map joins as their larger table's rows came.
"""

from planner.algebra.joins import swap_sides
from planner.algebra.projections import select
from planner.functions import call
from planner.physical.operators import HashJoin, KeyOrder
from planner.plan.immutable import converted
from planner.plan.operators import (
    Aggregate,
    Distribute,
    Join,
    JoinKind,
    Limit,
    Operator,
    Scan,
    Shared,
    Sort,
    Window,
    map_children,
    walk,
)
from planner.rules import RuleContext
from planner.settings.optimizer import JOINS_IN_KEY_ORDER, MAP_JOIN


def keep_hive_order(plan: Operator, context: RuleContext) -> Operator:
    estimator = context.estimator

    def table_bytes(node: Operator) -> int:
        return sum(estimator.statistics(scan).file_bytes for scan in walk(node) if isinstance(scan, Scan))

    def order_join(join: Join, most_rows: int | None) -> Operator:
        limit = most_rows or context.tuning.hive_order_max_rows
        is_small = max(map(estimator.rows, join.children)) <= limit
        by_key = not context.settings[MAP_JOIN] or (is_small and context.settings[JOINS_IN_KEY_ORDER])
        if join.kind is JoinKind.FULL or (by_key and not join.broadcast):
            full = join.kind is JoinKind.FULL
            keys = tuple(call("coalesce", key.left, key.right) if full else key.left for key in join.keys)
            return KeyOrder(converted(join, HashJoin, keep_order=True), keys, limit) if keys else join
        if not is_small:
            return join
        is_free = join.kind is JoinKind.INNER and not join.broadcast
        larger_right = is_free and table_bytes(join.right) > table_bytes(join.left)
        streamed = swap_sides(join) if larger_right else join
        return select(converted(streamed, HashJoin, left=visit(streamed.left, most_rows), keep_order=True), join.output)

    def visit(node: Operator, most_rows: int | None) -> Operator:
        match node:
            case Aggregate():
                return KeyOrder(node, node.keys, most_rows) if node.keys else node
            case Join():
                return order_join(node, most_rows)
            case Shared() | Window():
                return node
            case Sort() | Distribute():
                most_rows = context.tuning.hive_order_max_sorted_rows
            case Limit():
                most_rows = None  # the order decides which rows come, and keeping the first few costs little
        return map_children(node, lambda child: visit(child, most_rows))

    return visit(plan, context.tuning.hive_order_max_rows)
