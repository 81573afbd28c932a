"""Copying, moving and deleting whole directories where there is no rename: one object at a time, several at once."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

from formats import filesystem
from formats.errors import FileError
from formats.filesystem import STAGING_PREFIX, Entry, is_remote, store_of
from formats.stores.store import side_by_side
from formats.temporary import temporary_folder


def walk(path: str) -> list[Entry]:
    """Return what is at a path or below it, parents first, but not what running statements have staged there."""
    if is_remote(path):
        return [each for each in store_of(path).walk(path) if f"/{STAGING_PREFIX}" not in each.path[len(path) :]]
    found = filesystem.entry(path)
    return [found, *(each for name in filesystem.list_names(path) for each in walk(os.path.join(path, name)))]


def copy_file(source: str, target: str) -> None:
    if not is_remote(source):
        store_of(target).upload(source, target)
    elif not is_remote(target):
        store_of(source).download(source, target)
    elif filesystem.same_store(source, target):
        store_of(target).copy(source, target)
    else:
        with temporary_folder() as directory:
            copy_file(source, passing := os.path.join(directory, "file"))
            copy_file(passing, target)


def copy(entries: Sequence[Entry], source: str, target: str) -> None:
    """Copy entries that lie at or below `source` to the same places below `target`."""

    def copy_one(found: Entry) -> None:
        path = target + found.path[len(source) :]
        if found.is_directory:
            filesystem.make_directory(path)
            return
        if not is_remote(path):
            filesystem.make_directory(os.path.dirname(path))
        copy_file(found.path, path)
        filesystem.sync_all([path, os.path.dirname(path)])

    for found in entries:
        if {".", ".."} & set(found.path[len(source) :].split("/")):
            raise FileError(f"Cannot copy {found.path}: its name leads out of its directory.")
    side_by_side(copy_one, entries)


def move(source: str, target: str) -> None:
    entries = walk(source) or [filesystem.entry(source)]
    copy(entries, source, target)
    _delete(entries)


def move_back(source: str, target: str) -> None:
    """A source is deleted only once its copy is whole, so one that is still there needs no restoring."""
    if moved := walk(target):
        left = {each.path[len(source) :] for each in walk(source)}
        copy([each for each in moved if each.path[len(target) :] not in left], target, source)
        _delete(moved)


def check_undoable(target: str) -> None:
    """Fail unless what is about to be put at a free path could be found and deleted again."""
    if not walk(target):
        store_of(target).delete(Entry(target, False, 0, ()))


def remove(path: str) -> None:
    _delete(walk(path))


def remove_if_empty(directory: str) -> None:
    store = store_of(directory)
    if directory != store.bucket and not store.children(directory):
        store.delete(Entry(directory, True, 0, ()))


def glob(pattern: str) -> list[str]:
    """List only the directories in which a part of the pattern has a wildcard."""
    paths = [bucket := filesystem.bucket_of(pattern)]
    for part in pattern[len(bucket) :].split("/")[1:]:
        if set(part).isdisjoint("*?["):
            paths = [os.path.join(path, part) for path in paths]
        else:
            listings = zip(paths, side_by_side(filesystem.list_names, paths), strict=True)
            paths = [
                os.path.join(path, name)
                for path, names in listings
                for name in names
                if fnmatchcase(name, part) and (part.startswith(".") or not name.startswith("."))
            ]
    return [path for path, there in zip(paths, side_by_side(filesystem.exists, paths), strict=True) if there]


def _delete(entries: Sequence[Entry]) -> None:
    side_by_side(lambda file: store_of(file.path).delete(file), [each for each in entries if not each.is_directory])
    for depth in sorted({each.path.count("/") for each in entries if each.is_directory}, reverse=True):
        side_by_side(remove_if_empty, [e.path for e in entries if e.is_directory and e.path.count("/") == depth])
