"""The history's file: SQLite, in a folder of the warehouse that only its operating-system user can open."""

import json
import os
import sqlite3
import stat
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from typing import Any, NamedTuple

from dagengine.warehouse.change import process_user
from dagengine.warehouse.history.entry import SUCCEEDED, Entry
from dagengine.warehouse.history.lineage import Lineage, trace
from dagengine.warehouse.history.packing import describe_run, pack_run
from dagengine.warehouse.history.secrets import shown_settings, without_secrets

MAX_STATEMENTS = 20_000
MAX_SQL_CHARACTERS = 20_000
_DAY = 86_400
_WAIT_SECONDS = 2
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Statement(NamedTuple):
    id: str
    started: float
    expires: float
    user: str
    interface: str
    database: str
    status: str
    seconds: float
    rows: int | None
    borrows_rights: bool
    dag_id: str
    sql: str
    error: str
    settings_json: str
    lineage_json: str

    @property
    def settings(self) -> dict[str, str]:
        return dict(json.loads(self.settings_json))

    @property
    def lineage(self) -> Lineage:
        return Lineage(**json.loads(self.lineage_json))


_COLUMNS = ", ".join(Statement._fields)
_SCHEMA = f"""
    PRAGMA synchronous = OFF; PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS statements ({_COLUMNS}, run_json);
    CREATE INDEX IF NOT EXISTS by_expiry ON statements (expires);
"""


class History:
    """No statement fails for its sake: where it cannot be written, as in a read-only warehouse, nothing is kept."""

    def __init__(self, state_directory: str) -> None:
        self._directory = os.path.join(state_directory, f"history-{os.getuid()}")
        self.path = os.path.join(self._directory, "statements-1.db")

    def add(self, entries: Iterable[tuple[Entry, bool]], interface: str) -> None:
        """With each entry comes whether to put its plan into words."""
        owner = process_user()
        rows = [_row(entry, described, interface, owner) for entry, described in entries]
        with self._opened() as connection:
            connection.executemany(f"INSERT INTO statements VALUES ({'?, ' * len(Statement._fields)}?)", rows)
            connection.execute("DELETE FROM statements WHERE expires < ?", [time.time()])
            newest = "(SELECT max(rowid) FROM statements)"
            connection.execute(f"DELETE FROM statements WHERE rowid <= {newest} - ?", [MAX_STATEMENTS])

    def search(
        self, user: str | None = None, words: Sequence[str] = (), status: str = "", since: float = 0, limit: int = -1
    ) -> list[Statement]:
        """Newest first. Each word is in the text, the user, the interface or the DAG id. No `user` means everyone."""
        where = "(?1 IS NULL OR user = ?1) AND ?2 IN ('', status) AND started >= ?3"
        where += " AND instr(lower(sql || ' ' || user || ' ' || interface || ' ' || dag_id), lower(?))" * len(words)
        rows = self._select(_COLUMNS, where, [user, status, since, *map(_storable, words)], limit)
        return [Statement(*row) for row in rows]

    def find(
        self, statement_id: str, user: str | None = None, since: float = 0
    ) -> tuple[Statement, dict[str, Any] | None] | None:
        """Return the statement, and its run as `packing` left it."""
        where = "(?1 IS NULL OR user = ?1) AND id = ? AND started >= ?"
        for *row, run in self._select(f"{_COLUMNS}, run_json", where, [user, statement_id, since], 1):
            return Statement(*row), json.loads(run)
        return None

    def _select(self, columns: str, where: str, values: Sequence[object], limit: int) -> list[Any]:
        rows: list[Any] = []
        with self._opened() as connection:
            query = f"SELECT {columns} FROM statements WHERE {where} AND expires >= ? ORDER BY started DESC LIMIT ?"
            rows += connection.execute(query, [*values, time.time(), limit]).fetchall()
        return rows

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """A failure skips the rest of the block."""
        with closing(self._connect()) as connection:
            try:
                with suppress(sqlite3.DatabaseError):  # the block will fail too
                    connection.executescript(_SCHEMA)
                with connection:
                    yield connection
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                    with suppress(OSError):
                        os.remove(self.path)  # it is never synced, so a power cut may damage it

    def _connect(self) -> sqlite3.Connection:
        """Without a folder of our own, a database in memory: it is empty, and forgets what is added."""
        with suppress(OSError, sqlite3.OperationalError):
            with suppress(FileExistsError):
                os.mkdir(self._directory, 0o700)
            folder = os.lstat(self._directory)
            if stat.S_ISDIR(folder.st_mode) and folder.st_uid == os.getuid():
                if folder.st_mode & 0o077:  # as after a chmod -R to share the warehouse
                    os.chmod(self._directory, 0o700)
                return sqlite3.connect(self.path, timeout=_WAIT_SECONDS)
        return sqlite3.connect(":memory:")


def _row(entry: Entry, described: bool, interface: str, owner: str) -> tuple[object, ...]:
    sql = without_secrets(entry.sql)
    is_secret = entry.holds_secret or sql != entry.sql  # then the plan or the error might repeat it
    lineage = trace((record.dag for record in entry.runs), entry.written)
    if entry.status != SUCCEEDED:
        lineage.written.clear()
    run = pack_run(entry.runs[-1]) if entry.runs else None
    if run and described and not is_secret:
        with suppress(Exception):  # a plan that cannot be worded must not fail a session whose statements succeeded
            run["words"] = describe_run(entry.runs[-1])
    error = "The message is not kept, since it may hold a secret." if is_secret and entry.error else entry.error
    return (
        *(entry.id, entry.started, entry.started + min(entry.days, 1_000_000) * _DAY, entry.user or owner, interface),
        *(entry.database, entry.status, entry.seconds, entry.rows, entry.borrows_rights),
        *(f"dag_{entry.id}" if run else "", _storable(sql), _storable(error and without_secrets(error))),
        *(_settings_json(entry.settings), _encode(vars(lineage)), _encode(run)),
    )


def _storable(text: str) -> str:
    text = text.strip()
    if len(text) > MAX_SQL_CHARACTERS:
        text = f"{text[:MAX_SQL_CHARACTERS]}\n-- Cut short: it had {len(text):,} characters."
    return text.encode(errors="replace").decode()


@lru_cache(maxsize=1)
def _settings_json(settings: tuple[tuple[str, str], ...]) -> str:
    return _encode(shown_settings(settings))
