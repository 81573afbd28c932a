"""Worksheets, saved queries and the like, in one private SQLite file of the configuration folder."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from formats.errors import FileError

_SCHEMA = "CREATE TABLE IF NOT EXISTS documents (kind, user, name, value, UNIQUE (kind, user, name))"


@dataclass(frozen=True)
class Documents:
    """One user's JSON values of one kind, by name, in the order in which they were first put."""

    directory: Path
    kind: str
    user: str = ""

    @property
    def _path(self) -> Path:
        return self.directory / "studio.db"

    def all(self) -> dict[str, Any]:
        if not self._path.exists():
            return {}
        rows = self._run("SELECT name, value FROM documents WHERE kind = ? AND user = ? ORDER BY rowid")
        return {name: json.loads(value) for name, value in rows}

    def put(self, name: str, value: object) -> None:
        upsert = "INSERT INTO documents VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value"
        self._run(upsert, [name, json.dumps(value)])

    def remove(self, name: str) -> None:
        self._run("DELETE FROM documents WHERE kind = ? AND user = ? AND name = ?", [name])

    def _run(self, sql: str, values: Sequence[str] = ()) -> list[Any]:
        try:
            if not self._path.exists():
                self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._path.touch(mode=0o600)
            with closing(sqlite3.connect(self._path)) as connection, connection:
                connection.execute(_SCHEMA)
                return connection.execute(sql, [self.kind, self.user, *values]).fetchall()
        except (OSError, sqlite3.Error) as error:
            raise FileError(f"Cannot use {self._path}, where the studio keeps your work: {error}.") from None
