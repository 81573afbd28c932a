"""Our own `Metastore`. Its SQL is the same for SQLite, PostgreSQL and MySQL."""

import json
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from dagengine.warehouse.errors import WarehouseError
from dagengine.warehouse.folders import Folders
from dagengine.warehouse.metastore import Database, records, version_1
from dagengine.warehouse.metastore.connection import IN_MEMORY, Connection
from formats import filesystem
from formats.layout import partition_name, unescape
from formats.table import Partition, Table
from planner.plan.partition_list import PartitionFilter
from planner.tuning import Tuning

FORMAT_VERSION = 2  # see version_1.py; that version also lacks the times of ownership and grants, which read as 0

# MySQL allows an index 3072 bytes, which a {name} of 250 and a {path} of 2500 keep within.
_SCHEMA = {
    "dbs": "db {name} PRIMARY KEY, location {text} NOT NULL, definition {text} NOT NULL",
    "tables": """db {name}, name {name}, location {path} NOT NULL, layout {text} NOT NULL, definition {text} NOT NULL,
        PRIMARY KEY (db, name), UNIQUE (location, db, name)""",
    "partitions": """db {name}, name {name}, part {path}, location {text} NOT NULL, layout {text} NOT NULL,
        properties {text} NOT NULL, created BIGINT NOT NULL, PRIMARY KEY (db, name, part)""",
    # What was measured of a partition's files, or with an empty `part` of an unpartitioned table's.
    "facts": "db {name}, name {name}, kind {word}, part {path}, fact {text}, PRIMARY KEY (db, name, kind, part)",
    "last_commit": "id {word} NOT NULL",
}
_OF_TABLE = "db = ? AND name = ?"
_SCATTERED = "scattered"  # the fact that a table may have partitions outside its directory
# The partitions `p` outside the directories of the tables `t`. A cross join makes SQLite start from the tables.
_OUTSIDE = """tables t CROSS JOIN partitions p WHERE p.db = t.db AND p.name = t.name AND t.location <> ''
    AND (substr(p.location, 1, length(t.location)) <> t.location
        OR substr(p.location, length(t.location) + 1, 1) NOT IN ('/', ''))"""
_SCHEMA_URL = '"avro.schema.url":"'
_RELATIVE_SCHEMA = _SCHEMA_URL + "warehouse:"


class SqlMetastore:
    def __init__(self, connection: Connection, folders: Folders, tuning: Tuning) -> None:
        self.tuning = tuning
        self._connection = connection
        self._run = connection.run
        self._folders = folders
        self._schema_inside = _SCHEMA_URL + records.encode(filesystem.uri(os.path.join(folders.root, "")))[1:-1]
        try:
            self._was_version_1 = self._open() == 1
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def copy_to(self, other: "SqlMetastore") -> None:
        other.begin()
        for holder in _SCHEMA:
            other._run(f"DELETE FROM {holder}")
            for row in self._run(f"SELECT * FROM {holder}"):
                other._run(f"INSERT INTO {holder} VALUES ({', '.join('?' * len(row))})", *row)
        if self._is_version_1():
            other._upgrade()
        other.commit()

    def begin(self) -> None:
        if is_version_1 := self._is_version_1():
            self._index_facts()  # before the transaction, which MySQL would commit at a CREATE
        self._connection.begin()
        if is_version_1:
            self._upgrade()

    def commit(self) -> None:
        self._connection.commit()
        self._was_version_1 = False

    def roll_back(self) -> None:
        self._connection.roll_back()

    def databases(self) -> list[str]:
        return sorted(name for (name,) in self._run("SELECT db FROM dbs"))

    def database(self, name: str) -> Database | None:
        for location, text in self._run("SELECT location, definition FROM dbs WHERE db = ?", name):
            return records.decode_database(name, self._folders.absolute(location), text)
        return None

    def put_database(self, database: Database) -> None:
        self.delete_database(database.name)
        location = self._folders.stored(database.location)
        self._run("INSERT INTO dbs VALUES (?, ?, ?)", database.name, location, records.encode_database(database))

    def delete_database(self, name: str) -> None:
        self._run("DELETE FROM dbs WHERE db = ?", name)

    def table_names(self, database: str) -> list[str]:
        return [name for (name,) in self._run("SELECT name FROM tables WHERE db = ?", database)]

    def tables_touching(self, paths: Collection[str]) -> set[tuple[str, str]]:
        at = self._stored(paths)
        at_or_above = at | self._stored({parent for path in paths for parent in filesystem.parents(path)})
        query, near = "SELECT location, db, name FROM tables", self._outside() if paths else []
        if len(at) > self.tuning.metastore_lookup_keys:  # one pass over the tables is then cheaper
            near += self._run(query)
        else:
            near += [row for path in at_or_above for row in self._run(f"{query} WHERE location = ?", path)]
            below = f"{query} WHERE location > ? AND location < ?"
            near += [row for path in at for row in self._run(below, path + "/", path + "0")]
        return {
            (database, name)
            for location, database, name in near
            if location in at_or_above or not at.isdisjoint(filesystem.parents(location))
        }

    def directories(self, table: Table) -> list[str]:
        outside = self._outside("AND t.db = ? AND t.name = ?", *_key(table))
        paths = (self._folders.absolute(location) for location, _, _ in outside)  # an overlay may map one back inside
        return [table.location, *(path for path in paths if not filesystem.is_within(path, table.location))]

    def table(self, database: str, name: str) -> Table | None:
        is_version_1 = self._is_version_1()
        table = self._table(database, name)
        return version_1.upgrade_table(table) if table and is_version_1 else table

    def put_table(self, table: Table) -> None:
        texts = records.encode_layout(table), records.encode_table(table)
        row = self._folders.stored(table.location), *map(self._relative, texts)
        former = self._run(f"SELECT location FROM tables WHERE {_OF_TABLE}", *_key(table))
        self._run(f"DELETE FROM tables WHERE {_OF_TABLE}", *_key(table))
        self._run("INSERT INTO tables VALUES (?, ?, ?, ?, ?)", *_key(table), *row)
        if former != [row[:1]]:
            self._note_if_scattered(table)

    def rename_table(self, table: Table, database: str, name: str) -> None:
        for holder in ("tables", "partitions", "facts"):
            self._run(f"UPDATE {holder} SET db = ?, name = ? WHERE {_OF_TABLE}", database, name, *_key(table))

    def delete_table(self, table: Table) -> None:
        for holder in ("tables", "partitions", "facts"):
            self._run(f"DELETE FROM {holder} WHERE {_OF_TABLE}", *_key(table))

    def partitions(
        self, table: Table, most: int | None = None, where: PartitionFilter | None = None
    ) -> list[Partition]:
        if where:
            names = [name for (name,) in self._run(f"SELECT part FROM partitions WHERE {_OF_TABLE}", *_key(table))]
            passed = sorted(names[place] for place in where.select(_values_by_column(table, names)))
            size = self.tuning.metastore_lookup_keys
            batches = (passed[start : start + size] for start in range(0, len(passed), size))
            return [partition for batch in batches for partition in self._named(table, batch)]
        return self._upgraded_partitions(table, "ORDER BY part" + (f" LIMIT {most}" if most else ""))

    def partition(self, table: Table, values: Sequence[str]) -> Partition | None:
        return next(iter(self._named(table, [_part(table, values)])), None)

    def _named(self, table: Table, names: Sequence[str]) -> list[Partition]:
        return self._upgraded_partitions(table, f"AND part IN ({', '.join('?' * len(names))}) ORDER BY part", *names)

    def _upgraded_partitions(self, table: Table, clause: str, *parameters: str) -> list[Partition]:
        is_version_1, partitions = self._is_version_1(), self._partitions(table, clause, *parameters)
        return version_1.upgrade_partitions(table, partitions) if is_version_1 else partitions

    def _partitions(self, table: Table, clause: str = "", *parameters: str) -> list[Partition]:
        query = f"SELECT part, location, layout, properties, created FROM partitions WHERE {_OF_TABLE} {clause}"
        rows = self._run(query, *_key(table), *parameters)
        # One call of the JSON parser is several times faster than one for each partition.
        all_properties = json.loads(self._absolute(f"[{','.join([row[3] for row in rows])}]"))
        return [
            Partition(
                tuple([unescape(directory.partition("=")[2]) for directory in part.split("/")]),
                self._folders.absolute(location),
                *records.decode_layout(self._absolute(layout)),
                properties,
                created,
            )
            for (part, location, layout, _, created), properties in zip(rows, all_properties, strict=True)
        ]

    def put_partition(self, table: Table, partition: Partition) -> None:
        if not filesystem.is_within(partition.location, table.location):
            self.put_fact(table, (), _SCATTERED, True)
        key = *_key(table), _part(table, partition.values)
        self._run(f"DELETE FROM partitions WHERE {_OF_TABLE} AND part = ?", *key)
        texts = records.encode_layout(partition), records.encode(partition.properties)
        row = self._folders.stored(partition.location), *map(self._relative, texts), partition.created
        self._run("INSERT INTO partitions VALUES (?, ?, ?, ?, ?, ?, ?)", *key, *row)

    def delete_partition(self, table: Table, values: Sequence[str]) -> None:
        for holder in ("partitions", "facts"):
            self._run(f"DELETE FROM {holder} WHERE {_OF_TABLE} AND part = ?", *_key(table), _part(table, values))

    def fact(self, table: Table, values: Sequence[str], kind: str) -> Any:
        query = f"SELECT fact FROM facts WHERE {_OF_TABLE} AND kind = ? AND part = ?"
        rows = self._run(query, *_key(table), kind, _part(table, values))
        return json.loads(rows[0][0]) if rows else None

    def put_fact(self, table: Table, values: Sequence[str], kind: str, fact: object) -> None:
        key = *_key(table), kind, _part(table, values)
        self._run(f"DELETE FROM facts WHERE {_OF_TABLE} AND kind = ? AND part = ?", *key)
        self._run("INSERT INTO facts VALUES (?, ?, ?, ?, ?)", *key, records.encode(fact))

    def _table(self, database: str, name: str) -> Table | None:
        query = f"SELECT location, layout, definition FROM tables WHERE {_OF_TABLE}"
        for stored, layout, text in self._run(query, database, name):
            location = self._folders.absolute(stored)
            layout, text = self._absolute(layout), self._absolute(text)
            return records.decode_table(database, name, location, self._connection.name == IN_MEMORY, layout, text)
        return None

    def _outside(self, clause: str = "", *parameters: str) -> list[tuple[str, str, str]]:
        """Return the stored location, database and table of each partition that lies outside its table's directory."""
        tables = f"facts f CROSS JOIN {_OUTSIDE} AND f.kind = '{_SCATTERED}' AND t.db = f.db AND t.name = f.name"
        query = f"SELECT p.location, p.db, p.name FROM {_OUTSIDE if self._was_version_1 else tables} {clause}"
        return self._run(query, *parameters)

    def _note_if_scattered(self, table: Table) -> None:
        if self._run(f"SELECT 1 FROM {_OUTSIDE} AND t.db = ? AND t.name = ? LIMIT 1", *_key(table)):
            self.put_fact(table, (), _SCATTERED, True)

    def _stored(self, paths: Collection[str]) -> set[str]:
        return {self._folders.stored(each) for path in paths for each in filesystem.aliases(path)}

    def _relative(self, text: str) -> str:
        """Record the path of an Avro schema inside the warehouse relative to it, as locations are."""
        return text.replace(self._schema_inside, _RELATIVE_SCHEMA)

    def _absolute(self, text: str) -> str:
        return text.replace(_RELATIVE_SCHEMA, self._schema_inside)

    def _open(self) -> int:
        if not (version := self._connection.version()):
            self._create()
            version = self._connection.version()  # another process may have got here first
        if version > FORMAT_VERSION:
            raise WarehouseError(
                f"The metastore {self._connection.name} has format version {version}, and this dagengine knows only "
                f"up to {FORMAT_VERSION}. Upgrade dagengine to use it."
            )
        return version

    def _is_version_1(self) -> bool:
        """Another session may have upgraded the metastore since this one opened it."""
        return self._was_version_1 and self._connection.version() == 1

    def _upgrade(self) -> None:
        for database, name in self._run("SELECT db, name FROM tables"):
            if table := self._table(database, name):
                if (upgraded := version_1.upgrade_table(table)) != table:
                    self.put_table(upgraded)
                partitions = self._partitions(table)
                for old, new in zip(partitions, version_1.upgrade_partitions(table, partitions), strict=True):
                    if new != old:
                        self.put_partition(table, new)
                self._note_if_scattered(table)
        self._connection.raise_version(FORMAT_VERSION)

    def _index_facts(self) -> None:
        with suppress(WarehouseError):  # it may be there already, and MySQL has no IF NOT EXISTS for an index
            self._run("CREATE INDEX facts_by_kind ON facts (kind)")

    def _create(self) -> None:
        key = self._connection.key_type.format
        types = {"word": key(32), "name": key(250), "path": key(2500), "text": self._connection.text_type}
        with self._connection.creating(FORMAT_VERSION) as is_new:
            if is_new:
                for holder, columns in _SCHEMA.items():
                    self._run(f"CREATE TABLE IF NOT EXISTS {holder} ({columns.format(**types)})")
                self._index_facts()
                self._run("DELETE FROM last_commit")
                self._run("INSERT INTO last_commit VALUES ('')")
                self.put_database(
                    Database("default", self._folders.root, "Default Hive database", {}, "public", "ROLE")
                )


def _key(table: Table) -> tuple[str, str]:
    return table.database, table.name


def _values_by_column(table: Table, names: Sequence[str]) -> list[list[str]]:
    directories, count = "/".join(names).split("/") if names else [], len(table.partition_columns)
    return [[unescape(each.partition("=")[2]) for each in directories[place::count]] for place in range(count)]


def _part(table: Table, values: Sequence[str]) -> str:
    return partition_name(table.partition_columns, values)
