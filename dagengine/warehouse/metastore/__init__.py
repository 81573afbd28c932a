"""The catalog of databases, tables and partitions: the `Metastore` protocol, and our SQL tables that implement it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from formats.table import Grant, Partition, Table
from planner.plan.partition_list import PartitionFilter


@dataclass(frozen=True)
class StoredFunction:
    class_name: str  # module.function, or a Java class that each session maps to one
    files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Database:
    name: str
    location: str = ""  # empty until the warehouse places it
    comment: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict, hash=False)
    owner: str = ""
    owner_type: str = "USER"
    functions: Mapping[str, StoredFunction] = field(default_factory=dict, hash=False)
    grants: tuple[Grant, ...] = ()
    owned_since: float = field(default=0, compare=False)  # an account that was added later does not own it


class Metastore(Protocol):
    """Names are lower case. Changes are made between `begin` and `commit`, by the holder of the commit lock."""

    def databases(self) -> list[str]: ...

    def database(self, name: str) -> Database | None: ...

    def put_database(self, database: Database) -> None: ...

    def delete_database(self, name: str) -> None: ...

    def table_names(self, database: str) -> list[str]: ...

    def table(self, database: str, name: str) -> Table | None: ...

    def tables_touching(self, paths: Collection[str]) -> set[tuple[str, str]]:
        """Name the tables that have one of their `directories` at, above or below one of the paths."""

    def directories(self, table: Table) -> list[str]:
        """Return a table's directory, and those of its partitions that lie outside it."""

    def put_table(self, table: Table) -> None: ...

    def rename_table(self, table: Table, database: str, name: str) -> None: ...

    def delete_table(self, table: Table) -> None: ...

    def partitions(
        self, table: Table, most: int | None = None, where: PartitionFilter | None = None
    ) -> list[Partition]:
        """Return partitions in name order: at `most` so many, or at least those that pass a filter."""

    def partition(self, table: Table, values: Sequence[str]) -> Partition | None: ...

    def put_partition(self, table: Table, partition: Partition) -> None: ...

    def delete_partition(self, table: Table, values: Sequence[str]) -> None: ...

    def fact(self, table: Table, values: Sequence[str], kind: str) -> Any:
        """Return what was measured of a partition's files, such as its row count, or None."""

    def put_fact(self, table: Table, values: Sequence[str], kind: str, fact: object) -> None: ...

    def begin(self) -> None: ...

    def commit(self) -> None: ...

    def roll_back(self) -> None: ...

    def close(self) -> None: ...
