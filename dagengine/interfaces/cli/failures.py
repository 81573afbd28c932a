"""Turns any error into one `FAILED:` line."""

import os
import sys

from dagengine.errors import describe_error

FAILED = 1
INTERRUPTED = 130  # these two are what a shell reports for SIGINT and SIGPIPE
PIPE_CLOSED = 141


def report_failure(error: BaseException) -> int:
    if os.environ.get("DAGENGINE_TRACEBACK"):
        import traceback

        traceback.print_exception(error)
    print("FAILED:", " ".join(describe_error(error).splitlines()), file=sys.stderr)
    return FAILED


def discard_stdout() -> None:
    """After a failed write, keep Python from failing again on what is still buffered."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
