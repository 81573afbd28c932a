"""Locks and notes on the metastore's server. They have a connection of their own, outside of any transaction."""

import weakref
from contextlib import suppress

from dagengine.warehouse.errors import WarehouseError
from dagengine.warehouse.locking.state import Lock
from dagengine.warehouse.metastore.servers.server import Server


class ServerState:
    def __init__(self, server: Server) -> None:
        self._server = server

    def try_lock(self, name: str, shared: bool = False) -> Lock | None:
        lock = self._server.try_lock(name, shared)
        return _Held(self._server, lock, shared) if lock else None

    def may_be_locked(self, name: str) -> bool:
        return True

    def confirm_locks(self) -> None:
        self._server.run("SELECT 1")

    def notes(self, folder: str) -> list[str]:
        query = "SELECT name FROM notes WHERE name > ? AND name < ? ORDER BY name"
        return [name for (name,) in self._server.run(query, folder + "/", folder + "0")]

    def read(self, note: str) -> bytes:
        return "".join(text for (text,) in self._server.run("SELECT note FROM notes WHERE name = ?", note)).encode()

    def write(self, note: str, data: bytes, durable: bool = False) -> None:
        self.remove(note)
        self._server.run("INSERT INTO notes VALUES (?, ?)", note, data.decode())

    def remove(self, note: str, durable: bool = False) -> None:
        self._server.run("DELETE FROM notes WHERE name = ?", note)

    def close(self) -> None:
        self._server.close()


class _Held:
    def __init__(self, server: Server, lock: object, shared: bool) -> None:
        self._server, self._lock, self._shared = server, lock, shared
        self._finalizer = weakref.finalize(self, server.abandon, lock)

    def close(self) -> None:
        """A reader whose lock was lost may have seen half a commit, and fails. A writer's transaction spoke for it."""
        if self._finalizer.detach():
            with suppress(*() if self._shared else (WarehouseError,)):
                self._server.release(self._lock)
