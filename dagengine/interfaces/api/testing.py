"""What the `hive` fixture gives a test."""

import os
from datetime import datetime
from pathlib import Path
from typing import Any

from dagengine.interfaces.api.connection import Connection, Values
from dagengine.interfaces.api.cursor import Row
from dagengine.interfaces.api.exceptions import ProgrammingError
from dagengine.interfaces.api.parameters import Parameters
from formats.stores.local import DISPOSABLE
from planner.hiveql.names import quote_name
from planner.settings.execution import CACHE_DIRECTORY
from planner.settings.history import HISTORY_DAYS
from planner.settings.warehouse import DIRECTORY, HDFS_ROOT, TRASH_MINUTES


class Hive(Connection):
    """A connection to an empty warehouse, in UTC, which no configuration file affects."""

    def __init__(self, directory: Path, settings: Values | None = None) -> None:
        self._directory = os.path.abspath(directory)
        self.hdfs = directory / "hdfs"  # stands for / in a script's paths, so that a test leaves the real ones alone
        self.hdfs.mkdir(parents=True, exist_ok=True)
        defaults = {
            "hive.local.time.zone": "UTC",
            HDFS_ROOT.name: self.hdfs,
            TRASH_MINUTES.name: 0,
            HISTORY_DAYS.name: 0,
            CACHE_DIRECTORY.name: directory / "cache",
        }
        super().__init__({**defaults, **(settings or {}), DIRECTORY.name: directory / "warehouse"})
        DISPOSABLE.add(self._directory)  # waiting for the disk would be most of a test's time

    def create_table(
        self, name: str, columns: str, rows: Any = None, partitioned_by: str | None = None, stored_as: str = "parquet"
    ) -> None:
        """Make a table, and its database if need be. `rows` are as for `insert`, with the partition columns last."""
        database, _, table = name.rpartition(".")
        if database:
            self.execute(f"CREATE DATABASE IF NOT EXISTS {quote_name(database)}")
        partitions = f"PARTITIONED BY ({partitioned_by})" if partitioned_by else ""
        self.execute(
            f"CREATE TABLE {quote_name(database or None, table)} ({columns}) {partitions} STORED AS {stored_as}"
        )
        if rows is not None:
            self.insert(name, rows)

    def rows(self, sql: str, parameters: Parameters | None = None) -> list[Row]:
        return self.execute(sql, parameters).fetchall()

    def set_time(self, now: datetime | str) -> None:
        """Pin current_timestamp, current_date and unix_timestamp(), by default in the session's zone."""
        try:
            moment = datetime.fromisoformat(now) if isinstance(now, str) else now
        except ValueError:
            raise ProgrammingError(f"'{now}' is not a time. Write it as in 2024-01-31 12:00:00.") from None
        self.session.settings.set("hive.test.currenttimestamp", moment.isoformat(" "))

    def close(self) -> None:
        super().close()
        DISPOSABLE.discard(self._directory)
