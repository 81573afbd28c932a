"""On some disks, such as macOS's by default, `p=A` and `p=a` name one directory. Two partitions must not share it."""

import os
from collections.abc import Callable

from dagengine.warehouse.errors import WarehouseError
from formats import filesystem
from formats.layout import folded


class NameClashes:
    """The directories of one change's new partitions."""

    def __init__(self, make_directory: Callable[[str], None]) -> None:
        self._make_directory = make_directory
        self._claimed: dict[tuple[str, str], str] = {}
        self._listed: dict[str, set[str]] = {}

    def claim(self, directory: str, partition: str) -> None:
        """Refuse a partition's name, such as `a=1/b=2`, if it leads to a directory that is spelt otherwise."""
        for name in partition.split("/"):
            rival = self._claimed.setdefault((directory, folded(name)), name)
            if rival != name:  # only the disk can tell whether they differ, and only once one of them is there
                self._make_directory(os.path.join(directory, rival))
            if other := self._other_spelling(directory, name):
                raise WarehouseError(
                    f"Cannot create the partition {partition} in {directory}: this disk takes {name!a} and "
                    f"{other!a} for one name, so their rows would be mixed. Make the values agree, give the "
                    "partition a LOCATION of its own, or keep the table on a disk that tells the names apart."
                )
            directory = os.path.join(directory, name)

    def _other_spelling(self, directory: str, name: str) -> str | None:
        if not filesystem.is_local(directory) or not filesystem.exists(os.path.join(directory, name)):
            return None
        # A plain name needs no listing unless the disk answers to its other case too.
        if not name.isascii() or filesystem.exists(os.path.join(directory, name.swapcase())):
            if name not in self._listed.get(directory, ()):
                self._listed[directory] = set(filesystem.list_names(directory))
            if name not in self._listed[directory]:
                return next((each for each in self._listed[directory] if folded(each) == folded(name)), "another")
        return None
