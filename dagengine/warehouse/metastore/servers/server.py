"""A connection to a database server. One that was lost is opened again, unless locks or a transaction went with it."""

import hashlib
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from dagengine.warehouse.errors import WarehouseError
from formats import filesystem
from planner.settings.warehouse import DIRECTORY

CONNECT_SECONDS = 10
_CREATE_SECONDS = 60


@dataclass(frozen=True)
class Address:
    host: str
    port: int | None
    database: str
    user: str
    password: str = field(repr=False)
    options: Mapping[str, str] = field(repr=False)


class Server(ABC):
    """A `Connection` that also has named locks. They belong to the connection, so they die with its process."""

    key_type: str
    text_type: str
    for_update = " FOR UPDATE"
    _SCHEMA: str  # gives the schema in which tables are made

    def __init__(self, address: Address, root: str) -> None:
        self.name = f"{address.database} on {address.host or 'localhost'}{f':{address.port}' * bool(address.port)}"
        self._address = address
        self._root = root
        self._connection: Any = None
        self._busy = threading.Lock()
        self._in_transaction = False
        self._held: dict[object, str] = {}  # each lock, with the statement that releases it
        self._abandoned: list[object] = []

    @abstractmethod
    def _connect(self) -> Any:
        """Return a DB-API connection that commits each statement."""

    @abstractmethod
    def _is_lost(self) -> bool: ...

    @abstractmethod
    def _take(self, key: int, shared: bool) -> str | None:
        """Take a lock without waiting, and return the statement that releases it."""

    def run(self, statement: str, *parameters: object) -> list[Any]:
        try:
            with self._busy:
                return self._execute(statement.replace("?", "%s"), parameters)
        except WarehouseError:
            raise
        except Exception as error:  # the drivers share no base class, and raise plain errors for bad options
            cause = (
                " ".join(str(error.args[-1] if error.args else error).split()).rstrip(".") or "the connection is lost"
            )
            cause = cause.replace(self._address.password, "***") if self._address.password else cause
            raise WarehouseError(f"Cannot use the metastore {self.name}: {cause}.") from None
        finally:
            self._release_abandoned()

    def begin(self) -> None:
        self.run("BEGIN")
        self._in_transaction = True

    def commit(self) -> None:
        self.run("COMMIT")
        self._in_transaction = False

    def roll_back(self) -> None:
        if self._in_transaction:
            with suppress(WarehouseError):  # the server rolls back a lost connection's transaction
                self.run("ROLLBACK")
            self._in_transaction = False

    def close(self) -> None:
        with self._busy:
            self._held.clear()
            self._disconnect()
            self._connection = None

    def version(self) -> int:
        if "warehouse" not in self._tables():
            return 0
        for version, root in self.run("SELECT version, root FROM warehouse"):
            if filesystem.real_path(root) != filesystem.real_path(self._root):
                raise WarehouseError(
                    f"The metastore {self.name} belongs to the warehouse {root}, not to {self._root}. "
                    f"Start with --hiveconf {DIRECTORY.name}={root}"
                )
            return int(version)
        return 0

    def raise_version(self, version: int) -> None:
        self.run("UPDATE warehouse SET version = ? WHERE version < ?", version, version)

    @contextmanager
    def creating(self, version: int) -> Iterator[bool]:
        """MySQL commits each CREATE at once. So `warehouse` is made first and filled last, and a crash is resumed."""
        deadline = time.monotonic() + _CREATE_SECONDS
        while not (lock := self.try_lock("create", shared=False)):
            if time.monotonic() > deadline:
                raise WarehouseError(f"Waited {_CREATE_SECONDS} seconds for another session to create {self.name}.")
            time.sleep(0.05)
        try:
            if (tables := self._tables()) and "warehouse" not in tables:
                raise WarehouseError(
                    f"The database {self.name} holds other tables, such as {min(tables)}. "
                    "Give the metastore an empty one. Hive's own metastore cannot be used."
                )
            text = self.text_type
            self.run(f"CREATE TABLE IF NOT EXISTS warehouse (version INT PRIMARY KEY, root {text} NOT NULL)")
            self.run(f"CREATE TABLE IF NOT EXISTS notes (name {self.key_type.format(250)} PRIMARY KEY, note {text})")
            yield (is_new := not self.version())
            if is_new:
                self.run("INSERT INTO warehouse VALUES (?, ?)", version, self._root)
        finally:
            self.release(lock)

    def try_lock(self, name: str, shared: bool) -> object | None:
        """Return what to hand to `release`, or None if the lock is taken."""
        key = int.from_bytes(hashlib.sha256(ascii((self._schema, name)).encode()).digest()[:7])
        try:
            if not (release := self._take(key, shared)):
                return None
        except KeyboardInterrupt:  # it may have been granted, and only a new connection is sure not to have it
            self._disconnect()
            raise
        self._held[lock := object()] = release
        return lock

    def release(self, lock: object) -> None:
        if lock in self._held:
            try:
                self.run(self._held[lock])
            finally:
                self._held.pop(lock, None)

    def abandon(self, lock: object) -> None:
        """Release a lock for the garbage collector, which may be called in the middle of a statement."""
        self._abandoned.append(lock)
        self._release_abandoned()

    def _release_abandoned(self) -> None:
        while self._abandoned and not self._busy.locked():
            with suppress(WarehouseError, IndexError):
                self.release(self._abandoned.pop())

    @cached_property
    def _schema(self) -> str:
        return str(self.run(f"SELECT {self._SCHEMA}")[0][0])

    def _tables(self) -> list[str]:
        query = f"SELECT table_name FROM information_schema.tables WHERE table_schema = {self._SCHEMA}"
        return [name for (name,) in self.run(query)]

    def _execute(self, statement: str, parameters: tuple[object, ...]) -> list[Any]:
        if self._connection:
            try:
                return self._fetch(statement, parameters)
            except Exception:
                if not self._is_lost():
                    raise
        if self._held or self._in_transaction:
            raise WarehouseError(
                f"Lost the connection to the metastore {self.name}, and the statement's locks with it."
            )
        self._connection = self._connect()
        return self._fetch(statement, parameters)

    def _fetch(self, statement: str, parameters: tuple[object, ...]) -> list[Any]:
        with closing(self._connection.cursor()) as cursor:
            cursor.execute(statement, parameters)
            return list(cursor.fetchall()) if cursor.description else []

    def _disconnect(self) -> None:
        if self._connection and not self._is_lost():
            self._connection.close()
