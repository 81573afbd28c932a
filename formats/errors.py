"""The root of every error that a user can cause."""


class HiveError(Exception):
    """Shown as `FAILED: <label> <message>`, never as a traceback. The message says what, where and what to do."""

    label = "Error:"


class FileError(HiveError):
    """A file or directory cannot be read or written. The message names it."""

    label = "IOException"


class DataError(HiveError):
    """A value makes a function fail while rows flow, as in `assert_true`."""

    label = "HiveException"
