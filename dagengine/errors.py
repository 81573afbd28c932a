"""Errors raised while a statement runs."""

from formats.errors import HiveError


class ExecutionError(HiveError):
    label = "Execution Error:"


class AttemptError(ExecutionError):
    """A task failed for no fault of the query's, so another attempt may succeed."""


class InputChangedError(ExecutionError):
    """Rows that were lost with a worker came out differently when they were made again."""


class CancelledError(ExecutionError):
    def __init__(self, message: str = "The statement was cancelled.") -> None:
        super().__init__(message)
