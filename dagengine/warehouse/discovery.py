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
            for path in filesystem.subdirectories(directory)
            for key, value in parse_partition_name(os.path.basename(path))
            if key == column.name and value
        ]
    return found if table.partition_columns else []
