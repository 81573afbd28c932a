"""The metastore's database. Its SQL is the same for SQLite, PostgreSQL and MySQL."""

import json
import os
from collections.abc import Sequence
from typing import Any

from dagengine.warehouse.errors import WarehouseError
from dagengine.warehouse.metastore import Database, records
from dagengine.warehouse.metastore.connection import IN_MEMORY, Connection
from dagengine.warehouse.places import Places
from formats import filesystem
from formats.layout import partition_name, unescape
from formats.table import Partition, Table

FORMAT_VERSION = 2  # version 1 lacks the times of ownership and of renewed grants, which then read as 0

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
_CONTAINED = "contained"  # the fact that a table has never had a partition outside this location, which saves a search
_SCHEMA_URL = '"avro.schema.url":"'
_RELATIVE_SCHEMA = _SCHEMA_URL + "warehouse:"


class SqlMetastore:
    def __init__(self, connection: Connection, places: Places) -> None:
        self._connection = connection
        self._run = connection.run
        self._places = places
        self._version = 0  # of the stored format, until it is read
        self._version = 0
        self._schema_inside = _SCHEMA_URL + records.encode(filesystem.uri(os.path.join(places.root, "")))[1:-1]
        try:
            self._check_version()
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
        other.commit()

    def begin(self) -> None:
        self._connection.begin()
        if self._connection.for_update:
            self.last_commit()

    def commit(self) -> None:
        if self._version < FORMAT_VERSION:  # so that an older dagengine refuses records that it cannot read
            self._connection.raise_version(FORMAT_VERSION)
        self._connection.commit()
        self._version = FORMAT_VERSION

    def roll_back(self) -> None:
        self._connection.roll_back()

    def last_commit(self) -> str:
        """Return the id of the last journal whose change was committed.

        This waits for an open transaction, whose session may have lost the commit lock and yet live to commit.
        """
        return str(self._run(f"SELECT id FROM last_commit{self._connection.for_update}")[0][0])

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
        query = "SELECT db, name FROM tables WHERE location = ?"
        return [row for path in filesystem.spellings(location) for row in self._run(query, self._places.stored(path))]

    def tables_touching(self, path: str) -> list[tuple[str, str]]:
        """Return the tables whose directories hold the path, or lie below it."""
        query = "SELECT db, name FROM tables WHERE location > ? AND location < ?"
        stored = map(self._places.stored, filesystem.spellings(path))
        found = [row for below in stored for row in self._run(query, below + "/", below + "0")]
        return found + [table for directory in (path, *filesystem.parents(path)) for table in self.tables_at(directory)]

    def directories(self) -> list[tuple[str, str, str]]:
        """Return the stored location, database and name of each table, and of each partition that lies outside it."""
        # A cross join makes SQLite start from the tables.
        query = """SELECT location, db, name FROM tables WHERE location <> '' UNION ALL
            SELECT p.location, p.db, p.name FROM tables t CROSS JOIN partitions p
            WHERE p.db = t.db AND p.name = t.name AND t.location <> ''
                AND NOT EXISTS (SELECT 1 FROM facts f WHERE f.db = t.db AND f.name = t.name AND f.kind = ?)
                AND (substr(p.location, 1, length(t.location)) <> t.location
                    OR substr(p.location, length(t.location) + 1, 1) NOT IN ('/', ''))"""
        return self._run(query, _CONTAINED)

    def table(self, database: str, name: str) -> Table | None:
        query = f"SELECT location, layout, definition FROM tables WHERE {_OF_TABLE}"
        for stored, layout, text in self._run(query, database, name):
            location = self._places.absolute(stored)
            layout, text = self._absolute(layout), self._absolute(text)
            return records.decode_table(database, name, location, self._connection.name == IN_MEMORY, layout, text)
        return None

    def add_table(self, table: Table) -> None:
        self.put_table(table)
        if table.partition_columns:
            self.put_fact(table, (), _CONTAINED, self._places.stored(table.location))

    def put_table(self, table: Table) -> None:
        if table.partition_columns:
            location = records.encode(self._places.stored(table.location))
            self._run(
                f"DELETE FROM facts WHERE {_OF_TABLE} AND kind = ? AND fact <> ?", *_key(table), _CONTAINED, location
            )
        self._run(f"DELETE FROM tables WHERE {_OF_TABLE}", *_key(table))
        texts = records.encode_layout(table), records.encode_table(table)
        row = self._places.stored(table.location), *map(self._relative, texts)
        self._run("INSERT INTO tables VALUES (?, ?, ?, ?, ?)", *_key(table), *row)

    def rename_table(self, table: Table, database: str, name: str) -> None:
        for holder in ("tables", "partitions", "facts"):
            self._run(f"UPDATE {holder} SET db = ?, name = ? WHERE {_OF_TABLE}", database, name, *_key(table))

    def delete_table(self, table: Table) -> None:
        for holder in ("tables", "partitions", "facts"):
            self._run(f"DELETE FROM {holder} WHERE {_OF_TABLE}", *_key(table))

    def partitions(self, table: Table, values: Sequence[str] | None = None, most: int | None = None) -> list[Partition]:
        """Return a table's partitions in name order, at `most` so many, or the one with these values."""
        query = f"SELECT part, location, layout, properties, created FROM partitions WHERE {_OF_TABLE}"
        if values is None:
            rows = self._run(f"{query} ORDER BY part" + (f" LIMIT {most}" if most else ""), *_key(table))
        else:
            rows = self._run(f"{query} AND part = ?", *_key(table), _part(table, values))
        # One call of the JSON parser is several times faster than one for each partition.
        all_properties = json.loads(self._absolute(f"[{','.join([row[3] for row in rows])}]"))
        return [
            Partition(
                tuple([unescape(directory.partition("=")[2]) for directory in part.split("/")]),
                self._places.absolute(location),
                *records.decode_layout(self._absolute(layout)),
                properties,
                created,
            )
            for (part, location, layout, _, created), properties in zip(rows, all_properties, strict=True)
        ]

    def put_partition(self, table: Table, partition: Partition) -> None:
        if not filesystem.is_within(partition.location, table.location):
            self._run(f"DELETE FROM facts WHERE {_OF_TABLE} AND kind = ?", *_key(table), _CONTAINED)
        key = *_key(table), _part(table, partition.values)
        self._run(f"DELETE FROM partitions WHERE {_OF_TABLE} AND part = ?", *key)
        texts = records.encode_layout(partition), records.encode(partition.properties)
        row = self._places.stored(partition.location), *map(self._relative, texts), partition.created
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

    def _relative(self, text: str) -> str:
        """Record the path of an Avro schema inside the warehouse relative to it, as locations are."""
        return text.replace(self._schema_inside, _RELATIVE_SCHEMA)

    def _absolute(self, text: str) -> str:
        return text.replace(_RELATIVE_SCHEMA, self._schema_inside)

    def _check_version(self) -> None:
        if not (version := self._connection.version()):
            self._create()
            version = self._connection.version()  # another process may have got here first
        self._version = version
        if version > FORMAT_VERSION:
            raise WarehouseError(
                f"The metastore {self._connection.name} has format version {version}, and this dagengine knows only "
                f"up to {FORMAT_VERSION}. Upgrade dagengine to use it."
            )

    def _create(self) -> None:
        key = self._connection.key_type.format
        types = {"word": key(32), "name": key(250), "path": key(2500), "text": self._connection.text_type}
        with self._connection.creating(FORMAT_VERSION) as is_new:
            if is_new:
                for holder, columns in _SCHEMA.items():
                    self._run(f"CREATE TABLE IF NOT EXISTS {holder} ({columns.format(**types)})")
                self._run("DELETE FROM last_commit")
                self._run("INSERT INTO last_commit VALUES ('')")
                self.put_database(Database("default", self._places.root, "Default Hive database", {}, "public", "ROLE"))


def _key(table: Table) -> tuple[str, str]:
    return table.database, table.name


def _part(table: Table, values: Sequence[str]) -> str:
    return partition_name(table.partition_columns, values)
