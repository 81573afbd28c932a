"""Put an exchange wherever an operator needs its rows placed otherwise than they arrive."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from planner.plan.expressions import Column, SortKey
from planner.plan.operators import (
    Aggregate,
    Distribute,
    Join,
    JoinKind,
    Limit,
    Operator,
    Phase,
    Project,
    Shared,
    Sort,
    Transform,
    Unary,
    Union,
    Values,
    Window,
    Write,
)
from planner.plan.physical import Exchange, Expand, Movement
from planner.rules.context import RuleContext
from planner.rules.partial_aggregates import can_split, split
from planner.settings.optimizer import MAP_AGGREGATION, MAP_JOIN, MAP_JOIN_BYTES

# A preserved side this many times smaller than the other goes first, so that its keys can filter the other's scan.
_MUCH_SMALLER = 2
_ALWAYS_BROADCAST_ROWS = 20_000


@dataclass(frozen=True)
class Distribution:
    """How an operator's rows lie among the tasks of its vertex."""

    single: bool = False  # there is one task
    keys: frozenset[Column] = frozenset()  # if any, rows that agree on these are in the same task
    shuffled: bool = False  # the vertex is a reducer

    def groups(self, keys: Sequence[Column]) -> bool:
        return self.single or (bool(self.keys) and self.keys.issubset(keys))


Placed = tuple[Operator, Distribution]


def add_exchanges(plan: Operator, context: RuleContext) -> Operator:
    return _Placement(context).place(plan)[0]


def _shuffle(child: Operator, keys: Sequence[Column], sort_keys: tuple[SortKey, ...] = ()) -> Placed:
    exchange = Exchange(child, Movement.SHUFFLE if keys else Movement.GATHER, tuple(keys), sort_keys)
    return exchange, Distribution(not keys, frozenset(keys), shuffled=True)


class _Placement:
    def __init__(self, context: RuleContext) -> None:
        self._settings = context.settings
        self._estimator = context.estimator
        self._shared: dict[Operator, Operator] = {}

    def place(self, node: Operator) -> Placed:
        match node:
            case Values():
                return node, Distribution(single=True)
            case Shared():
                if node.child not in self._shared:
                    self._shared[node.child] = self.place(node.child)[0]
                return node.with_children(self._shared[node.child]), Distribution()
            case Join():
                return self._join(node)
            case Union():
                return node.with_children(*map(self._branch, node.inputs)), Distribution()
            case Unary():
                return self._unary(node, *self.place(node.child))
        return node.with_children(*(self.place(child)[0] for child in node.children)), Distribution()

    def _unary(self, node: Unary, child: Operator, arriving: Distribution) -> Placed:
        match node:
            case Aggregate() if not arriving.groups(node.keys):
                return self._aggregate(node, child)
            case Window() if not arriving.groups(node.partition_by):
                child, arriving = _shuffle(child, node.partition_by)
            case Sort() if not arriving.single:
                return _shuffle(child if node.limit is None else node.with_children(child), (), node.keys)
            case Distribute():
                exchange = Exchange(child, Movement.SHUFFLE, node.keys, node.sort_keys)
                return exchange, Distribution(keys=frozenset(node.keys), shuffled=True)
            case Limit():
                arriving = replace(arriving, single=True)  # its vertex gets one task, which stops when it has enough
            case Write(bucket=Column() as bucket) if not arriving.groups([bucket]):
                child, arriving = _shuffle(child, [bucket])
            case Project():
                names = {expr: column for column, expr in node.items.items() if expr in arriving.keys}
                kept = frozenset(names.values() if len(names) == len(arriving.keys) else ())
                arriving = replace(arriving, keys=kept)
            case Expand() | Transform():
                arriving = replace(arriving, keys=frozenset())
        return node.with_children(child), arriving

    def _aggregate(self, node: Aggregate, child: Operator) -> Placed:
        if self._settings[MAP_AGGREGATION] and can_split(node.aggregates):
            partials, merges = split(node.aggregates)
            child = replace(node, child=child, aggregates=partials, phase=Phase.PARTIAL)
            node = replace(node, aggregates=merges, phase=Phase.FINAL, grand_total_id=None)
        # Only a task that sees all the rows can tell that there are none.
        exchange, distribution = _shuffle(child, node.keys if node.grand_total_id is None else ())
        return node.with_children(exchange), distribution

    def _branch(self, branch: Operator) -> Operator:
        """A union's branches share a map vertex, so one that needs tasks of its own ends a vertex first."""
        placed, distribution = self.place(branch)
        source = placed
        while isinstance(source, Project):
            source = source.child
        if distribution.shuffled or (distribution.single and not isinstance(source, Values)):
            return Exchange(placed, Movement.FORWARD)
        return placed

    def _join(self, join: Join) -> Placed:
        (left, arriving), (right, _) = self.place(join.left), self.place(join.right)
        if self._broadcasts(join):
            return join.with_children(left, Exchange(right, Movement.BROADCAST)), arriving
        left, arriving = _shuffle(left, [key.left for key in join.keys])
        right, _ = _shuffle(right, [key.right for key in join.keys])
        padded = join.kind is JoinKind.FULL
        return join.with_children(left, right), replace(arriving, keys=frozenset()) if padded else arriving

    def _broadcasts(self, join: Join) -> bool:
        if join.kind is JoinKind.FULL:
            return False
        if join.broadcast or not join.keys:
            return True
        if not self._settings[MAP_JOIN] or self._estimator.bytes(join.right) > self._settings[MAP_JOIN_BYTES]:
            return False
        left, right = map(self._estimator.rows, join.children)
        return join.keep_order or right <= max(left * _MUCH_SMALLER, _ALWAYS_BROADCAST_ROWS)
