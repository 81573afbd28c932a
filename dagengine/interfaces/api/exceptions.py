"""PEP 249's exceptions, and the engine's errors as those."""

import builtins
from collections.abc import Iterator
from contextlib import contextmanager

from dagengine import errors as running
from formats import errors as data
from planner import errors as planning


class Warning(builtins.Warning):
    """A notice, such as that a file does not fit its table."""


class Error(Exception):
    """`line` counts from 1 and `column` from 0. They are None for an error that has no place in the text."""

    line: int | None = None
    column: int | None = None


class InterfaceError(Error):
    """The connection or cursor is closed."""


class DatabaseError(Error):
    pass


class ProgrammingError(DatabaseError):
    """A statement, a parameter or an argument is wrong. Nothing has run."""


class ParseError(ProgrammingError):
    pass


class SemanticError(ProgrammingError):
    """A name is unknown, a type does not fit, or the like."""


class NotSupportedError(DatabaseError):
    pass


class DataError(DatabaseError):
    """A value makes a function fail, or does not fit its type."""


class IntegrityError(DataError):
    """A row breaks a NOT NULL or CHECK constraint."""


class OperationalError(DatabaseError):
    """A file, a lock or a task failed."""


class CancelledError(OperationalError):
    pass


class UserCodeError(OperationalError):
    """A UDF or a vertex's function failed. The message names it and its line."""


class InternalError(DatabaseError):
    """A bug in dagengine."""


_PUBLIC: dict[type[Exception], type[Error]] = {
    planning.ParseError: ParseError,
    planning.UnsupportedError: NotSupportedError,
    planning.StatementError: SemanticError,
    data.StorageError: SemanticError,
    data.ConstraintError: IntegrityError,
    data.DataError: DataError,
    running.CancelledError: CancelledError,
    running.UserCodeError: UserCodeError,
    data.HiveError: OperationalError,
    OSError: OperationalError,
    AssertionError: InternalError,
}


@contextmanager
def translated() -> Iterator[None]:
    try:
        yield
    except tuple(_PUBLIC) as error:
        public = next(_PUBLIC[kind] for kind in type(error).__mro__ if kind in _PUBLIC)(str(error))
        if isinstance(error, planning.StatementError):
            public.line, public.column = error.line, error.column
        raise public from (error.__cause__ if isinstance(error, data.HiveError) else error)
