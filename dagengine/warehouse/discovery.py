"""Finding the partitions that lie in a table's directory, for MSCK."""

import os

from formats import filesystem
from formats.layout import parse_partition_name
from formats.table import Table


def find_partitions(table: Table) -> list[tuple[tuple[str, ...], str]]:
    """Return the values, as spelt there, and the location of each directory that is named as a partition."""
    found: list[tuple[tuple[str, ...], str]] = [((), table.location)]
    for column in table.partition_columns:
        found = [
            ((*values, value), path)
            for values, directory in found
            for name in filesystem.list_names(directory)
            for key, value in parse_partition_name(name)
            if key == column.name and value and filesystem.is_directory(path := os.path.join(directory, name))
        ]
    return found if table.partition_columns else []
