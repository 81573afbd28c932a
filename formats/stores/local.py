"""This machine's disks."""

import errno
import fcntl
import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import BinaryIO

from formats.stores.store import Entry, Store, check_guard, reporting

UNFINISHED_COPY = ".dagengine-unfinished-copy"  # a file on its way from another disk
DISPOSABLE: set[str] = set()  # directories that need not survive a power cut, such as a test's warehouse


@dataclass(frozen=True)
class LocalStore(Store):
    is_local = renames = has_directories = True
    is_slow = False

    def entry(self, path: str) -> Entry:
        with reporting("read", path):
            status = os.stat(path)
        version = (status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        return Entry(path, stat.S_ISDIR(status.st_mode), status.st_size, version, status.st_mtime)

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def is_directory(self, path: str) -> bool:
        return os.path.isdir(path)

    def list_names(self, directory: str) -> list[str]:
        with reporting("list", directory), suppress(FileNotFoundError, NotADirectoryError):
            return sorted(os.listdir(directory))
        return []

    def list_entries(self, directory: str) -> list[Entry]:
        """A broken link counts as an empty file."""
        paths = [os.path.join(directory, name) for name in self.list_names(directory)]
        return [self.entry(each) if os.path.exists(each) else Entry(each, False, 0, ()) for each in paths]

    def walk(self, path: str) -> list[Entry]:
        below = (each for name in self.list_names(path) for each in self.walk(os.path.join(path, name)))
        return [self.entry(path), *below]

    def open(self, file: Entry) -> BinaryIO:
        with reporting("read", file.path):
            return open(file.path, "rb")

    def write(self, path: str, data: bytes) -> None:
        with reporting("write", path), open(path, "wb") as file:
            file.write(data)

    def copy(self, source: str, target: str) -> None:
        with reporting(f"copy {source} to", target):
            (shutil.copytree if os.path.isdir(source) else shutil.copyfile)(source, target)

    upload = download = copy

    def make_directory(self, path: str) -> None:
        with reporting("create the directory", path):
            os.makedirs(path, exist_ok=True)

    def remove(self, path: str, entries: Sequence[Entry] = ()) -> None:
        with reporting("delete", path):
            if os.path.isdir(path) and not os.path.islink(path):
                shutil.rmtree(path)
            elif os.path.lexists(path):
                os.unlink(path)

    def remove_if_empty(self, directory: str) -> None:
        with suppress(OSError):
            os.rmdir(directory)

    def rename(self, source: str, target: str) -> bool:
        """A file bound for another disk is copied under a hidden name first, so it too appears whole."""
        with reporting(f"move {source} to", target):
            try:
                os.rename(source, target)
                return True
            except OSError as error:
                if error.errno not in (errno.EXDEV, errno.ENOTEMPTY, errno.EEXIST):
                    raise
            if os.path.isdir(source) and not os.path.islink(source):
                return False
            self.remove(partial := os.path.join(os.path.dirname(target), UNFINISHED_COPY))
            shutil.copy2(source, partial, follow_symlinks=False)
            if not os.path.islink(partial):
                sync_path(partial)
            check_guard()
            os.rename(partial, target)
            sync_path(os.path.dirname(target))
            check_guard()
            os.unlink(source)
        return True


LOCAL = LocalStore()


def is_disposable(path: str) -> bool:
    return any(f"{path}/".startswith(os.path.join(directory, "")) for directory in DISPOSABLE.copy())


def sync_path(path: str) -> None:
    """Wait until a file's content, or a directory's list of names, is on the disk."""
    if is_disposable(path):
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
