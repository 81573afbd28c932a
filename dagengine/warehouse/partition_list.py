"""A table's partitions, fetched from the metastore only as far as they are used."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from formats.table import Partition


class PartitionList(Sequence[Partition]):
    """The table must stay locked while this is used."""

    def __init__(self, first: list[Partition], fetch: Callable[[int | None], list[Partition]]) -> None:
        self._first = first
        self._fetch = fetch

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice) and place == slice(place.stop) and (place.stop or 0) > 0:
            if place.stop > len(self._first):
                self._first = self._fetch(place.stop)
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
        return self._fetch(None)


def fetch_lazily(fetch: Callable[[int | None], list[Partition]], at_once: int) -> Sequence[Partition]:
    """`fetch` gives at most so many partitions, in name order."""
    first = fetch(at_once)
    return tuple(first) if len(first) < at_once else PartitionList(first, fetch)
