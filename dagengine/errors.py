"""Errors raised while a statement runs."""

from formats.errors import HiveError


class ExecutionError(HiveError):
    label = "Execution Error:"


class CancelledError(ExecutionError):
    def __init__(self, message: str = "The statement was cancelled.") -> None:
        super().__init__(message)
