"""Errors raised while a statement runs."""

from formats.errors import FileError, HiveError


class ExecutionError(HiveError):
    label = "Execution Error:"


class AttemptError(ExecutionError):
    """A task failed for no fault of the query's, so another attempt may succeed."""


class InputChangedError(ExecutionError):
    """Rows that were lost with a worker came out differently when they were made again."""


class UserCodeError(ExecutionError):
    """A user's Python function raised, or gave what it had not declared. The message names it and its line."""


class CancelledError(ExecutionError):
    def __init__(self, message: str = "The statement was cancelled.") -> None:
        super().__init__(message)


def describe_error(error: BaseException) -> str:
    """Return what follows `FAILED:`."""
    match error:
        case HiveError():
            return f"{error.label} {error}"
        case OSError(strerror=str(reason)):
            return f"{FileError.label} {reason}" + (f": {error.filename}" if error.filename else "")
        case MemoryError():
            return "Execution Error: out of memory."
        case RecursionError():
            return "SemanticException The statement is nested too deeply."
    summary = str(error).strip().partition("\n")[0]
    return (
        f"Internal error: {type(error).__name__}: {summary} "
        "(This is a bug in dagengine. Set DAGENGINE_TRACEBACK=1 for the details to report.)"
    )
