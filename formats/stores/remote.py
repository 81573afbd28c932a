"""One bucket or host of any file system that fsspec knows, reduced to the few calls that all of them can serve."""

import hashlib
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, BinaryIO, cast

from formats.errors import FileError, HiveError, OutageError, is_outage
from formats.stores.ranged import RangedFile
from formats.stores.store import STAGING_PREFIX, Entry, Store, check_guard, in_parallel

Options = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class RemoteStore(Store):
    """Two stores are equal only with equal secrets, so no cache serves one from the other."""

    bucket: str  # scheme://name
    options: Options = ()
    secrets: Options = field(default=(), repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the secrets behind: another process has to use its own."""
        return type(self), (self.bucket, self.options)

    def find(self, path: str) -> Entry | None:
        with self.reporting("read", path), suppress(FileNotFoundError, NotADirectoryError):
            return _entry(path, self._driver.info(self._name(path)))
        return None

    def entry(self, path: str) -> Entry:
        if not (found := self.find(path)):
            raise FileError(f"Cannot read {path}: No such file or directory.")
        return found

    def exists(self, path: str) -> bool:
        return bool(self.find(path))

    def is_directory(self, path: str) -> bool:
        return bool((found := self.find(path)) and found.is_directory)

    def list_names(self, directory: str) -> list[str]:
        return [each.name for each in self.list_entries(directory)]

    def list_entries(self, directory: str) -> list[Entry]:
        # A directory hides an object of its own name, which some programs write to mark it.
        found = {each.name: each for each in sorted(self._children(directory))}
        return [each for name, each in found.items() if name.strip(".") and not name.startswith(STAGING_PREFIX)]

    def walk(self, path: str) -> list[Entry]:
        return [each for each in self._descendants(path) if f"/{STAGING_PREFIX}" not in each.path[len(path) :]]

    def _children(self, path: str) -> list[Entry]:
        if not self.is_directory(path):
            return []
        with self.reporting("list", path):
            own = self._name(path).strip("/")
            listed = [info for info in self._driver.ls(self._name(path), detail=True) if info["name"].strip("/") != own]
        return [_entry(os.path.join(path, os.path.basename(info["name"].rstrip("/"))), info) for info in listed]

    def _descendants(self, path: str) -> list[Entry]:
        pending = [found] if (found := self.find(path)) else []
        for each in pending:
            pending += self._children(each.path) if each.is_directory else ()
        return pending

    def read(self, file: Entry, start: int, end: int) -> bytes:
        with self.reporting("read", file.path):
            return bytes(self._driver.cat_file(self._name(file.path), start=start, end=end))

    def open(self, file: Entry) -> BinaryIO:
        return cast(BinaryIO, io.BufferedReader(RangedFile(partial(self.read, file), file.size)))

    def upload(self, local: str, path: str) -> None:
        self.make_parents(path)
        with self._changing("write", path):
            self._driver.put_file(local, self._name(path))

    def write(self, path: str, data: bytes) -> None:
        self.make_parents(path)
        with self._changing("write", path):
            self._driver.pipe_file(self._name(path), data)

    def download(self, path: str, local: str) -> None:
        with self.reporting("read", path):
            self._driver.get_file(self._name(path), local)

    def copy(self, source: str, target: str) -> None:
        """Copy a file within the store, without fetching it if the store can."""
        self.make_parents(target)
        with self._changing(f"copy {source} to", target):
            self._driver.cp_file(self._name(source), self._name(target))

    def make_directory(self, path: str) -> None:
        with self._changing("create the directory", path):
            self._driver.makedirs(self._name(path), exist_ok=True)

    def make_parents(self, path: str) -> None:
        self.make_directory(os.path.dirname(path))

    def delete(self, found: Entry) -> None:
        """Delete a file, or a directory that is empty."""
        with self._changing("delete", found.path), suppress(FileNotFoundError):
            (self._driver.rmdir if found.is_directory else self._driver.rm_file)(self._name(found.path))

    def remove(self, path: str, entries: Sequence[Entry] = ()) -> None:
        entries = entries or self.walk(path)
        in_parallel(self.delete, [each for each in entries if not each.is_directory])
        directories = [each.path for each in entries if each.is_directory]
        for depth in sorted({each.count("/") for each in directories}, reverse=True):
            in_parallel(self.remove_if_empty, [each for each in directories if each.count("/") == depth])

    def remove_if_empty(self, directory: str) -> None:
        if directory != self.bucket and not self._children(directory):
            self.delete(Entry(directory, True, 0, ()))

    def check_deletable(self, path: str) -> None:
        if not self.walk(path):
            self.delete(Entry(path, False, 0, ()))

    @contextmanager
    def reporting(self, action: str, path: str) -> Iterator[None]:
        """Drivers raise errors of every kind, and a server's message may quote a key."""
        try:
            yield
        except HiveError:
            raise
        except Exception as error:
            cause = self._explain(error)
            for secret in self._secret_values():
                cause = cause.replace(secret, "***")
            kind = OutageError if self._is_outage(error) else FileError
            raise kind(f"Cannot {action} {path}: {cause}.") from None

    def _changing(self, action: str, path: str) -> AbstractContextManager[None]:
        check_guard()
        return self.reporting(action, path)

    def _is_outage(self, error: Exception) -> bool:
        return is_outage(error)

    def _explain(self, error: Exception) -> str:
        return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__

    def _secret_values(self) -> list[str]:
        return [value for _, value in self.secrets]

    @property
    def _driver(self) -> Any:
        scheme = self.bucket.partition(":")[0]
        try:
            import fsspec
        except ImportError:
            raise FileError(f"Cannot reach {self.bucket}. Install the drivers: pip install 'dagengine[s3]'") from None
        try:
            fsspec.get_filesystem_class(scheme)
        except ImportError as error:
            raise FileError(f"The file system '{scheme}' needs a driver. {str(error).rstrip('.')}.") from None
        except ValueError:
            raise FileError(
                f"The file system '{scheme}' is not known. If it speaks the S3 protocol, set fs.{scheme}.endpoint. "
                "If not, install a package that adds it to fsspec."
            ) from None
        return fsspec.url_to_fs(self.bucket, use_listings_cache=False)[0]

    def _name(self, path: str) -> str:
        return str(self._driver._strip_protocol(path))


def version_of(tag: str) -> tuple[int, ...]:
    """Shape a store's tag as a local file's version, without the times."""
    return 0, 0, int.from_bytes(hashlib.sha256(tag.encode()).digest()[:16])


def _entry(path: str, info: dict[str, Any]) -> Entry:
    # Each driver has its own names for times and tags. The time of the last access says nothing of the content.
    tags = sorted((key, str(value)) for key, value in info.items() if key not in ("name", "time", "atime"))
    modified = info.get("mtime") or info.get("last_modified") or info.get("created") or 0
    seconds = modified.timestamp() if hasattr(modified, "timestamp") else modified
    is_directory = info["type"] == "directory"
    size = 0 if is_directory else info["size"]
    return Entry(path, is_directory, size, version_of(repr(tags)), seconds if isinstance(seconds, int | float) else 0)
