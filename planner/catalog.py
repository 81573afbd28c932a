"""The interface through which the planner learns about tables."""

from collections.abc import Sequence
from typing import Protocol

import polars as pl

from formats.statistics import Statistics
from formats.table import Partition, Table


class Catalog(Protocol):
    """One statement's stable view of the warehouse. Names are lower case."""

    def table(self, database: str, name: str) -> Table | None: ...

    def table_names(self, database: str) -> Sequence[str]: ...

    def database_names(self) -> Sequence[str]: ...

    def partitions(self, table: Table) -> Sequence[Partition]:
        """Return the partitions in name order; for an unpartitioned table, one with no values."""

    def statistics(self, table: Table, partitions: Sequence[Partition], columns: Sequence[str]) -> Statistics:
        """Return statistics of the partitions and the named data columns. A column that has none is left out."""

    def first_rows(
        self, table: Table, partitions: Sequence[Partition], columns: Sequence[str], most: int
    ) -> pl.DataFrame:
        """Read these columns of the partitions, and stop at `most` rows."""
