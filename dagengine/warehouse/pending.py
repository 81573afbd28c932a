"""An INSERT or CREATE TABLE AS SELECT between its checks and its commit."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from dagengine.warehouse import guards
from dagengine.warehouse.change import Change, check_creatable
from dagengine.warehouse.errors import WarehouseError
from dagengine.warehouse.metastore.lookup import whole
from dagengine.warehouse.publish import publish, require_unchanged
from dagengine.warehouse.sharing import Written
from dagengine.warehouse.warehouse import Warehouse
from formats import filesystem
from formats.layout import with_prefix
from formats.registry import check_writable
from formats.table import DEFAULT_PARTITION, TableKind
from formats.tables import format_of
from formats.tables.interface import NewFile
from planner.plan.operators import WriteTarget
from planner.settings.storage import EXTENSION, write_options
from planner.settings.warehouse import (
    ERROR_ON_EMPTY_PARTITION,
    MAX_FILES,
    MAX_PARTITIONS,
    MAX_PARTITIONS_PER_TASK,
    NULL_PARTITION,
)

if TYPE_CHECKING:
    from dagengine.warehouse.writer import Staging, Upload, WrittenFile


class PendingWrite(ExitStack):
    """A context manager: leaving it deletes whatever was staged and not committed."""

    def __init__(
        self,
        warehouse: Warehouse,
        targets: Sequence[WriteTarget],
        reserved: Collection[str],
        release_reads: Callable[[], None],
    ) -> None:
        super().__init__()
        self._warehouse = warehouse
        self._targets = targets
        self._reserved = reserved
        self._release_reads = release_reads
        for target in targets:
            self._check(target)
        self._directory = warehouse.scratch_directory()
        self.callback(filesystem.remove, self._directory)
        self._uploads: dict[str, str] = {}

    def staging(self, target: WriteTarget) -> Staging:
        from dagengine.warehouse.writer import Staging

        settings = self._warehouse.settings
        null_partition = settings[NULL_PARTITION] or DEFAULT_PARTITION
        static = tuple(value or null_partition for value in target.static_partition)
        limit = min(MAX_PARTITIONS_PER_TASK, MAX_PARTITIONS, key=settings.__getitem__)
        limits = settings[limit], limit.name
        upload = self._upload(target)
        options = write_options(settings)
        return Staging(self._directory, target.table, static, options, *limits, null_partition, upload, target.lossless)

    def commit(self, files: Sequence[Sequence[WrittenFile]]) -> None:
        """Commit the files of all targets atomically. The statement must have finished reading."""
        self._release_reads()
        if (created := sum(map(len, files))) > (limit := self._warehouse.settings[MAX_FILES]):
            raise WarehouseError(f"The statement wrote {created} files, and {MAX_FILES.name} allows {limit}.")
        grouped = [self._by_partition(target, written) for target, written in zip(self._targets, files, strict=True)]
        paths, written = write_set(self._targets)
        with self._warehouse.change(paths=paths, written=written, reserved=self._reserved) as change:
            for target, new_files in zip(self._targets, grouped, strict=True):
                self._apply(change, target, new_files)
        self.close()

    def _upload(self, target: WriteTarget) -> Upload | None:
        """Tasks upload to a remote table themselves, so that the commit only has to copy within its store."""
        from dagengine.warehouse.writer import Upload

        warehouse, table = self._warehouse, target.table
        location = table.location
        if not (location or table.temporary) and (database := warehouse.database(table.database)):
            location = os.path.join(database.location, table.name)
        if warehouse.is_overlay or filesystem.is_local(location):
            return None
        if location not in self._uploads:
            self._uploads[location] = self.enter_context(warehouse.staging_directory(location))
        with warehouse.using_stores():
            return Upload(filesystem.store_of(location), self._uploads[location])

    def _check(self, target: WriteTarget) -> None:
        table, folders = target.table, self._warehouse.folders
        if table.kind is TableKind.VIEW:
            raise WarehouseError(f"A view cannot be written to: {table.full_name}.")
        check_writable(table.storage, table.columns, table.properties)
        guards.check_partition_values(table, target.static_partition)
        if target.directory:
            self._check_directory(table.location)
        elif target.create:
            check_creatable(self._warehouse, table)
            if table.location and filesystem.list_names(folders.readable(table.location)):
                raise WarehouseError(f"CREATE-TABLE-AS-SELECT needs an empty LOCATION, and {table.location} is not.")
        elif target.overwrite and not table.partition_columns:
            guards.check_removable(folders, table.location, "overwrite")
        elif not target.overwrite and table.properties.get("immutable", "").lower() == "true":
            partition = whole(table) if target.is_dynamic else self._warehouse.partition(table, target.static_partition)
            if partition and format_of(table).files(partition):
                raise WarehouseError(f"Inserting into a non-empty immutable table is not allowed: {table.full_name}.")

    def _check_directory(self, location: str) -> None:
        folders = self._warehouse.folders
        guards.check_output_directory(folders, folders.readable(location), self._warehouse.settings[EXTENSION])

    def _by_partition(self, target: WriteTarget, files: Sequence[WrittenFile]) -> dict[tuple[str, ...], list[NewFile]]:
        """Sort files into their partitions, and stage an empty file for each bucket that got no rows."""
        from dagengine.warehouse.writer import stage_file

        staging = self.staging(target)
        partitions: dict[tuple[str, ...], list[WrittenFile]] = {}
        for file in files:
            partitions.setdefault(file.partition, []).append(file)
        if staging.dynamic_columns:
            self._check_partition_count(target, len(partitions))
        else:
            partitions.setdefault(staging.static_partition, [])
        expected = target.table.buckets.count if target.table.buckets else 0
        for values, written in partitions.items():
            if written or target.directory:
                missing = set(range(expected if written else 1)) - {file.number for file in written}
                empty_files = [stage_file((), staging, values, number) for number in missing]
                filesystem.sync(*[file.path for file in empty_files])
                written += empty_files
            written.sort(key=lambda file: file.number)
        return {
            values: [NewFile(f.path, with_prefix(f.name, target.file_prefix), f.rows) for f in written]
            for values, written in partitions.items()
        }

    def _check_partition_count(self, target: WriteTarget, count: int) -> None:
        settings, name = self._warehouse.settings, target.table.full_name
        if count > settings[MAX_PARTITIONS]:
            raise WarehouseError(
                f"The statement wrote {count} dynamic partitions of table {name}, which is more than "
                f"{settings[MAX_PARTITIONS]}. Raise {MAX_PARTITIONS.name} if that is meant."
            )
        if not count and settings[ERROR_ON_EMPTY_PARTITION]:
            raise WarehouseError(f"No partition of {name} was written, and {ERROR_ON_EMPTY_PARTITION.name} is set.")

    def _apply(self, change: Change, target: WriteTarget, files: dict[tuple[str, ...], list[NewFile]]) -> None:
        table, static = target.table, target.static_partition
        if target.directory:
            self._check_directory(table.location)
            change.files.empty([table.location], purge=False)
            change.files.add([(table.location, files[()])])
        elif target.create:
            table = change.create_table(table)
            change.check_unused(table)
            publish(change, table, files, overwrite=True)
        elif not (target.if_not_exists and static and change.partition(table, static)):
            publish(change, require_unchanged(change, table), files, target.overwrite)


def write_set(targets: Sequence[WriteTarget]) -> tuple[list[str], list[Written]]:
    """Return the output directories, and the tables with their static partition values, that need write locks."""
    written: list[Written] = [(target.table, target.static_partition) for target in targets if not target.directory]
    directories = [target.table.location for target in targets if target.directory]
    return directories, written
