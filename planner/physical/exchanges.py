"""Put an exchange wherever an operator needs its rows placed otherwise than they arrive."""

from collections.abc import Sequence

from planner.algebra.partial_aggregates import can_split, split
from planner.physical.distribution import Distributions, needed_together, right_keys_for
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
    Join,
    JoinKind,
    Operator,
    Project,
    Sort,
    Union,
    Values,
    map_children,
)
from planner.rules import RuleContext
from planner.settings.optimizer import MAP_AGGREGATION, MAP_JOIN, MAP_JOIN_BYTES


def add_exchanges(plan: Operator, context: RuleContext) -> Operator:
    return Placement(context).place(plan)


class Placement:
    def __init__(self, context: RuleContext) -> None:
        self._settings, self._tuning = context.settings, context.tuning
        self._estimator = context.estimator
        self._distribution = Distributions()
        self._placed: dict[Operator, Operator] = {}  # so that a shared subplan stays shared

    def place(self, node: Operator) -> Operator:
        if node not in self._placed:
            self._placed[node] = (
                self._join(node) if isinstance(node, Join) else self._other(map_children(node, self.place))
            )
        return self._placed[node]

    def _shuffle(self, child: Operator, keys: Sequence[Column], sort_keys: tuple[SortKey, ...] = ()) -> Exchange:
        return Exchange(child, Movement.SHUFFLE if keys else Movement.GATHER, tuple(keys), sort_keys)

    def _other(self, node: Operator) -> Operator:
        match node:
            case Union():
                return node.with_children(*map(self._branch, node.inputs))
            case Sort() if not self._distribution(node.child).single:
                return self._shuffle(node.child if node.limit is None else node, (), node.keys)
            case Distribute():
                return Exchange(node.child, Movement.SHUFFLE, node.keys, node.sort_keys)
        keys = needed_together(node)
        if keys is None or self._distribution(node.children[0]).groups(keys):
            return node
        if isinstance(node, Aggregate):
            return self._aggregate(node)
        return node.with_children(self._shuffle(node.children[0], keys))

    def _aggregate(self, node: Aggregate) -> Operator:
        child = node.child
        if self._settings[MAP_AGGREGATION] and can_split(node.aggregates):
            partials, merges = split(node.aggregates)
            child = converted(node, PartialAggregate, aggregates=partials)
            node = converted(node, FinalAggregate, aggregates=merges, grand_total_id=None)
        # Only a task that sees all the rows can tell that there are none.
        return node.with_children(self._shuffle(child, node.keys if node.grand_total_id is None else ()))

    def _branch(self, branch: Operator) -> Operator:
        """A union's branches share a map vertex, so one that needs tasks of its own ends a vertex first."""
        source, distribution = branch, self._distribution(branch)
        while isinstance(source, Project):
            source = source.child
        if distribution.shuffled or (distribution.single and not isinstance(source, Values)):
            return Exchange(branch, Movement.FORWARD)
        return branch

    def _join(self, join: Join) -> Operator:
        left, right = self.place(join.left), self.place(join.right)
        if self._broadcasts(join):
            return converted(join, MapJoin, left=left, right=Exchange(right, Movement.BROADCAST))
        arriving, left_keys = self._distribution(left), [key.left for key in join.keys]
        if not arriving.single and arriving.groups(left_keys) and not self._filters_right_side(join):
            keys = right_keys_for(join, arriving.keys)  # the left side stays where it is
        else:
            left, keys = self._shuffle(left, left_keys), [key.right for key in join.keys]
        return converted(join, ShuffleJoin, left=left, right=self._shuffle(right, keys))

    def _broadcasts(self, join: Join) -> bool:
        if join.kind is JoinKind.FULL:
            return False
        if join.broadcast or not join.keys:
            return True
        if not self._settings[MAP_JOIN] or self._estimator.bytes(join.right) > self._settings[MAP_JOIN_BYTES]:
            return False
        return (isinstance(join, HashJoin) and join.keep_order) or not self._filters_right_side(join)

    def _filters_right_side(self, join: Join) -> bool:
        """Whether the left side should end a vertex, so that its keys can become a runtime filter."""
        left, right = map(self._estimator.rows, join.children)
        threshold = max(left * self._tuning.outer_join_size_ratio, self._tuning.always_broadcast_rows)
        return join.kind is not JoinKind.FULL and right > threshold
