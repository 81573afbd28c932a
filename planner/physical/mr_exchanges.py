"""Place exchanges where Hive's MapReduce compiler does, so that a query has as many jobs as in Hive.

That is in more places than tez needs. Almost every grouping, window, sort and join has a shuffle of its own, even if
its rows are partitioned already, and a map join never runs in a reducer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from planner.algebra.joins import swap_sides
from planner.algebra.partial_aggregates import can_split, split
from planner.algebra.projections import select
from planner.physical.distribution import join_partitioning, needed_together, right_keys_for
from planner.physical.exchanges import Placement
from planner.physical.operators import (
    Exchange,
    FinalAggregate,
    HashJoin,
    MapJoin,
    Movement,
    PartialAggregate,
    ShuffleJoin,
)
from planner.plan.expressions import Column, SortKey
from planner.plan.immutable import converted
from planner.plan.operators import (
    Aggregate,
    Distribute,
    Fetch,
    Filter,
    Join,
    JoinKind,
    Limit,
    Operator,
    Project,
    Scan,
    Shared,
    Sort,
    Write,
    walk,
)
from planner.rules import RuleContext, bottom_up
from planner.rules.expand_grouping_sets import expanded
from planner.rules.split_distinct_aggregates import grouped_twice
from planner.settings.optimizer import MAP_AGGREGATION, MAP_JOIN


def add_mr_exchanges(plan: Operator, context: RuleContext) -> Operator:
    return _MrPlacement(context).place(plan)


@bottom_up
def expand_grouping_sets_in_map_phase(node: Operator, context: RuleContext) -> Operator:
    """Group by all the keys only within each task, which needs no shuffle."""
    return expanded(node, PartialAggregate if context.settings[MAP_AGGREGATION] else None)


class _MrPlacement(Placement):
    def __init__(self, context: RuleContext) -> None:
        super().__init__(context)
        self._client_limit: Operator | None = None
        # Hive picks these joins' method only once their inputs exist, so it cannot merge them into other jobs.
        self._conditional: set[Operator] = set()

    def place(self, node: Operator) -> Operator:
        if isinstance(node, Fetch):
            self._client_limit = node.child
            while isinstance(self._client_limit, Project):
                self._client_limit = self._client_limit.child
        if isinstance(node, Limit) and node is self._client_limit:  # the client stops reading, so it needs no reducer
            return node.with_children(self.place(node.child))
        return super().place(node)

    def _other(self, node: Operator) -> Operator:
        match node:
            case Distribute() if self._ends_job(node.child):
                return super()._other(node.with_children(_written(node.child)))
            case Sort():
                return self._shuffle(node.child if node.limit is None else node, (), node.keys)
            case Limit() if not self._distribution(node.child).single:
                return node.with_children(self._shuffle(Limit(node.child, node.offset + node.count), ()))
        if isinstance(node, Write) or (keys := needed_together(node)) is None:
            return super()._other(node)
        is_total = isinstance(node, Aggregate) and node.grand_total_id is not None
        if keys and not is_total and (child := _sharing_shuffle(node.children[0], keys, isinstance(node, Aggregate))):
            return node.with_children(child)
        if isinstance(node, Aggregate):
            return self._aggregate(node)
        return node.with_children(self._shuffle(node.children[0], keys))

    def _aggregate(self, node: Aggregate) -> Operator:
        """For a DISTINCT aggregate, map tasks drop duplicate values, and the reducer groups twice."""
        outer = grouped_twice(node) if self._settings[MAP_AGGREGATION] else None
        if outer is None or not isinstance(inner := outer.child, Aggregate) or not can_split(inner.aggregates):
            return super()._aggregate(node)
        partials, merges = split(inner.aggregates)
        keys = node.keys if node.grand_total_id is None else ()
        shuffle = self._shuffle(converted(inner, PartialAggregate, aggregates=partials), keys)
        values = converted(inner, FinalAggregate, child=shuffle, aggregates=merges)
        return select(outer.with_children(values), node.output)

    def _shuffle(self, child: Operator, keys: Sequence[Column], sort_keys: tuple[SortKey, ...] = ()) -> Exchange:
        return super()._shuffle(_written(child) if self._ends_job(child) else child, keys, sort_keys)

    def _branch(self, branch: Operator) -> Operator:
        return _written(branch) if self._ends_job(branch) else super()._branch(branch)

    def _join(self, join: Join) -> Operator:
        placed = join.with_children(self.place(join.left), self.place(join.right))
        is_cross_in_reducer = not (join.keys or join.broadcast or self._settings[MAP_JOIN])
        if self._broadcasts(join) and not is_cross_in_reducer:
            return self._map_join(placed)
        if merged := self._merged_join(placed):
            return merged
        if join.kind is JoinKind.INNER and (merged := self._merged_join(swap_sides(placed))):
            return select(replace(merged, keep_order=isinstance(join, HashJoin) and join.keep_order), join.output)
        left = self._shuffle(placed.left, [key.left for key in join.keys])
        right = self._shuffle(placed.right, [key.right for key in join.keys])
        return converted(join, ShuffleJoin, left=left, right=right)

    def _merged_join(self, join: Join) -> ShuffleJoin | None:
        """Run the join in the reducer of the joins on its left side, if they have the same keys."""
        partitioning = join_partitioning(join)
        if not partitioning or not {key.left for key in join.keys} <= frozenset().union(*partitioning):
            return None
        return converted(join, ShuffleJoin, right=self._shuffle(join.right, right_keys_for(join, partitioning)))

    def _map_join(self, join: Join) -> Operator:
        left, right = join.left, join.right
        is_local = self._fits_local_task(right)
        # Where the other side is the small table, Hive swaps the two. That takes the same jobs.
        could_swap = (
            join.kind is JoinKind.INNER and not is_local and self._fits_local_task(left) and self._is_tiny(left)
        )
        is_conditional = not (is_local or could_swap or join.broadcast)
        has_joins = any(isinstance(node, Join) for node in _same_vertex(left))
        if self._distribution(left).shuffled or self._ends_job(left) or (is_conditional and has_joins):
            left = _written(left)
        right = Exchange(right if is_local else _written(right), Movement.BROADCAST)
        placed = converted(join, MapJoin, left=left, right=right)
        if is_conditional:
            self._conditional.add(placed)
        return placed

    def _filters_right_side(self, join: Join) -> bool:
        return False  # mr has no runtime filters

    def _ends_job(self, node: Operator) -> bool:
        return not self._conditional.isdisjoint(_same_vertex(node))

    def _fits_local_task(self, node: Operator) -> bool:
        """Whether the rows come straight from tables. Tiny tables may also be joined to each other there."""
        nodes = list(walk(node))
        if any(isinstance(n, Shared) or (isinstance(n, Exchange) and n.movement != Movement.BROADCAST) for n in nodes):
            return False
        return not any(isinstance(each, Join) for each in nodes) or self._is_tiny(node)

    def _is_tiny(self, node: Operator) -> bool:
        stored = sum(self._estimator.statistics(scan).file_bytes for scan in walk(node) if isinstance(scan, Scan))
        return stored <= self._tuning.mr_small_table_bytes


def _written(node: Operator) -> Exchange:
    """End the job here, for a later one to read its output."""
    return Exchange(node, Movement.FORWARD)


def _same_vertex(node: Operator) -> Iterator[Operator]:
    if not isinstance(node, Exchange | Shared):
        yield node
        for child in node.children:
            yield from _same_vertex(child)


def _sharing_shuffle(node: Operator, keys: Sequence[Column], past_groups: bool) -> Operator | None:
    """Make the shuffle below the node serve these keys too, as Hive's reduce de-duplication does, or return None.

    It may be that of a DISTRIBUTE BY on some of the keys or, with `past_groups`, of a GROUP BY that starts with them.
    """
    match node:
        case Exchange(movement=Movement.SHUFFLE):
            return node if node.keys and set(node.keys) <= set(keys) else None
        case Project():
            sources = [source for key in keys if isinstance(source := node.items[key], Column)]
            if len(sources) < len(keys):
                return None
            keys = sources
        case Aggregate() if past_groups and set(keys) == set(node.keys[: len(keys)]):
            if isinstance(shuffle := node.child, Exchange) and set(keys) <= set(shuffle.keys):
                return node.with_children(replace(shuffle, keys=tuple(dict.fromkeys(keys))))
        case Filter():
            pass
        case _:
            return None
    child = _sharing_shuffle(node.child, keys, past_groups)
    return child and node.with_children(child)
