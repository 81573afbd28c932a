"""The one way to table files. A path is a string, and no caller counts on a directory's move being atomic.

That leaves room for object stores. Today every path is local.
"""

import errno
import io
import os
import shutil
import stat
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, NamedTuple

from formats.errors import FileError


class Entry(NamedTuple):
    """A file or directory. `version` changes whenever a file's content may have."""

    path: str
    is_directory: bool
    size: int
    version: tuple[int, ...]

    @property
    def name(self) -> str:
        return os.path.basename(self.path)


@contextmanager
def reporting(action: str, path: str) -> Iterator[None]:
    """Turn the operating system's refusal into an error that names the file."""
    try:
        yield
    except OSError as error:
        raise FileError(f"Cannot {action} {path}: {error.strerror or error}.") from error


def is_within(path: str, directory: str) -> bool:
    """Say whether a path is the directory or lies below it, by their names alone."""
    return path == directory or path.startswith(directory.rstrip("/") + "/")


def parents(path: str) -> Iterator[str]:
    while path != (path := os.path.dirname(path)):
        yield path


def exists(path: str) -> bool:
    return os.path.lexists(path)


def is_directory(path: str) -> bool:
    return os.path.isdir(path)


def real_path(path: str) -> str:
    return os.path.realpath(path)


def real_entry(path: str) -> str:
    """Resolve the links in a path's directory, but not a link that the path itself names."""
    return os.path.join(real_path(os.path.dirname(path)), os.path.basename(path))


def entry(path: str) -> Entry:
    with reporting("read", path):
        status = os.stat(path)
    version = (status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    return Entry(path, stat.S_ISDIR(status.st_mode), status.st_size, version)


def list_names(directory: str) -> list[str]:
    """Return a directory's names in order; none if there is no such directory."""
    with reporting("list", directory), suppress(FileNotFoundError, NotADirectoryError):
        return sorted(os.listdir(directory))
    return []


def glob(pattern: str) -> list[str]:
    """Return the paths that match one of Hadoop's patterns, which have `*`, `?`, `[a-z]` and `{a,b}`."""
    from glob import glob as matches

    if exists(pattern):
        return [pattern]
    before, closed, after = pattern.partition("}")
    start, opened, choices = before.rpartition("{")
    if opened and closed:
        return sorted({path for choice in choices.split(",") for path in glob(start + choice + after)})
    return sorted(matches(pattern.replace("[^", "[!")))


def open_input(path: str) -> BinaryIO:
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
    with reporting("read", path), open(path, "rb") as file:
        file.seek(start)
        return file.read(length)


def write_bytes(path: str, data: bytes) -> None:
    with reporting("write", path), open(path, "wb") as file:
        file.write(data)


def sync(path: str) -> None:
    """Wait until a file's content, or a directory's list of names, is on the disk."""
    with reporting("write", path):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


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
    with reporting("create the directory", path):
        os.makedirs(path, 0o700 if private else 0o777, exist_ok=True)


def copy_file(source: str, target: str) -> None:
    with reporting(f"copy {source} to", target):
        shutil.copyfile(source, target)


def link(source: str, target: str) -> None:
    """Make `target` another name for `source`, leaving `source` untouched."""
    with reporting("create", target):
        os.symlink(source, target)


def move(source: str, target: str) -> None:
    """Move a file, or merge a directory into `target`, whose parent exists.

    However this is interrupted, each file is whole in at least one place, and `move_back` undoes it.
    """
    with reporting(f"move {source} to", target):
        try:
            os.rename(source, target)
        except OSError as error:
            if error.errno not in (errno.EXDEV, errno.ENOTEMPTY, errno.EEXIST):
                raise
            _move_by_copying(source, target)


def move_back(source: str, target: str) -> None:
    """Undo as much of `move(source, target)` as was done. This too may be interrupted and repeated."""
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
    with reporting("delete", path):
        if _is_tree(path):
            shutil.rmtree(path)
        elif exists(path):
            os.unlink(path)


def remove_if_empty(directory: str) -> None:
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
    copy = _unfinished(target)
    remove(copy)
    shutil.copy2(source, copy, follow_symlinks=False)
    if not os.path.islink(copy):
        sync(copy)
    os.rename(copy, target)
    sync(os.path.dirname(target))
    os.unlink(source)
