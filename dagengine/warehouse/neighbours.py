"""Other tables whose files lie in a table's directories, which a LOCATION can bring about."""

from collections.abc import Collection

from dagengine.warehouse.metastore import Metastore
from formats import filesystem
from formats.table import Table, TableKind


class Neighbours:
    """Made for the locations of a table or of its partitions. Most tables have none, which one lookup shows."""

    def __init__(self, metastore: Metastore, table: Table, locations: Collection[str]) -> None:
        roots = {table.location if filesystem.is_within(path, table.location) else path for path in locations} - {""}
        roots |= set(map(filesystem.real_path, roots))
        names = {name for root in roots for name in metastore.tables_touching(root)}
        if not table.temporary:
            names.discard((table.database, table.name))
        self._at: dict[str, list[Table]] = {}
        self._below: dict[str, list[Table]] = {}
        for other in filter(None, (metastore.table(*name) for name in sorted(names))):
            used = {other.location, *(partition.location for partition in metastore.partitions(other))}
            for path in map(filesystem.real_path, used):
                self._at.setdefault(path, []).append(other)
                for parent in filesystem.parents(path):
                    self._below.setdefault(parent, []).append(other)

    def users(self, location: str) -> list[Table]:
        """Return the tables that have their directory, or a partition's, at or below a location."""
        real = filesystem.real_path(location) if self._at else ""
        return self._at.get(real, []) + self._below.get(real, [])

    def why_kept(self, location: str, or_shared: bool = True) -> str | None:
        """A managed table owns its files. Without `or_shared`, one that has this very directory does not count."""
        users = self.users(location)
        sharing = [] if or_shared or not users else self._at.get(filesystem.real_path(location), [])
        owners = (table for table in users if table.kind is TableKind.MANAGED and table not in sharing)
        return next((f"it holds the files of table {owner.full_name}" for owner in owners), None)
