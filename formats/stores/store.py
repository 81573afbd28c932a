"""What every store implements, and what the stores share."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import BinaryIO, ClassVar, NamedTuple, Protocol, TypeVar

from formats.errors import FileError, OutageError, is_outage

T = TypeVar("T")
R = TypeVar("R")

REQUESTS_AT_ONCE = 16
STAGING_PREFIX = ".dagengine-staging-"  # of a remote directory that listings, copies and deletions pass over
GUARD: ContextVar[Callable[[], None] | None] = ContextVar("guard", default=None)


class Entry(NamedTuple):
    """A file or directory. `version` changes whenever a file's content may have."""

    path: str
    is_directory: bool
    size: int
    version: tuple[int, ...]
    modified: float = 0

    @property
    def name(self) -> str:
        return os.path.basename(self.path)


class Store(Protocol):
    """The local disk, or one bucket or host. Its methods take absolute paths or whole URLs."""

    is_local: ClassVar[bool] = False  # the operating system, Polars and mmap take its paths; it has links and locks
    is_slow: ClassVar[bool] = True  # a request mostly waits, so make few, and several at once
    renames: ClassVar[bool] = False  # without `rename`, a move copies each file and then deletes it
    has_directories: ClassVar[bool] = False  # if not, a directory comes with its first file and goes with its last

    def entry(self, path: str) -> Entry: ...
    def exists(self, path: str) -> bool: ...
    def is_directory(self, path: str) -> bool: ...
    def list_names(self, directory: str) -> list[str]: ...
    def list_entries(self, directory: str) -> list[Entry]: ...
    def open(self, file: Entry) -> BinaryIO: ...
    def write(self, path: str, data: bytes) -> None: ...
    def upload(self, local: str, path: str, /) -> None: ...
    def download(self, path: str, local: str, /) -> None: ...
    def copy(self, source: str, target: str, /) -> None: ...
    def make_directory(self, path: str) -> None: ...
    def remove_if_empty(self, directory: str) -> None: ...

    def walk(self, path: str) -> list[Entry]:
        """Return what is at a path or below it, parents first. A directory that holds something may be left out."""

    def remove(self, path: str, entries: Sequence[Entry] = ()) -> None:
        """Delete a file or a whole directory. A store that cannot rename deletes only `entries`, if there are any."""

    def rename(self, source: str, target: str) -> bool:
        """Move a file or directory atomically. False says that a directory's entries have to be moved one by one."""
        return False

    def check_deletable(self, path: str) -> None:
        """Fail unless what is about to be put at a free path could be found and deleted again."""
        return


@contextmanager
def reporting(action: str, path: str) -> Iterator[None]:
    """Turn the operating system's refusal into an error that names the file."""
    try:
        yield
    except OSError as error:
        kind = OutageError if is_outage(error) else FileError
        raise kind(f"Cannot {action} {path}: {error.strerror or error}.") from error


@contextmanager
def guarded(check: Callable[[], None]) -> Iterator[None]:
    """Within the block, `check` is called before each part of a move and each change to a store, and may raise."""
    token = GUARD.set(check)
    try:
        yield
    finally:
        GUARD.reset(token)


def check_guard() -> None:
    if check := GUARD.get():
        check()


def in_parallel(request: Callable[[T], R], items: Iterable[T], at_least: int = 2) -> list[R]:
    """Make requests several at a time. After a failure none is begun, and none is left running."""
    if len(items := list(items)) < at_least:
        return list(map(request, items))
    from concurrent.futures import ThreadPoolExecutor

    context = copy_context()  # which has the session's stores and the guard
    pool = ThreadPoolExecutor(REQUESTS_AT_ONCE, "store")
    try:
        return list(pool.map(lambda item: context.copy().run(request, item), items))
    finally:
        pool.shutdown(cancel_futures=True)
