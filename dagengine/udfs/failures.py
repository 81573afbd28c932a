"""Errors that point into a user's code."""

import inspect
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from reprlib import Repr
from traceback import extract_tb

from polars.exceptions import PanicException

from dagengine.errors import UserCodeError

FAILURES = (Exception, SystemExit, PanicException)
_SHOWN = Repr()
_SHOWN.maxstring = _SHOWN.maxother = 80


@contextmanager
def blaming(what: str, function: Callable[..., object]) -> Iterator[None]:
    try:
        yield
    except UserCodeError:
        raise
    except FAILURES as error:
        raise failure(what, source_of(function), error) from error


def source_of(function: Callable[..., object]) -> tuple[str, int] | None:
    """Return the file and line where a function is defined."""
    function = inspect.unwrap(getattr(function, "func", function))
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    return code and (code.co_filename, code.co_firstlineno)


def failure(
    what: str, source: tuple[str, int] | None, error: BaseException, args: Sequence[object] | None = None
) -> UserCodeError:
    """Name the last line of the user's that ran or, if none was running, the function's first."""
    ours = Path(__file__).parents[2]
    libraries = (
        *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
        *(f"{ours / package}/" for package in ("dagengine", "planner", "formats")),
    )
    place = f" ({source[0]}, line {source[1]})" if source else ""
    for frame in extract_tb(error.__traceback__):
        is_users = Path(frame.filename).is_absolute() and not frame.filename.startswith(libraries)
        if is_users or (source and frame.filename == source[0]):
            place = f" ({frame.filename}, line {frame.lineno}{f': {frame.line}' if frame.line else ''})"
    given = "" if args is None else f" on ({', '.join(map(_SHOWN.repr, args))})"
    reason = str(error).strip().partition("\n")[0]
    return UserCodeError(f"{what} failed{given}{place}. {type(error).__name__}{f': {reason}' if reason else ''}")
