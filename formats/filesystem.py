"""The one way to table files. A path is a string, and no caller counts on a directory's move being atomic.

A path is local, or a URL such as `s3a://bucket/key`. Functions that open a file for writing take only local ones.
"""

from __future__ import annotations

import errno
import fcntl
import io
import os
import shutil
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, TypeVar

from formats.errors import FileError, OutageError, is_outage

if TYPE_CHECKING:
    from formats.stores import Store

T = TypeVar("T")
R = TypeVar("R")

S3_SCHEMES = ("s3", "s3a", "s3n")  # three names for the same objects
STAGING_PREFIX = ".dagengine-staging-"  # of a remote directory that listings and moves pass over
STORES: ContextVar[Callable[[str], Store]] = ContextVar("stores")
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


@contextmanager
def reporting(action: str, path: str) -> Iterator[None]:
    """Turn the operating system's refusal into an error that names the file."""
    try:
        yield
    except OSError as error:
        kind = OutageError if is_outage(error) else FileError
        raise kind(f"Cannot {action} {path}: {error.strerror or error}.") from error


class reaching:  # a class, since a generator would cost every statement several times as much
    """Within the block, this thread finds the store of each `scheme://bucket` through `stores`."""

    def __init__(self, stores: Callable[[str], Store]) -> None:
        self._stores = stores

    def __enter__(self) -> None:
        self._token = STORES.set(self._stores)

    def __exit__(self, *_: object) -> None:
        STORES.reset(self._token)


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


def is_remote(path: str) -> bool:
    return path[:1] != "/" and "://" in path


def bucket_of(path: str) -> str:
    """Return a URL's `scheme://bucket`, and nothing for a local path."""
    return "/".join(path.split("/", 3)[:3]) if is_remote(path) else ""


def store_of(path: str) -> Store:
    return STORES.get()(bucket_of(path))


def same_store(one: str, other: str) -> bool:
    return spellings(bucket_of(one)) == spellings(bucket_of(other))


def spellings(path: str) -> list[str]:
    """Return every way to write a path, the standard one first."""
    scheme, _, rest = path.partition("://")
    return [f"{each}://{rest}" for each in S3_SCHEMES] if rest and scheme in S3_SCHEMES else [path]


def uri(path: str) -> str:
    return path if is_remote(path) else f"file:{path}"


def normalize(path: str) -> str:
    """Resolve `.`, `..` and doubled slashes by name. `..` stops at a bucket."""
    if bucket := bucket_of(path):
        return bucket + os.path.normpath("/" + path[len(bucket) :].lstrip("/")).rstrip("/")
    return os.path.normpath(path)


def for_each(action: Callable[[T], R], items: Iterable[T], remote: bool) -> list[R]:
    """Act on each item. Remote requests mostly wait, so several run at once."""
    if not remote:
        return list(map(action, items))
    from formats.stores import side_by_side

    return side_by_side(action, items)


def is_within(path: str, directory: str) -> bool:
    """Say whether a path is the directory or lies below it, by their names alone."""
    return path == directory or path.startswith(directory.rstrip("/") + "/")


def parents(path: str) -> Iterator[str]:
    top = bucket_of(path)
    while path != top and path != (path := os.path.dirname(path)):
        yield path


def exists(path: str) -> bool:
    return bool(store_of(path).find(path)) if is_remote(path) else os.path.lexists(path)


def is_directory(path: str) -> bool:
    if is_remote(path):
        return bool((found := store_of(path).find(path)) and found.is_directory)
    return os.path.isdir(path)


def real_path(path: str) -> str:
    return spellings(path)[0] if is_remote(path) else os.path.realpath(path)


def real_entry(path: str) -> str:
    """Resolve the links in a path's directory, but not a link that the path itself names."""
    if is_remote(path):
        return real_path(path)
    return os.path.join(real_path(os.path.dirname(path)), os.path.basename(path))


def entry(path: str) -> Entry:
    if is_remote(path):
        if not (found := store_of(path).find(path)):
            raise FileError(f"Cannot read {path}: No such file or directory.")
        return found
    with reporting("read", path):
        status = os.stat(path)
    version = (status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    return Entry(path, stat.S_ISDIR(status.st_mode), status.st_size, version, status.st_mtime)


def list_names(directory: str) -> list[str]:
    """Return a directory's names in order; none if there is no such directory."""
    if is_remote(directory):
        return [each.name for each in list_entries(directory)]
    with reporting("list", directory), suppress(FileNotFoundError, NotADirectoryError):
        return sorted(os.listdir(directory))
    return []


def name_test(directory: str) -> Callable[[str], bool]:
    """Return a test of whether a name is taken in a directory. A disk is asked each time, and a store only once."""
    if is_remote(directory):
        return set(list_names(directory)).__contains__
    return lambda name: exists(os.path.join(directory, name))


def list_entries(directory: str) -> list[Entry]:
    if not is_remote(directory):
        paths = [os.path.join(directory, name) for name in list_names(directory)]
        return [entry(path) if os.path.exists(path) else Entry(path, False, 0, ()) for path in paths]  # a broken link
    # A directory hides an object of its own name, which some programs write to mark it.
    found = {each.name: each for each in sorted(store_of(directory).children(directory))}
    return [each for name, each in found.items() if name.strip(".") and not name.startswith(STAGING_PREFIX)]


def subdirectories(directory: str) -> list[str]:
    if is_remote(directory):
        return [each.path for each in list_entries(directory) if each.is_directory]
    return list(filter(os.path.isdir, (os.path.join(directory, name) for name in list_names(directory))))


def glob(pattern: str) -> list[str]:
    """Return the paths that match one of Hadoop's patterns, which have `*`, `?`, `[a-z]` and `{a,b}`."""
    from glob import glob as matches

    if exists(pattern):
        return [pattern]
    before, closed, after = pattern.partition("}")
    start, opened, choices = before.rpartition("{")
    if opened and closed:
        return sorted({path for choice in choices.split(",") for path in glob(start + choice + after)})
    if is_remote(pattern):
        from formats.stores import trees

        return trees.glob(pattern.replace("[^", "[!"))
    return sorted(matches(pattern.replace("[^", "[!")))


def open_input(path: str) -> BinaryIO:
    if is_remote(path):
        return store_of(path).open(entry(path))
    with reporting("read", path):
        return open(path, "rb")


def open_output(path: str) -> BinaryIO:
    with reporting("write", path):
        return open(path, "wb")


class _QuietFile(io.FileIO):
    error: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.error = error
            return len(data)


@contextmanager
def open_native_output(path: str) -> Iterator[BinaryIO]:
    """Open a file for a C++ library that would abort the process on a full disk. The error comes at the end."""
    with reporting("write", path):
        with io.BufferedWriter(file := _QuietFile(path, "wb")) as sink:
            yield sink
        if file.error:
            raise file.error


def read_bytes(path: str, start: int = 0, length: int = -1) -> bytes:
    with reporting("read", path), open_input(path) as file:
        file.seek(start)
        return file.read(length)


def write_bytes(path: str, data: bytes) -> None:
    with reporting("write", path), open(path, "wb") as file:
        file.write(data)


DISPOSABLE: set[str] = set()  # directories that need not survive a power cut, such as a test's warehouse


def is_disposable(path: str) -> bool:
    return any(is_within(path, directory) for directory in DISPOSABLE.copy())


def sync(path: str) -> None:
    """Wait until a file's content, or a directory's list of names, is on the disk."""
    if is_remote(path) or is_disposable(path):
        return
    with reporting("write", path):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            sync_descriptor(descriptor)
        finally:
            os.close(descriptor)


def sync_descriptor(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's own cache, and only F_FULLFSYNC survives a power cut."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full_sync)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):  # as on a network share
                raise
    os.fsync(descriptor)


def sync_all(paths: Collection[str]) -> None:
    """Sync many paths side by side, which lets the disk serve them with one flush."""
    if len(paths) <= 4:
        for path in paths:
            sync(path)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(sync, paths))


def make_directory(path: str, private: bool = False) -> None:
    if is_remote(path):
        store_of(path).make_directory(path)
        return
    with reporting("create the directory", path):
        os.makedirs(path, 0o700 if private else 0o777, exist_ok=True)


def copy(source: str, target: str) -> None:
    """Copy a file or a whole directory, from any store to any other."""
    if is_remote(source) or is_remote(target):
        from formats.stores import trees

        trees.copy(trees.walk(source) or [entry(source)], source, target)
        return
    with reporting(f"copy {source} to", target):
        (shutil.copytree if is_directory(source) else shutil.copyfile)(source, target)


def link(source: str, target: str) -> None:
    """Make `target` another name for `source`, leaving `source` untouched. A remote file is fetched."""
    if is_remote(source):
        store_of(source).download(source, target)
        return
    with reporting("create", target):
        os.symlink(source, target)


def move(source: str, target: str) -> None:
    """Move a file, or merge a directory into `target`, whose parent exists. Both lie in one store.

    However this is interrupted, each file is whole in at least one place, and `move_back` undoes it.
    """
    if is_remote(source):
        from formats.stores import trees

        trees.move(source, target)
        return
    check_guard()
    with reporting(f"move {source} to", target):
        try:
            os.rename(source, target)
        except OSError as error:
            if error.errno not in (errno.EXDEV, errno.ENOTEMPTY, errno.EEXIST):
                raise
            _move_by_copying(source, target)


def move_back(source: str, target: str) -> None:
    """Undo as much of `move(source, target)` as was done. This too may be interrupted and repeated."""
    if is_remote(source):
        from formats.stores import trees

        trees.move_back(source, target)
        return
    remove(_unfinished(target))
    if not exists(target):
        return
    if _is_tree(target) and _is_tree(source):
        for name in list_names(target):
            if name == _UNFINISHED:
                remove(os.path.join(target, name))
            else:
                move_back(os.path.join(source, name), os.path.join(target, name))
        remove_if_empty(target)
    elif exists(source):
        remove(target)
    else:
        make_directory(os.path.dirname(source))
        move(target, source)


def remove(path: str) -> None:
    """Delete a file or a whole directory for good, if it is there. Links are not followed."""
    if is_remote(path):
        from formats.stores import trees

        trees.remove(path)
        return
    with reporting("delete", path):
        if _is_tree(path):
            shutil.rmtree(path)
        elif exists(path):
            os.unlink(path)


def remove_if_empty(directory: str) -> None:
    if is_remote(directory):
        from formats.stores import trees

        trees.remove_if_empty(directory)
        return
    with suppress(OSError):
        os.rmdir(directory)


_UNFINISHED = ".dagengine-unfinished-copy"


def _unfinished(target: str) -> str:
    return os.path.join(os.path.dirname(target), _UNFINISHED)


def _is_tree(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _move_by_copying(source: str, target: str) -> None:
    if _is_tree(source):
        make_directory(target)
        for name in list_names(source):
            move(os.path.join(source, name), os.path.join(target, name))
        os.rmdir(source)
        return
    partial = _unfinished(target)
    remove(partial)
    shutil.copy2(source, partial, follow_symlinks=False)
    if not os.path.islink(partial):
        sync(partial)
    check_guard()
    os.rename(partial, target)
    sync(os.path.dirname(target))
    check_guard()
    os.unlink(source)
