"""File operations by path. Each finds the path's store, and does what that store's capabilities allow.

A path is local, or a URL such as `s3a://bucket/key`. Functions that open a file for writing take only local ones.
"""

import io
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from fnmatch import fnmatchcase
from typing import Any, BinaryIO

from formats.errors import FileError
from formats.stores.local import LOCAL, UNFINISHED_COPY, sync_path
from formats.stores.store import Entry, R, Store, T, check_guard, in_parallel, reporting

S3_SCHEMES = ("s3", "s3a", "s3n")  # three names for the same objects
STORES: ContextVar[Callable[[str], Store]] = ContextVar("stores")


class using_stores:  # a class, since a generator would cost every statement several times as much
    """Within the block, this thread finds the store of each `scheme://bucket` through `stores`."""

    def __init__(self, stores: Callable[[str], Store]) -> None:
        self._stores = stores

    def __enter__(self) -> None:
        self._token = STORES.set(self._stores)

    def __exit__(self, *_: object) -> None:
        STORES.reset(self._token)


def is_local(path: str) -> bool:
    """Say by the name alone whether the operating system takes a path. For all else, ask the path's store."""
    return path[:1] == "/" or "://" not in path


def bucket_of(path: str) -> str:
    """Return a URL's `scheme://bucket`, and nothing for a local path."""
    return "" if is_local(path) else "/".join(path.split("/", 3)[:3])


def store_of(path: str) -> Store:
    return LOCAL if is_local(path) else STORES.get()(bucket_of(path))


def same_store(one: str, other: str) -> bool:
    return aliases(bucket_of(one)) == aliases(bucket_of(other))


def aliases(path: str) -> list[str]:
    """Return every way to write a path, the standard one first."""
    scheme, _, rest = path.partition("://")
    return [f"{each}://{rest}" for each in S3_SCHEMES] if rest and scheme in S3_SCHEMES else [path]


def uri(path: str) -> str:
    return f"file:{path}" if is_local(path) else path


def normalize(path: str) -> str:
    """Resolve `.`, `..` and doubled slashes by name. `..` stops at a bucket."""
    if bucket := bucket_of(path):
        return bucket + os.path.normpath("/" + path[len(bucket) :].lstrip("/")).rstrip("/")
    return os.path.normpath(path)


def for_each(action: Callable[[T], R], items: Collection[T], path_of: Callable[[T], str] = str) -> list[R]:
    """Act on each path, or item with a path. If a store is slow, act on several at once."""
    is_slow = any(store_of(path_of(item)).is_slow for item in items)
    return in_parallel(action, items) if is_slow else list(map(action, items))


def is_within(path: str, directory: str) -> bool:
    """Say whether a path is the directory or lies below it, by their names alone."""
    return path == directory or path.startswith(directory.rstrip("/") + "/")


def parents(path: str) -> Iterator[str]:
    top = bucket_of(path)
    while path != top and path != (path := os.path.dirname(path)):
        yield path


def exists(path: str) -> bool:
    return store_of(path).exists(path)


def is_directory(path: str) -> bool:
    return store_of(path).is_directory(path)


def real_path(path: str) -> str:
    return os.path.realpath(path) if is_local(path) else aliases(path)[0]


def real_entry(path: str) -> str:
    """Resolve the links in a path's directory, but not a link that the path itself names."""
    directory, name = os.path.split(path)
    return os.path.join(real_path(directory), name) if is_local(path) else real_path(path)


def entry(path: str) -> Entry:
    return store_of(path).entry(path)


def list_names(directory: str) -> list[str]:
    """Return a directory's names in order; none if there is no such directory."""
    return store_of(directory).list_names(directory)


def list_entries(directory: str) -> list[Entry]:
    return store_of(directory).list_entries(directory)


def name_test(directory: str) -> Callable[[str], bool]:
    """Return a test of whether a name is taken in a directory. A slow store is asked only once."""
    if store_of(directory).is_slow:
        return set(list_names(directory)).__contains__
    return lambda name: exists(os.path.join(directory, name))


def subdirectories(directory: str) -> list[str]:
    if store_of(directory).is_slow:
        return [each.path for each in list_entries(directory) if each.is_directory]
    return list(filter(is_directory, (os.path.join(directory, name) for name in list_names(directory))))


def glob(pattern: str) -> list[str]:
    """Return the paths that match one of Hadoop's patterns, which have `*`, `?`, `[a-z]` and `{a,b}`."""
    from glob import glob as matches

    if exists(pattern):
        return [pattern]
    before, closed, after = pattern.partition("}")
    start, opened, choices = before.rpartition("{")
    if opened and closed:
        return sorted({path for choice in choices.split(",") for path in glob(start + choice + after)})
    pattern = pattern.replace("[^", "[!")
    if is_local(pattern):
        return sorted(matches(pattern))
    paths = [bucket := bucket_of(pattern)]
    for part in pattern[len(bucket) :].split("/")[1:]:
        if set(part).isdisjoint("*?["):
            paths = [os.path.join(path, part) for path in paths]
        else:  # only a part with a wildcard costs a listing
            listings = zip(paths, for_each(list_names, paths), strict=True)
            paths = [
                os.path.join(path, name)
                for path, names in listings
                for name in names
                if fnmatchcase(name, part) and (part.startswith(".") or not name.startswith("."))
            ]
    return [path for path, there in zip(paths, for_each(exists, paths), strict=True) if there]


def open_input(path: str) -> BinaryIO:
    return store_of(path).open(entry(path))


def open_output(path: str) -> BinaryIO:
    with reporting("write", path):
        return open(path, "wb")


class _DeferredErrorFile(io.FileIO):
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
        with io.BufferedWriter(file := _DeferredErrorFile(path, "wb")) as sink:
            yield sink
        if file.error:
            raise file.error


def read_bytes(path: str, start: int = 0, length: int = -1) -> bytes:
    with reporting("read", path), open_input(path) as file:
        file.seek(start)
        return file.read(length)


def write_bytes(path: str, data: bytes) -> None:
    store_of(path).write(path, data)


def sync(*paths: str) -> None:
    """Sync local paths. Many go in parallel, which lets the disk serve them with one flush."""
    in_parallel(sync_path, filter(is_local, paths), at_least=5)


def make_directory(path: str) -> None:
    store_of(path).make_directory(path)


def copy(source: str, target: str) -> None:
    """Copy a file or a whole directory, from any store to any other."""
    if is_local(source) and is_local(target):
        LOCAL.copy(source, target)
    else:
        _copy_entries(store_of(source).walk(source) or [entry(source)], source, target)


def link(source: str, target: str) -> None:
    """Make `target` another name for `source`, leaving `source` untouched. A remote file is fetched."""
    if is_local(source):
        with reporting("create", target):
            os.symlink(source, target)
    else:
        store_of(source).download(source, target)


def move(source: str, target: str) -> None:
    """Move a file, or merge a directory into `target`, whose parent exists. Both lie in one store.

    However this is interrupted, each file is whole in at least one place, and `move_back` undoes it.
    """
    if not (store := store_of(source)).renames:
        _copy_entries(entries := store.walk(source) or [entry(source)], source, target)
        store.remove(source, entries)
        return
    check_guard()
    if not store.rename(source, target):  # the target directory is in use, or on another disk
        make_directory(target)
        for name in list_names(source):
            move(os.path.join(source, name), os.path.join(target, name))
        with reporting(f"move {source} to", target):
            (os.rmdir if store.is_local else store.remove_if_empty)(source)


def move_back(source: str, target: str) -> None:
    """Undo as much of `move(source, target)` as was done. This too may be interrupted and repeated."""
    if not (store := store_of(source)).renames:
        if moved := store.walk(target):  # a source is deleted only once its copy is whole, so one that is left stays
            left = {each.path[len(source) :] for each in store.walk(source)}
            _copy_entries([each for each in moved if each.path[len(target) :] not in left], target, source)
            store.remove(target, moved)
        return
    remove(os.path.join(os.path.dirname(target), UNFINISHED_COPY))
    if not exists(target):
        return
    if all(is_directory(path) and not os.path.islink(path) for path in (source, target)):
        for name in list_names(target):
            move_back(os.path.join(source, name), os.path.join(target, name))
        remove_if_empty(target)
    elif exists(source):
        remove(target)
    else:
        make_directory(os.path.dirname(source))
        move(target, source)


def remove(path: str) -> None:
    """Delete a file or a whole directory for good, if it is there. Links are not followed."""
    store_of(path).remove(path)


def remove_if_empty(directory: str) -> None:
    store_of(directory).remove_if_empty(directory)


def _copy_entries(entries: Sequence[Entry], source: str, target: str) -> None:
    """Copy entries that lie at or below `source` to the same places below `target`."""

    def copy_entry(found: Entry) -> None:
        path = target + found.path[len(source) :]
        if found.is_directory:
            make_directory(path)
            return
        if store_of(path).has_directories:
            make_directory(os.path.dirname(path))
        _copy_file(found.path, path)
        sync(path, os.path.dirname(path))

    for found in entries:
        if {".", ".."} & set(found.path[len(source) :].split("/")):
            raise FileError(f"Cannot copy {found.path}: its name leads out of its directory.")
    in_parallel(copy_entry, entries)


def _copy_file(source: str, target: str) -> None:
    if is_local(source):
        store_of(target).upload(source, target)
    elif is_local(target):
        store_of(source).download(source, target)
    elif same_store(source, target):
        store_of(target).copy(source, target)
    else:
        from formats.stores.temporary import temporary_folder

        with temporary_folder() as directory:
            _copy_file(source, downloaded := os.path.join(directory, "file"))
            _copy_file(downloaded, target)
