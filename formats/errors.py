"""The root of every error that a user can cause."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from polars.exceptions import PanicException


class HiveError(Exception):
    """Shown as `FAILED: <label> <message>`, never as a traceback. The message says what, where and what to do."""

    label = "Error:"

    def __str__(self) -> str:
        # Polars passes on an error from a callback with a dump of its own expression appended.
        return super().__str__().partition("\n\nThis error occurred in the following expression")[0]


class FileError(HiveError):
    """A file or directory cannot be read or written. The message names it."""

    label = "IOException"


class OutageError(FileError):
    """A disk, a server or the network failed, so another attempt may succeed."""


class RereadError(OutageError):
    """One reader failed on a file that another can read, and the next attempt will use that one."""


class DataError(HiveError):
    """A value makes a function fail while rows flow, as in `assert_true`."""

    label = "HiveException"


class ConstraintError(DataError):
    """A row breaks a NOT NULL or CHECK constraint."""


class StorageError(HiveError):
    """A table's SerDe, format or properties are unknown, malformed or cannot hold its columns."""

    label = "SemanticException"


def is_outage(error: BaseException) -> bool:
    broken = isinstance(error, OSError) and error.errno in (errno.EIO, errno.ESTALE)
    return broken or isinstance(error, ConnectionError | TimeoutError | MemoryError)


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turn whatever a decoder raises on a damaged file into an error that names the file."""
    try:
        yield
    except HiveError:
        raise
    except (Exception, PanicException) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        if is_outage(error):
            raise OutageError(f"Cannot read {path}: {cause}.") from error
        raise FileError(
            f"Cannot read {path}: {cause}. The file may be damaged, cut short or in another format than its table."
        ) from error
