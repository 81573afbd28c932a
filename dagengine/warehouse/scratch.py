"""A session's private directory, for staged files, temporary tables and whatever its queries put on disk."""

import os
import weakref
from contextlib import closing, suppress
from itertools import count

from dagengine.warehouse.folders import Folders
from dagengine.warehouse.locking.state import Lock, try_lock
from formats import filesystem
from formats.errors import FileError
from formats.stores.store import reporting

_LOCK_SUFFIX = ".lock"


class Scratch:
    def __init__(self, folders: Folders) -> None:
        lock = None
        # Another session's sweep may take a lock file away between its creation and its locking.
        while not (lock and filesystem.exists(self._directory + _LOCK_SUFFIX)):
            self._directory: str = os.path.join(folders.scratch, os.urandom(8).hex())
            lock = try_lock(self._directory + _LOCK_SUFFIX)
        self.close = weakref.finalize(self, _remove, self._directory, lock)
        self._numbers = count()
        with reporting("create the directory", self._directory):
            os.makedirs(self._directory, 0o700, exist_ok=True)

    def new_directory(self) -> str:
        directory = os.path.join(self._directory, str(next(self._numbers)))
        filesystem.make_directory(directory)
        return directory


def delete_abandoned(folders: Folders) -> None:
    """Delete the directories of sessions that died."""
    for name in {name.removesuffix(_LOCK_SUFFIX) for name in filesystem.list_names(folders.scratch)}:
        directory = os.path.join(folders.scratch, name)
        if lock := try_lock(directory + _LOCK_SUFFIX):
            _remove(directory, lock)


def _remove(directory: str, lock: Lock) -> None:
    with closing(lock), suppress(FileError):  # another user's, or still in use by a task: a later sweep takes it
        filesystem.remove(directory)
        filesystem.remove(directory + _LOCK_SUFFIX)
