"""What the metastore needs of a database, and SQLite as the default one."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Protocol

from dagengine.warehouse.errors import WarehouseError
from formats.stores.local import is_disposable

IN_MEMORY = ":memory:"


class Connection(Protocol):
    """Statements mark their parameters with `?`. Text must compare and sort byte by byte."""

    name: str  # for messages
    key_type: str  # of text in an index, with `{}` for its greatest length
    text_type: str
    for_update: str  # ends a SELECT that is to wait for other transactions, and to hold them up

    def run(self, statement: str, *parameters: object) -> list[Any]: ...

    def begin(self) -> None: ...

    def commit(self) -> None: ...

    def roll_back(self) -> None:
        """End the transaction, if there is one."""

    def close(self) -> None: ...

    def version(self) -> int:
        """Return the format's version, or 0 if there is no metastore yet."""

    def raise_version(self, version: int) -> None:
        """Record a newer format, as part of the open transaction."""

    def creating(self, version: int) -> AbstractContextManager[bool]:
        """Keep other creators out, say whether there is still no metastore, and then record its version."""


class Sqlite:
    key_type = text_type = "TEXT"
    for_update = ""

    def __init__(self, path: str) -> None:
        self.name = path
        try:
            self._connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        except sqlite3.Error as error:
            raise WarehouseError(f"Cannot open the metastore {path}: {error}.") from error

    def run(self, statement: str, *parameters: object) -> list[Any]:
        try:
            return self._connection.execute(statement, parameters).fetchall()
        except (sqlite3.Error, UnicodeEncodeError) as error:
            raise WarehouseError(f"Cannot use the metastore {self.name}: {error}.") from error

    def begin(self) -> None:
        # Files are deleted on the strength of a commit, so it must last.
        self.run(f"PRAGMA synchronous = {'OFF' if is_disposable(self.name) else 'EXTRA'}")
        self.run("PRAGMA fullfsync = ON")  # which only macOS needs and has
        self.run("BEGIN IMMEDIATE")

    def commit(self) -> None:
        self.run("COMMIT")

    def roll_back(self) -> None:
        if self._connection.in_transaction:
            self.run("ROLLBACK")

    def close(self) -> None:
        self._connection.close()

    def version(self) -> int:
        return int(self.run("PRAGMA user_version")[0][0])

    def raise_version(self, version: int) -> None:
        self.run(f"PRAGMA user_version = {max(version, self.version())}")

    @contextmanager
    def creating(self, version: int) -> Iterator[bool]:
        self.begin()
        yield (is_new := not self.version())
        if is_new:
            self.run(f"PRAGMA user_version = {version}")
        self.commit()
