"""Private folders in the system's temporary directory. Those of a process that was killed go at the next start."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from tempfile import TemporaryDirectory, gettempdir

_PREFIX = "dagengine-temporary-"


@contextmanager
def temporary_folder() -> Iterator[str]:
    """The folder is locked while it is in use, and a lock dies with its process."""
    delete_abandoned_folders()  # a cluster's worker starts no session
    while True:
        with ExitStack() as held:
            folder = held.enter_context(TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True))
            with suppress(FileNotFoundError):  # another process may take it for abandoned until it is locked
                held.enter_context(_locked(folder, fcntl.LOCK_SH))
            if os.path.exists(folder):
                yield folder
                return


@cache
def delete_abandoned_folders() -> None:
    """Only a process's first call does anything."""
    with suppress(OSError):
        for name in os.listdir(parent := gettempdir()):
            if name.startswith(_PREFIX):
                folder = os.path.join(parent, name)
                with suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB) as descriptor:
                    if os.fstat(descriptor).st_uid == os.getuid():
                        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: str, how: int) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, how)
        yield descriptor
    finally:
        os.close(descriptor)
