"""Turns any error into one `FAILED:` line."""

import os
import sys

from formats.errors import FileError, HiveError

FAILED = 1
INTERRUPTED = 130  # these two are what a shell reports for SIGINT and SIGPIPE
PIPE_CLOSED = 141


def report_failure(error: BaseException) -> int:
    if os.environ.get("DAGENGINE_TRACEBACK"):
        import traceback

        traceback.print_exception(error)
    print("FAILED:", " ".join(_describe(error).splitlines()), file=sys.stderr)
    return FAILED


def discard_stdout() -> None:
    """After a failed write, keep Python from failing again on what is still buffered."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _describe(error: BaseException) -> str:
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
