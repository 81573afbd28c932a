"""How each physical operator's rows lie among its vertex's tasks, and what each operator needs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from planner.physical.operators import Exchange, KeyOrder, Movement, PartialAggregate, ShuffleJoin
from planner.plan.expressions import Column
from planner.plan.operators import (
    Aggregate,
    Expand,
    Filter,
    Join,
    JoinKind,
    Limit,
    Operator,
    Project,
    Shared,
    Transform,
    Unary,
    Values,
    Window,
    Write,
)


@dataclass(frozen=True)
class Distribution:
    single: bool = False  # there is one task
    keys: tuple[frozenset[Column], ...] = ()  # what the rows are hashed on; each key is a set of equal columns
    shuffled: bool = False  # the vertex is a reducer

    def groups(self, columns: Collection[Column]) -> bool:
        """Whether rows that agree on the columns are in one task."""
        return self.single or (bool(self.keys) and not any(key.isdisjoint(columns) for key in self.keys))


def needed_together(node: Operator) -> Sequence[Column] | None:
    """Return the columns whose equal values must reach one task, or None if any placement will do."""
    match node:
        case Aggregate() if not isinstance(node, PartialAggregate):
            return node.keys
        case Window():
            return node.partition_by
        case Write(bucket=Column() as bucket):
            return [bucket]
        case ShuffleJoin():
            return [key.left for key in node.keys]
    return None


def join_partitioning(join: Join) -> tuple[frozenset[Column], ...]:
    """If the join's left side comes from shuffle joins whose partitioning serves it too, return their keys.

    An outer join leaves rows with NULL keys in any task. That would split a group, but such rows match nothing.
    """
    keys, wanted = _joined_on(join.left), {key.left for key in join.keys}
    return () if any(key.null_safe for key in join.keys) or any(key.isdisjoint(wanted) for key in keys) else keys


def _joined_on(node: Operator) -> tuple[frozenset[Column], ...]:
    match node:
        case ShuffleJoin():
            left = node.left
            keys = tuple(frozenset([key]) for key in left.keys) if isinstance(left, Exchange) else _joined_on(left)
            return tuple(key.union(each.right for each in node.keys if each.left in key) for key in keys)
        case Project():
            items = node.items.items()
            return tuple(frozenset(new for new, old in items if old in key) for key in _joined_on(node.child))
        case Filter() | KeyOrder():
            return _joined_on(node.child)
    return ()


def right_keys_for(join: Join, partitioning: Sequence[frozenset[Column]]) -> list[Column]:
    """Return the right side's keys to hash on, in order, so that it meets a left side that is partitioned this way."""
    partners = {key.left: key.right for key in join.keys}
    return [next(partners[column] for column in partners if column in key) for key in partitioning]


class Distributions:
    """Gives an operator's distribution, and remembers it."""

    def __init__(self) -> None:
        self._known: dict[Operator, Distribution] = {}

    def __call__(self, node: Operator) -> Distribution:
        if node not in self._known:
            self._known[node] = self._derive(node)
        return self._known[node]

    def _derive(self, node: Operator) -> Distribution:
        match node:
            case Values():
                return Distribution(single=True)
            case Exchange(movement=Movement.GATHER):
                return Distribution(single=True, shuffled=True)
            case Exchange(movement=Movement.SHUFFLE):
                return Distribution(keys=tuple(frozenset([key]) for key in node.keys), shuffled=True)
            case Exchange() | Shared():
                return Distribution()
            case Limit():  # its vertex gets one task, which stops when it has enough
                return replace(self(node.child), single=True)
            case Expand() | Transform() | Join(kind=JoinKind.FULL):
                return replace(self(node.children[0]), keys=())
            case Project() if (below := self(node.child)).keys:
                keys = tuple(frozenset(new for new, old in node.items.items() if old in key) for key in below.keys)
                return replace(below, keys=keys if all(keys) else ())
            case Join(kind=JoinKind.INNER):
                left = self(node.left)
                keys = tuple(key.union(each.right for each in node.keys if each.left in key) for key in left.keys)
                return replace(left, keys=keys)
            case Join() | Unary():
                return self(node.children[0])
        return Distribution()
