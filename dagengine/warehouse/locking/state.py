"""What sessions share beside the metastore: locks, and notes such as the journal's. By default both are files."""

import fcntl
import os
from typing import Protocol

from formats import filesystem
from formats.errors import FileError
from formats.stores.store import reporting


class Lock(Protocol):
    def close(self) -> None:
        """Release it. That also happens when it is garbage, and when its process dies."""


class State(Protocol):
    """A lock or a note is called `folder/name`."""

    def try_lock(self, name: str, shared: bool = False) -> Lock | None:
        """Return the lock, or None if it is taken."""

    def may_be_locked(self, name: str) -> bool: ...

    def confirm_locks(self) -> None:
        """Fail if the locks that were taken are no longer held."""

    def notes(self, folder: str) -> list[str]:
        """Return the whole names of a folder's notes, in order."""

    def read(self, note: str) -> bytes:
        """Return nothing for a note that is gone."""

    def write(self, note: str, data: bytes, durable: bool = False) -> None: ...

    def remove(self, note: str, durable: bool = False) -> None: ...

    def close(self) -> None: ...


def try_lock(path: str, shared: bool = False) -> Lock | None:
    """Each holder opens its own file, so threads exclude each other as processes do."""
    with reporting("lock", path):
        file = os.fdopen(os.open(path, os.O_RDONLY | os.O_CREAT, 0o666), "rb", buffering=0)
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            return None
    return file


class DirectoryState:
    def __init__(self, directory: str) -> None:
        self._prefix = directory + "/"

    def try_lock(self, name: str, shared: bool = False) -> Lock | None:
        return try_lock(self._prefix + name, shared)

    def may_be_locked(self, name: str) -> bool:
        return filesystem.exists(self._prefix + name)

    def confirm_locks(self) -> None:
        """A file's lock lasts as long as its process."""

    def notes(self, folder: str) -> list[str]:
        return [f"{folder}/{name}" for name in filesystem.list_names(self._prefix + folder)]

    def read(self, note: str) -> bytes:
        try:
            return filesystem.read_bytes(self._prefix + note)
        except FileError:
            if filesystem.exists(self._prefix + note):
                raise
            return b""

    def write(self, note: str, data: bytes, durable: bool = False) -> None:
        if not filesystem.exists(folder := os.path.dirname(path := self._prefix + note)):
            filesystem.make_directory(folder)
        filesystem.write_bytes(path, data)
        if durable:
            filesystem.sync(path, folder)

    def remove(self, note: str, durable: bool = False) -> None:
        filesystem.remove(path := self._prefix + note)
        if durable:
            filesystem.sync(os.path.dirname(path))

    def close(self) -> None:
        """Nothing stays open."""
