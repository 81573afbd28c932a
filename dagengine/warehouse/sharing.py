"""Which tables use a directory, since a LOCATION can give several the same files. Locks and drops depend on it."""

from collections.abc import Collection, Iterable, Sequence

from dagengine.warehouse.folders import Folders
from dagengine.warehouse.metastore import Metastore
from dagengine.warehouse.metastore.lookup import Lookup, default_partition_location
from formats import filesystem
from formats.table import Table, TableKind

Name = tuple[str, str]  # a database, and a table in it
Written = tuple[Table, Sequence[str]]  # with its leading partition values


class DirectoryUsers:
    """The tables, other than those `ignored`, whose files lie at, below or above some paths."""

    def __init__(
        self, metastore: Metastore, folders: Folders, paths: Collection[str], ignored: Collection[Name]
    ) -> None:
        above = {parent for path in paths for parent in filesystem.parents(path)}
        roots = _outermost(set(paths))
        links = _link_targets(folders, roots)
        self._at: dict[str, list[Table]] = {}
        self._below: dict[str, list[Table]] = {}
        self._read_whole: dict[str, list[Table]] = {}  # a partitioned table reads only its partitions' directories
        for name in sorted(metastore.tables_touching(roots | links).difference(ignored)):
            if not (table := metastore.table(*name)):
                continue
            directories = metastore.directories(table)
            if table.partition_columns and (links or table.location in above):
                directories += [partition.location for partition in metastore.partitions(table)]
            for place, path in enumerate(map(filesystem.real_path, directories)):
                self._at.setdefault(path, []).append(table)
                if place or not table.partition_columns:
                    self._read_whole.setdefault(path, []).append(table)
                for parent in filesystem.parents(path):
                    self._below.setdefault(parent, []).append(table)

    def inside(self, path: str) -> list[Table]:
        """Return the tables that have their directory, or a partition's, at or below a path."""
        real = filesystem.real_path(path) if self._at else ""
        return self._at.get(real, []) + self._below.get(real, [])

    def readers(self, path: str) -> list[Table]:
        """Return the tables that may read a file at or below a path."""
        parents = filesystem.parents(filesystem.real_path(path)) if self._at else ()
        return self.inside(path) + [table for parent in parents for table in self._read_whole.get(parent, ())]

    def why_kept(self, path: str, or_shared: bool = True) -> str | None:
        """A managed table owns its files. Without `or_shared`, one that has this very directory does not count."""
        users = self.inside(path)
        sharing = [] if or_shared or not users else self._at.get(filesystem.real_path(path), [])
        owners = (table for table in users if table.kind is TableKind.MANAGED and table not in sharing)
        return next((f"it holds the files of table {owner.full_name}" for owner in owners), None)


def to_change(
    lookup: Lookup, folders: Folders, tables: Iterable[Name], paths: Iterable[str], written: Collection[Written]
) -> set[str]:
    """Name the given and written tables that other sessions can see, and all that read files which may be touched.

    Those are the files at `paths`, those of the `written` partitions, and all of a managed table's.
    """
    names: set[Name] = set()
    paths = set(paths)
    whole = []
    for name in (*tables, *((table.database, table.name) for table, _ in written)):
        table = lookup.table(*name)
        if not (table and table.temporary):
            names.add(name)
        if table and table.kind is TableKind.MANAGED:
            whole.append(table)
    for table, values in written:
        if len(values) < len(table.partition_columns):
            whole.append(table)
        elif table.location:
            partition = lookup.partition(table, values)
            paths.add(partition.location if partition else default_partition_location(table, values))
    paths = {
        path for path in paths | {table.location for table in whole} if not filesystem.is_within(path, folders.scratch)
    }
    outside = {path for table in whole if not table.temporary for path in lookup.metastore.directories(table)}
    return _to_lock(lookup, folders, paths, outside, names)


def to_read(lookup: Lookup, folders: Folders, table: Table) -> set[str]:
    """A change finds and locks the tables that read its files, unless they are temporary or reach them by a link.

    For such a table, name those that its reader must lock in its place.
    """
    is_hidden = table.temporary or _link_targets(folders, [table.location])
    if not is_hidden or filesystem.is_within(table.location, folders.scratch):
        return set()
    return _to_lock(lookup, folders, {table.location}, set(), set())


def _to_lock(lookup: Lookup, folders: Folders, paths: set[str], outside: set[str], known: set[Name]) -> set[str]:
    # Two links to one directory may lead to no table, so the directory is locked too.
    targets = _link_targets(folders, paths)
    paths = _outermost(paths | outside | targets)
    users = DirectoryUsers(lookup.metastore, folders, paths, known)
    readers = {table.full_name for path in paths for table in users.readers(path)}
    return {f"{database}.{name}" for database, name in known} | readers | targets


def _outermost(paths: set[str]) -> set[str]:
    return {path for path in paths if path and paths.isdisjoint(filesystem.parents(path))}


def _link_targets(folders: Folders, paths: Iterable[str]) -> set[str]:
    """Return the real paths of those that pass through a symbolic link."""
    local = {path for path in paths if path and filesystem.is_local(path)}
    return {folders.under_root(filesystem.real_path(path)) for path in local} - local
