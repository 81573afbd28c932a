"""LOAD DATA: copying or moving files into a table as they are."""

import os
from collections.abc import Sequence

from dagengine.warehouse import guards
from dagengine.warehouse.publish import publish, require_unchanged
from dagengine.warehouse.warehouse import Warehouse
from formats import filesystem
from formats.layout import DataFile, is_hidden
from formats.table import Table
from formats.tables.interface import NewFile
from planner.errors import SemanticError, UnsupportedError


def find_sources(pattern: str) -> list[DataFile]:
    """Return the files that a path or pattern names, or those in the one directory that it names."""
    paths = filesystem.glob(pattern)
    if len(paths) == 1 and filesystem.is_directory(paths[0]):
        paths = [os.path.join(paths[0], name) for name in filesystem.list_names(paths[0])]
    visible = [path for path in paths if not is_hidden(os.path.basename(path))]
    entries = filesystem.for_each(filesystem.entry, visible)
    if not entries:
        hint = " Names that start with _ or . are skipped." if paths else ""
        raise SemanticError(f"Invalid path '{pattern}': No files matching path {filesystem.uri(pattern)}.{hint}")
    for entry in entries:
        if entry.is_directory:
            raise SemanticError(f"Invalid path '{pattern}': source contains directory: {filesystem.uri(entry.path)}")
    return list(map(DataFile.of, entries))


def load_files(
    warehouse: Warehouse,
    table: Table,
    partition_values: Sequence[str],
    files: Sequence[DataFile],
    *,
    local: bool,
    overwrite: bool,
) -> None:
    """Copy `local` files into a table or one of its partitions; move others."""
    if warehouse.is_overlay and not local:
        raise UnsupportedError("LOAD DATA without LOCAL moves its files, which is not allowed here. Add LOCAL.")
    with warehouse.using_stores(), warehouse.staging_directory(table.location) as staging:
        sources = [filesystem.real_entry(file.path) for file in files]
        # A symbolic link's target is copied, since a relative link would break in another directory.
        copied = {path for path in sources if local or filesystem.real_path(path) != path}
        new = [
            NewFile(_copy(path, os.path.join(staging, str(index))) if path in copied else path, os.path.basename(path))
            for index, path in enumerate(sources)
        ]
        moved = [] if local else sources
        for path in moved:
            guards.check_removable(warehouse.folders, path, "move")
        with warehouse.change(paths=map(os.path.dirname, moved), written=[(table, partition_values)]) as change:
            publish(change, require_unchanged(change, table), {tuple(partition_values): new}, overwrite, loaded=True)
            for path in copied.intersection(moved):
                if filesystem.real_path(path) != path:
                    change.files.remove(path)


def _copy(source: str, target: str) -> str:
    filesystem.copy(source, target)
    filesystem.sync(target)
    return target
