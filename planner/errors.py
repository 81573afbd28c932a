"""Errors found in a statement before anything runs."""

from collections.abc import Iterable

from formats.errors import HiveError


class StatementError(HiveError):
    """An error with a place in the statement. `line` counts from 1 and `column` from 0, as in Hive."""

    def __init__(self, message: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.line = line
        self.column = column

    def __str__(self) -> str:
        return self.message if self.line is None else f"Line {self.line}:{self.column or 0} {self.message}"


class ParseError(StatementError):
    label = "ParseException"


class SemanticError(StatementError):
    label = "SemanticException"


class UnsupportedError(SemanticError):
    """Valid in Hive, but not done here. The message names the construct and the way forward."""


def add_sentence(error: HiveError, sentence: str) -> None:
    """Append to an error's message what only a caller knows."""
    if isinstance(error, StatementError):
        error.message += f" {sentence}"
        error.args = (error.message,)
    else:
        error.args = (f"{error} {sentence}",)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a sentence to append to an unknown-name error, or '' when nothing is close."""
    from difflib import get_close_matches

    close = get_close_matches(name.lower(), list(known), n=1, cutoff=0.7)
    return f" Did you mean '{close[0]}'?" if close else ""
