"""Which tables a statement must lock, given that a LOCATION can make several tables of the same files."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence

from dagengine.warehouse.lookup import Lookup, default_partition_location
from dagengine.warehouse.places import Places
from formats import filesystem
from formats.table import Table, TableKind

Name = tuple[str, str]  # a database, and a table in it
Written = tuple[Table, Sequence[str]]  # with its leading partition values


def to_change(
    lookup: Lookup, places: Places, tables: Iterable[Name], paths: Iterable[str], written: Collection[Written]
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
    paths |= {table.location for table in whole}
    paths = {path for path in paths if not filesystem.is_within(path, places.scratch)}
    owners = {(table.database, table.name) for table in whole if not table.temporary}
    return _users(lookup, places, paths, owners, names)


def to_read(lookup: Lookup, places: Places, table: Table) -> set[str]:
    """A change finds and locks the tables that read its files, unless they are temporary or reach them by a link.

    For such a table, name those that its reader must lock in its place.
    """
    is_hidden = table.temporary or _links(places, [table.location])
    if not is_hidden or filesystem.is_within(table.location, places.scratch):
        return set()
    return _users(lookup, places, {table.location}, (), set())


def _users(lookup: Lookup, places: Places, paths: set[str], owners: Collection[Name], known: set[Name]) -> set[str]:
    """Add to `known` the tables that read `paths`, or the partitions that `owners` keep outside their directories."""
    real = _links(places, paths)
    directories = sorted(lookup.metastore.directories()) if paths else []
    paths = paths | real | {places.absolute(at) for at, database, name in directories if (database, name) in owners}
    found = set(known)
    for path in _stored(places, paths):
        found |= _between(directories, path, path + "\0") | _between(directories, path + "/", path + "0")
    siblings = {path.rpartition("/")[0]: path for path in paths}  # which have the same parents
    above = set().union(*map(filesystem.parents, siblings.values()))
    around = {name for parent in _stored(places, above) for name in _between(directories, parent, parent + "\0")}
    found |= {name for name in around - found if _reads(lookup, name, paths, above)}
    # Two links to one directory may lead to no table, so the directory is locked too.
    return {f"{database}.{name}" for database, name in found} | real


def _links(places: Places, paths: Iterable[str]) -> set[str]:
    """Return where those lead that pass through a link."""
    local = {path for path in paths if path and filesystem.is_local(path)}
    return {places.respelt(filesystem.real_path(path)) for path in local} - local


def _stored(places: Places, paths: Iterable[str]) -> set[str]:
    return {places.stored(each) for path in paths for each in filesystem.spellings(path)}


def _between(directories: Sequence[tuple[str, str, str]], first: str, end: str) -> set[Name]:
    found = directories[bisect_left(directories, (first,)) : bisect_left(directories, (end,))]
    return {(database, name) for _, database, name in found}


def _reads(lookup: Lookup, name: Name, paths: set[str], above: set[str]) -> bool:
    """Of a table that lies around the paths. One with partitions reads only those."""
    table = lookup.table(*name)
    locations = (partition.location for partition in lookup.partitions(table)) if table else ()
    return any(at in paths or at in above or not paths.isdisjoint(filesystem.parents(at)) for at in locations)
