"""The metastore's database. All SQL is here, and beyond opening the file it is plain enough for any server."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any

from dagengine.warehouse import records
from dagengine.warehouse.errors import WarehouseError
from dagengine.warehouse.places import Places
from dagengine.warehouse.records import Database
from formats import filesystem
from formats.layout import partition_name, unescape
from formats.table import Partition, Table

FORMAT_VERSION = 1
IN_MEMORY = ":memory:"

_SCHEMA = (
    "CREATE TABLE dbs (db TEXT PRIMARY KEY, location TEXT NOT NULL, definition TEXT NOT NULL)",
    """CREATE TABLE tables (db TEXT, name TEXT, location TEXT NOT NULL, layout TEXT NOT NULL, definition TEXT NOT NULL,
        PRIMARY KEY (db, name))""",
    "CREATE INDEX tables_by_location ON tables (location)",
    """CREATE TABLE partitions (db TEXT, name TEXT, part TEXT, location TEXT NOT NULL, layout TEXT NOT NULL,
        properties TEXT NOT NULL, created BIGINT NOT NULL, PRIMARY KEY (db, name, part))""",
    # What was measured of a partition's files, or with an empty `part` of an unpartitioned table's.
    "CREATE TABLE facts (db TEXT, name TEXT, kind TEXT, part TEXT, fact TEXT, PRIMARY KEY (db, name, kind, part))",
    "CREATE TABLE last_commit (id TEXT NOT NULL)",
    "INSERT INTO last_commit VALUES ('')",
)
_OF_TABLE = "db = ? AND name = ?"


class Metastore:
    def __init__(self, path: str, places: Places) -> None:
        self._path = path
        self._places = places
        try:
            self._connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        except sqlite3.Error as error:
            raise WarehouseError(f"Cannot open the metastore {path}: {error}.") from error
        try:
            self._check_version()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def copy_to(self, path: str) -> None:
        self._run("VACUUM INTO ?", path)

    def begin(self) -> None:
        self._run("PRAGMA synchronous = EXTRA")  # files are deleted on the strength of a commit, so it must last
        self._run("BEGIN IMMEDIATE")

    def commit(self) -> None:
        self._run("COMMIT")

    def roll_back(self) -> None:
        if self._connection.in_transaction:
            self._run("ROLLBACK")

    def last_commit(self) -> str:
        """Return the id of the last journal whose change was committed."""
        return str(self._run("SELECT id FROM last_commit")[0][0])

    def set_last_commit(self, journal_id: str) -> None:
        self._run("UPDATE last_commit SET id = ?", journal_id)

    def databases(self) -> list[str]:
        return sorted(name for (name,) in self._run("SELECT db FROM dbs"))

    def database(self, name: str) -> Database | None:
        for location, text in self._run("SELECT location, definition FROM dbs WHERE db = ?", name):
            return records.decode_database(name, self._places.absolute(location), text)
        return None

    def put_database(self, database: Database) -> None:
        self.delete_database(database.name)
        location = self._places.stored(database.location)
        self._run("INSERT INTO dbs VALUES (?, ?, ?)", database.name, location, records.encode_database(database))

    def delete_database(self, name: str) -> None:
        self._run("DELETE FROM dbs WHERE db = ?", name)

    def table_names(self, database: str) -> list[str]:
        return [name for (name,) in self._run("SELECT name FROM tables WHERE db = ?", database)]

    def tables_at(self, location: str) -> list[tuple[str, str]]:
        return self._run("SELECT db, name FROM tables WHERE location = ?", self._places.stored(location))

    def tables_touching(self, path: str) -> list[tuple[str, str]]:
        """Return the tables whose directories hold the path, or lie below it."""
        below = self._places.stored(path)
        found = self._run("SELECT db, name FROM tables WHERE location > ? AND location < ?", below + "/", below + "0")
        return found + [table for directory in (path, *filesystem.parents(path)) for table in self.tables_at(directory)]

    def table(self, database: str, name: str) -> Table | None:
        query = f"SELECT location, layout, definition FROM tables WHERE {_OF_TABLE}"
        for stored, layout, text in self._run(query, database, name):
            location = self._places.absolute(stored)
            return records.decode_table(database, name, location, self._path == IN_MEMORY, layout, text)
        return None

    def put_table(self, table: Table) -> None:
        self._run(f"DELETE FROM tables WHERE {_OF_TABLE}", *_key(table))
        row = self._places.stored(table.location), records.encode_layout(table), records.encode_table(table)
        self._run("INSERT INTO tables VALUES (?, ?, ?, ?, ?)", *_key(table), *row)

    def rename_table(self, table: Table, database: str, name: str) -> None:
        for holder in ("tables", "partitions", "facts"):
            self._run(f"UPDATE {holder} SET db = ?, name = ? WHERE {_OF_TABLE}", database, name, *_key(table))

    def delete_table(self, table: Table) -> None:
        for holder in ("tables", "partitions", "facts"):
            self._run(f"DELETE FROM {holder} WHERE {_OF_TABLE}", *_key(table))

    def partitions(self, table: Table, values: Sequence[str] | None = None) -> list[Partition]:
        """Return all of a table's partitions in name order, or the one with these values."""
        query = f"SELECT part, location, layout, properties, created FROM partitions WHERE {_OF_TABLE}"
        if values is None:
            rows = self._run(f"{query} ORDER BY part", *_key(table))
        else:
            rows = self._run(f"{query} AND part = ?", *_key(table), _part(table, values))
        # One call of the JSON parser is several times faster than one for each partition.
        all_properties = json.loads(f"[{','.join([row[3] for row in rows])}]")
        return [
            Partition(
                tuple([unescape(directory.partition("=")[2]) for directory in part.split("/")]),
                self._places.absolute(location),
                *records.decode_layout(layout),
                properties,
                created,
            )
            for (part, location, layout, _, created), properties in zip(rows, all_properties, strict=True)
        ]

    def put_partition(self, table: Table, partition: Partition) -> None:
        key = *_key(table), _part(table, partition.values)
        self._run(f"DELETE FROM partitions WHERE {_OF_TABLE} AND part = ?", *key)
        location, layout = self._places.stored(partition.location), records.encode_layout(partition)
        row = location, layout, records.encode(partition.properties), partition.created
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

    def _check_version(self) -> None:
        version = self._run("PRAGMA user_version")[0][0] or self._create()
        if version > FORMAT_VERSION:
            raise WarehouseError(
                f"The metastore {self._path} has format version {version}, and this dagengine knows only up to "
                f"{FORMAT_VERSION}. Upgrade dagengine to use it."
            )

    def _create(self) -> int:
        self.begin()
        # Another process may have got here first.
        if not (version := int(self._run("PRAGMA user_version")[0][0])):
            for statement in _SCHEMA:
                self._run(statement)
            self.put_database(Database("default", self._places.root, "Default Hive database", {}, "public", "ROLE"))
            self._run(f"PRAGMA user_version = {FORMAT_VERSION}")
        self.commit()
        return version or FORMAT_VERSION

    def _run(self, statement: str, *parameters: object) -> list[Any]:
        try:
            return self._connection.execute(statement, parameters).fetchall()
        except (sqlite3.Error, UnicodeEncodeError) as error:
            raise WarehouseError(f"Cannot use the metastore {self._path}: {error}.") from error


def _key(table: Table) -> tuple[str, str]:
    return table.database, table.name


def _part(table: Table, values: Sequence[str]) -> str:
    return partition_name(table.partition_columns, values)
