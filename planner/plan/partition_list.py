"""A table's partitions, fetched from the metastore only as far as they are used."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from formats.table import Partition
from planner.plan.expressions import Expr


class PartitionFilter(NamedTuple):
    """A metastore may apply either form, in part or not at all: the planner tests what it gets again."""

    conditions: Sequence[Expr]  # on partition columns; all must hold
    select: Callable[[Sequence[Sequence[str]]], list[int]]  # from each column's values to the positions that pass


Fetch = Callable[[int | None, PartitionFilter | None], list[Partition]]  # at most so many, in name order


class PartitionList(Sequence[Partition]):
    """The table must stay locked while this is used."""

    def __init__(self, first: list[Partition], fetch: Fetch) -> None:
        self._first = first
        self.fetch = fetch

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice) and place == slice(place.stop) and (place.stop or 0) > 0:
            if place.stop > len(self._first):
                self._first = self.fetch(place.stop, None)
            return self._first[place]
        return self._all[place]

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return len(self._all)

    def __iter__(self) -> Iterator[Partition]:
        return iter(self._all)

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._all,)

    @cached_property
    def _all(self) -> list[Partition]:
        return self.fetch(None, None)


def fetch_lazily(fetch: Fetch, at_once: int) -> Sequence[Partition]:
    first = fetch(at_once, None)
    return tuple(first) if len(first) < at_once else PartitionList(first, fetch)
