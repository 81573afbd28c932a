"""Records the staging and trash directories in remote stores, so that a later session can delete them."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress

from dagengine.warehouse.locking.locks import Locks
from dagengine.warehouse.locking.state import State
from dagengine.warehouse.trash import is_expired
from formats import filesystem
from formats.errors import HiveError
from formats.stores.store import STAGING_PREFIX

_STAGED, _CHECKPOINTS = "staged", "bins"


@contextmanager
def staging(
    state: State, locks: Locks, location: str, using_stores: Callable[[], filesystem.using_stores]
) -> Iterator[str]:
    """Name a hidden directory inside a location, which is the one place there that a writer is sure to be allowed."""
    note = f"{_STAGED}/{(name := os.urandom(8).hex())}"
    directory = os.path.join(location, STAGING_PREFIX + name)
    state.write(note, b"")
    with closing(locks.own(note)):
        state.write(note, directory.encode())
        try:
            yield directory
        finally:
            with suppress(HiveError), using_stores():  # the note stays for a later sweep
                filesystem.remove(directory)
                filesystem.remove_if_empty(directory)  # some stores have made a real directory of it
                state.remove(note)


def record_checkpoint(state: State, directory: str) -> None:
    """Remember a directory of the trash, whose name says when it expires."""
    name = hashlib.sha256(directory.encode()).hexdigest()[:16]
    if not state.read(note := f"{_CHECKPOINTS}/{name}"):
        state.write(note, directory.encode())


def sweep(state: State, buckets: Collection[str]) -> None:
    """Delete expired trash and what dead sessions staged, but only in buckets that this session knows how to reach."""
    for note in (*state.notes(_STAGED), *state.notes(_CHECKPOINTS)):
        directory = state.read(note).decode()
        if not any(filesystem.same_store(directory, bucket) for bucket in buckets):
            continue
        if note.startswith(_CHECKPOINTS) and not is_expired(os.path.basename(directory)):
            continue
        if lock := state.try_lock(note):
            with closing(lock), suppress(HiveError):
                filesystem.remove(directory)
                state.remove(note)
