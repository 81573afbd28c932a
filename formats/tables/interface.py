"""What a table format does for the warehouse, and the file operations that it gets in return."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

from formats.layout import DataFile, Listing
from formats.statistics import Statistics
from formats.table import Partition, Table

RowCount = Callable[[Partition, Sequence[DataFile]], int | None]  # the stored count, if taken for these files


class NewFile(NamedTuple):
    path: str
    name: str  # what it is to be called, unless that is taken
    rows: int = 0


class Update(NamedTuple):
    partition: Partition
    added: Sequence[NewFile] = ()
    removed: Sequence[DataFile] = ()


class FileOperations(Protocol):
    """Journaled: each takes effect at once, and is undone unless the whole statement commits."""

    def add_files(self, additions: Iterable[tuple[str, Sequence[NewFile]]]) -> list[list[str]]: ...

    def remove_files(self, table: Table, partitions: Sequence[Partition], paths: Sequence[str]) -> None: ...

    def empty(self, table: Table, partitions: Sequence[Partition], sparing: Sequence[str]) -> None: ...


class TableFormat(Protocol):
    """One table's files. A scan asks only about the partitions that its filter leaves."""

    def files(self, partition: Partition) -> list[DataFile]:
        """Return the files that hold a partition's rows. A partition with no values stands for the whole table."""

    def statistics(self, listings: Sequence[Listing], columns: Sequence[str], counted: RowCount) -> Statistics: ...

    def version(self, partition: Partition) -> list[int] | None:
        """Return numbers that change whenever a file is added or removed, or None if only a listing can tell."""

    def commit(self, updates: Sequence[Update], operations: FileOperations, overwrite: bool) -> list[list[str]]:
        """Apply the updates, and return the paths that each added. `overwrite` first empties their partitions."""
