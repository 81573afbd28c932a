"""Looking things up: a session's temporary tables first, then the metastore."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dagengine.warehouse.metastore import Database, Metastore
from formats.errors import HiveError
from formats.layout import partition_name
from formats.registry import serde_columns
from formats.table import Partition, Table
from planner.plan.partition_list import PartitionFilter

COLUMN_STATISTICS = "columns"


class Lookup:
    """These take no lock, so another session may change the metastore between two calls."""

    temporary_tables: Metastore | None = None  # until the session makes its first one

    @property
    def metastore(self) -> Metastore:
        raise NotImplementedError

    def databases(self) -> list[str]:
        return self.metastore.databases()

    def database(self, name: str) -> Database | None:
        return self.metastore.database(name)

    def table_names(self, database: str) -> list[str]:
        temporary = self.temporary_tables.table_names(database) if self.temporary_tables else ()
        return sorted({*self.metastore.table_names(database), *temporary})

    def table(self, database: str, name: str) -> Table | None:
        temporary = self.temporary_tables and self.temporary_tables.table(database, name)
        table = temporary or self.metastore.table(database, name)
        if table and "avro.schema.url" in {*table.properties, *table.storage.properties}:
            with suppress(HiveError):  # a table whose schema file is lost can still be altered or dropped
                return replace(table, columns=serde_columns(table.storage, table.properties, table.columns))
        return table

    def partitions(
        self, table: Table, most: int | None = None, where: PartitionFilter | None = None
    ) -> list[Partition]:
        """Return the partitions in name order; for an unpartitioned table, one with no values."""
        return self.store_of(table).partitions(table, most, where) if table.partition_columns else [whole(table)]

    def partition(self, table: Table, values: Sequence[str]) -> Partition | None:
        return self.store_of(table).partition(table, values) if table.partition_columns else whole(table)

    def column_statistics(self, table: Table, partition: Partition) -> dict[str, Any]:
        """Return what ANALYZE last found, by column. It is for showing; no query relies on it."""
        return self.store_of(table).fact(table, partition.values, COLUMN_STATISTICS) or {}

    def store_of(self, table: Table) -> Metastore:
        return self.temporary_tables if table.temporary and self.temporary_tables else self.metastore


def whole(table: Table) -> Partition:
    """Return an unpartitioned table as the one partition that it is read as."""
    return Partition((), table.location, table.columns, table.storage, table.buckets, table.properties, table.created)


def default_partition_location(table: Table, values: Sequence[str]) -> str:
    return table.location and os.path.join(table.location, partition_name(table.partition_columns, values))
