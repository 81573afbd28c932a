"""The cache's folders: `columns/TABLE/SEGMENT/COLUMN`. They are private, bounded, and erased with the data.

A segment is a list of data files that were read together. Each of its columns is one file, whatever the number of data
files, and a scan takes the rows of those that it wants. Nothing is locked: a file appears whole or not at all, and a
reader that loses a race reads the table's files instead.
"""

import json
import os
import re
import shutil
import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from time import time
from typing import Any, NamedTuple

from dagengine.runtime.cache.keys import digest
from formats import filesystem
from formats.errors import FileError
from formats.table import Table
from planner.settings import Settings
from planner.settings.execution import CACHE_DIRECTORY, CACHE_DISK_BYTES

_MANIFEST = "files.json"
_READS = "reads"
_DEFAULT_BYTES = 20 << 30
_DEFAULT_SHARE, _GREATEST_SHARE = 0.1, 0.9  # of the space that would be free without the cache
_UNFINISHED = ".unfinished"
_UNFINISHED_SECONDS = 3600
_UNREAD_SECONDS = 35 * 86400  # so that a monthly job is remembered


class SourceFile(NamedTuple):
    key: str
    path: str
    version: list[int]
    rows: int


@dataclass(frozen=True, eq=False)
class Segment:
    folder: str
    table: str  # its name when the segment was made
    columns: Sequence[str]  # that the table had
    files: Sequence[SourceFile]

    @cached_property
    def spans(self) -> dict[str, tuple[int, int]]:
        """By a data file's key, where its rows start and end."""
        ends = accumulate(file.rows for file in self.files)
        return {file.key: (end - file.rows, end) for file, end in zip(self.files, ends, strict=True)}

    def path(self, column: str) -> str:
        return os.path.join(self.folder, digest(column))

    def has(self, column: str) -> bool:
        return os.path.exists(self.path(column))

    def remove(self, column: str) -> None:
        _remove_column(self.path(column))

    def erase(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


@dataclass(frozen=True)
class DiskCache:
    root: str
    asked_bytes: int

    @classmethod
    def of(cls, settings: Settings) -> "DiskCache":
        folder = settings[CACHE_DIRECTORY] or os.path.join(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "dagengine")
        return cls(os.path.abspath(os.path.join(os.path.expanduser(folder), "columns")), settings[CACHE_DISK_BYTES])

    def segments(self, table: Table | None = None) -> list[Segment]:
        """Return the segments of one table, or of all. One whose list of files is damaged is deleted."""
        if not self._is_private():
            return []
        found = []
        for parent in [self._folder(table.location)] if table else _keyed(self.root):
            for folder in _keyed(parent):
                try:
                    found.append(_segment(folder))
                except (OSError, ValueError):
                    shutil.rmtree(folder, ignore_errors=True)
        return found

    def reads_path(self, table: Table) -> str | None:
        """Return the place for the log of a table's reads, if the cache can be written."""
        with suppress(OSError):
            return os.path.join(self._made(table), _READS)
        return None

    def forget_reads(self, table: Table) -> None:
        with suppress(OSError):
            os.unlink(os.path.join(self._folder(table.location), _READS))

    def add_segment(self, table: Table, files: Sequence[SourceFile], size: int) -> Segment:
        """Make a segment, and room for `size` bytes of its columns. Raise OSError if there is none."""
        parent = self._made(table)
        self._make_room(size)
        text = json.dumps([table.full_name, [each.name for each in table.columns + table.partition_columns], files])
        os.makedirs(folder := os.path.join(parent, digest(text)), 0o700, exist_ok=True)
        with new_file(os.path.join(folder, _MANIFEST)) as file:
            file.write(text.encode())
        return _segment(folder)

    def erase(self, locations: Collection[str] = ()) -> None:
        """Erase what came from these files and directories, and from any local file that has changed or gone."""
        if not self._is_private():
            return
        erased = {alias for location in locations for alias in filesystem.aliases(location.rstrip("/"))}
        for location in locations:
            shutil.rmtree(self._folder(location), ignore_errors=True)
        version_of = lru_cache(maxsize=None)(_local_version)
        for segment in self.segments():
            if any(
                (filesystem.is_local(path) and version_of(path) != version) or lies_in(path, erased)
                for _, path, version, _ in segment.files
            ):
                segment.erase()
        for folder in _keyed(self.root):
            with suppress(OSError):
                if not _keyed(folder) and os.stat(os.path.join(folder, _READS)).st_mtime < time() - _UNREAD_SECONDS:
                    os.unlink(os.path.join(folder, _READS))
            with suppress(OSError):
                os.rmdir(folder)

    def clear(self) -> None:
        for folder in _keyed(self.root) if self._is_private() else ():
            shutil.rmtree(folder, ignore_errors=True)

    def _folder(self, location: str) -> str:
        return os.path.join(self.root, digest(location))

    def _made(self, table: Table) -> str:
        os.makedirs(os.path.dirname(self.root), 0o700, exist_ok=True)
        os.makedirs(self.root, 0o700, exist_ok=True)
        if not self._is_private():
            raise PermissionError(f"{self.root} is not a private directory.")
        os.makedirs(folder := self._folder(table.location), 0o700, exist_ok=True)
        return folder

    def _is_private(self) -> bool:
        """Another user could read, or plant, columns in a directory that is theirs or that is open to them."""
        try:
            status = os.stat(self.root)
        except OSError:
            return False
        return status.st_uid == os.geteuid() and not stat.S_IMODE(status.st_mode) & 0o077

    def _make_room(self, size: int) -> None:
        """Evict the least recently used columns."""
        held = []
        for folder in (folder for parent in _keyed(self.root) for folder in _keyed(parent)):
            with suppress(OSError), os.scandir(folder) as files:
                for file in files:
                    status = file.stat()
                    if file.name.endswith(_UNFINISHED):
                        if status.st_mtime < time() - _UNFINISHED_SECONDS:
                            os.unlink(file)
                    elif file.name != _MANIFEST:
                        held.append((status.st_atime_ns, status.st_size, file.path))
        used = sum(each for _, each, _ in held)
        space = shutil.disk_usage(self.root).free + used
        asked = min(_DEFAULT_BYTES, space * _DEFAULT_SHARE) if self.asked_bytes < 0 else self.asked_bytes
        if size > (most := min(asked, space * _GREATEST_SHARE)):
            raise OSError(f"The column cache has no room for {size:,} bytes.")
        for _, evicted, path in sorted(held):
            if used + size <= most:
                break
            used -= evicted
            _remove_column(path)
            with suppress(OSError):  # it must be wanted anew, or tables that do not fit together would take turns
                os.unlink(os.path.join(os.path.dirname(os.path.dirname(path)), _READS))


@contextmanager
def new_file(path: str) -> Iterator[Any]:
    """Give a private file to write, which takes its name only when it is complete."""
    unfinished = f"{path}.{os.urandom(8).hex()}{_UNFINISHED}"
    try:
        with open(unfinished, "xb", opener=open_private) as file:
            yield file
        os.replace(unfinished, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(unfinished)


def open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def lies_in(path: str, locations: Collection[str]) -> bool:
    return bool(locations) and any(each in locations for each in (path, *filesystem.parents(path)))


def _remove_column(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
        if os.listdir(folder := os.path.dirname(path)) == [_MANIFEST]:
            shutil.rmtree(folder)


def _keyed(folder: str) -> list[str]:
    """List only what the cache has named, so that nothing else is ever deleted."""
    with suppress(OSError):
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if re.fullmatch("[0-9a-f]{32}", name)]
    return []


def _segment(folder: str) -> Segment:
    with open(os.path.join(folder, _MANIFEST), encoding="ascii") as file:
        return _parsed(folder, file.read())


@lru_cache(maxsize=1024)
def _parsed(folder: str, text: str) -> Segment:
    if digest(text) != os.path.basename(folder):
        raise ValueError(f"{folder} is damaged.")
    table, columns, files = json.loads(text)
    return Segment(folder, table, columns, [SourceFile(*each) for each in files])


def _local_version(path: str) -> list[int] | None:
    with suppress(FileError):
        return list(filesystem.entry(path).version)
    return None
