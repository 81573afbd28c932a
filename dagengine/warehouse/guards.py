"""What no statement may do to the file system."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from dagengine.warehouse.errors import WarehouseError
from dagengine.warehouse.folders import Folders
from formats import filesystem
from formats.layout import is_query_output, partition_name
from formats.table import Table

_MAX_NAME_BYTES = 255


def check_name(kind: str, name: str) -> None:
    """Refuse what Hive's metastore refuses, which leaves no name that could lead out of its directory."""
    if not re.fullmatch(r"\w{1,250}", name, re.ASCII):
        raise WarehouseError(f"Invalid {kind} name '{name}': use up to 250 letters, digits and underscores.")


def check_partition_values(table: Table, values: Sequence[str]) -> None:
    for directory in partition_name(table.partition_columns, values).split("/"):
        if len(directory.encode(errors="replace")) > _MAX_NAME_BYTES:
            raise WarehouseError(
                f"The partition {directory[:40]}... of table {table.full_name} cannot be a directory: "
                f"its name is longer than {_MAX_NAME_BYTES} bytes."
            )


def check_location(folders: Folders, location: str) -> None:
    if is_own_state(folders, filesystem.real_path(location)):
        raise WarehouseError(f"Cannot use {location}: the warehouse keeps its own files there.")
    if not filesystem.is_directory(location) and filesystem.exists(location):
        raise WarehouseError(f"{location} is not a directory. Name the directory that holds the files.")


def why_kept(folders: Folders, path: str) -> str | None:
    """Return the reason why a path may be neither removed, moved nor emptied, if there is one."""
    real = filesystem.real_path(path)
    if is_own_state(folders, real):
        return "the warehouse keeps its own files there"
    if real == filesystem.bucket_of(real):
        return "it is a whole bucket"
    protected = {"the warehouse": folders.root, "the home directory": os.path.expanduser("~")}
    protected["the warehouse's own files"] = folders.state
    with suppress(FileNotFoundError):
        protected["the working directory"] = os.getcwd()
    for name, directory in protected.items():
        if filesystem.is_within(filesystem.real_path(directory), real) or filesystem.is_within(directory, path):
            return f"it holds {name}"
    return None


def check_removable(folders: Folders, path: str, action: str) -> None:
    if reason := why_kept(folders, path):
        raise WarehouseError(f"Cannot {action} {path}: {reason}.")


def check_output_directory(folders: Folders, directory: str, extension: str) -> None:
    """Let INSERT OVERWRITE DIRECTORY replace only what an earlier query wrote."""
    check_location(folders, directory)
    check_removable(folders, directory, "overwrite")
    for found in filesystem.list_entries(directory):
        if not is_query_output(found, extension):
            raise WarehouseError(
                f"Cannot overwrite {directory}: it holds '{found.name}', which no query wrote. "
                "Name a new or empty directory."
            )


def is_own_state(folders: Folders, real: str) -> bool:
    state = filesystem.real_path(folders.state)
    # Temporary tables and staged files lie two levels below the scratch directory.
    return filesystem.is_within(real, state) and not re.match(r"/scratch/\w+/\w", real.removeprefix(state))
