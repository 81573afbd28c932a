"""Statements that Hive has and dagengine refuses, each with the way forward."""

from typing import NoReturn

from planner.errors import UnsupportedError
from planner.hiveql.cursor import Cursor

_REWRITE = "Rewrite the table or partition with INSERT OVERWRITE ... SELECT."
_ATOMIC = "Each statement is atomic by itself, and there are no transactional tables."
_SECURITY = "There are no roles but public. GRANT to users, and make administrators with `dagengine users add --admin`."
_INDEXES = "Hive 3 removed indexes. Store the table as ORC or Parquet, or partition it."
_MATERIALIZED = "Use CREATE TABLE ... AS SELECT, or a plain view."
_JAVA = "It needs Java. Write the function in Python, and use ADD FILE and CREATE TEMPORARY FUNCTION."
_COPY = "Copy the files with INSERT OVERWRITE DIRECTORY, and read them with LOAD DATA or CREATE EXTERNAL TABLE."
_LOCKS = "Each statement takes and frees the locks that it needs."
_WORKLOAD = "There is no cluster to share. Ctrl-C cancels a running statement."
_WORKLOAD_OBJECTS = ("RESOURCE PLAN", "POOL", "TRIGGER", "USER MAPPING", "GROUP MAPPING", "APPLICATION MAPPING")

_WAYS_FORWARD = {
    _REWRITE: ("UPDATE", "DELETE FROM", "MERGE"),
    _ATOMIC: ("START TRANSACTION", "COMMIT", "ROLLBACK", "ABORT TRANSACTIONS", "SHOW TRANSACTIONS", "SHOW COMPACTIONS"),
    _SECURITY: (
        *("CREATE ROLE", "DROP ROLE", "SET ROLE"),
        *("SHOW ROLE", "SHOW ROLES", "SHOW CURRENT ROLES", "SHOW PRINCIPALS"),
    ),
    _INDEXES: ("CREATE INDEX", "ALTER INDEX", "DROP INDEX", "SHOW INDEX", "SHOW INDEXES", "SHOW FORMATTED INDEX"),
    _MATERIALIZED: ("CREATE MATERIALIZED VIEW", "ALTER MATERIALIZED VIEW", "DROP MATERIALIZED VIEW"),
    _JAVA: ("COMPILE",),
    _COPY: ("EXPORT", "IMPORT", "REPL"),
    _LOCKS: ("LOCK", "UNLOCK", "SHOW LOCKS"),
    _WORKLOAD: (
        *("KILL QUERY", "SHOW RESOURCE"),
        *(f"{verb} {noun}" for verb in ("CREATE", "ALTER", "DROP") for noun in _WORKLOAD_OBJECTS),
    ),
    "A storage handler needs Java. Export the data to files, and use CREATE EXTERNAL TABLE.": ("STORED BY",),
    "There are no transactional tables. ALTER TABLE ... CONCATENATE merges small files.": ("COMPACT",),
    "Hadoop archives need HDFS. ALTER TABLE ... CONCATENATE merges small files.": ("ARCHIVE", "UNARCHIVE"),
    "Statistics come from the files themselves. Use ANALYZE TABLE.": ("UPDATE STATISTICS", "CACHE METADATA"),
    "Skewed values have no directories of their own. Partition the table instead.": ("SET SKEWED LOCATION",),
}
_REFUSED = {phrase: way for way, phrases in _WAYS_FORWARD.items() for phrase in phrases}


def refusal(cursor: Cursor, phrase: str) -> UnsupportedError:
    return cursor.located(UnsupportedError, f"{phrase} is not supported. {_REFUSED[phrase]}")


def refuse_known(cursor: Cursor) -> None:
    """Raise if the cursor is at a refused phrase."""
    first = cursor.token.keyword
    if found := [phrase for phrase in _REFUSED if phrase.startswith(first) and cursor.at(phrase)]:
        raise refusal(cursor, max(found, key=len))


def parse(cursor: Cursor) -> NoReturn:
    refuse_known(cursor)
    raise cursor.unexpected("a statement")
