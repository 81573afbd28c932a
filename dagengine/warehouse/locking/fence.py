"""Keeps two machines from moving files at the same time.

A machine that is cut off from a shared metastore loses the commit lock at once, but a move that it has begun goes on.
So whoever moves files also holds a second lock, which lies with the files, and the next machine waits for that.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from dagengine.warehouse.folders import Folders
from dagengine.warehouse.locking.locks import Locks
from dagengine.warehouse.locking.state import State, try_lock
from formats import filesystem
from formats.errors import FileError
from formats.stores.store import Entry, guarded

LEASE_SECONDS = 30.0
_RENEWALS = 10  # in that time
_WAITING_FOR = "a machine that lost its connection in a commit to stop moving files"


@contextmanager
def fenced(folders: Folders, state: State, locks: Locks) -> Iterator[None]:
    """For the holder of the commit lock. Within the block, each change to a file first checks that it still is."""
    second_lock = _file_lock(folders, locks) if folders.home == folders.root else _lease(folders, locks)
    with second_lock, guarded(state.confirm_locks):
        state.confirm_locks()  # so whoever gets the commit lock next is sure to find the second one
        yield


@contextmanager
def _file_lock(folders: Folders, locks: Locks) -> Iterator[None]:
    with closing(locks.wait(lambda: try_lock(os.path.join(folders.locks, "files")), _WAITING_FOR)):
        yield


@contextmanager
def _lease(folders: Folders, locks: Locks) -> Iterator[None]:
    """An object store has no locks. A lease is an object that its holder keeps rewriting, and deletes at the end."""
    store = filesystem.store_of(folders.root)
    folder = os.path.join(folders.root, ".dagengine", "leases")
    own = os.path.join(folder, os.urandom(8).hex())
    first_seen: dict[Entry, float] = {}
    done = threading.Event()

    def others_have_ended() -> bool | None:
        """Go by how long a lease stays the same, so that the machines' clocks need not agree."""
        asked = time.monotonic()
        others = filesystem.list_entries(folder)
        ages = [asked - first_seen.setdefault(lease, time.monotonic()) for lease in others]
        if any(age < LEASE_SECONDS for age in ages):
            done.wait(LEASE_SECONDS / 100)  # listings are not free
            return None
        for lease in others:
            store.remove(lease.path, [lease])
        return True

    def renew() -> None:
        while not done.wait(LEASE_SECONDS / _RENEWALS):
            with suppress(FileError):
                store.write(own, os.urandom(8))

    locks.wait(others_have_ended, _WAITING_FOR, extra_seconds=2 * LEASE_SECONDS)
    store.write(own, b"")
    (renewer := threading.Thread(target=renew, name="lease", daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        renewer.join()
        with suppress(FileError):  # then it expires
            store.remove(own, [Entry(own, False, 0, ())])
