"""Errors with the texts, SQL states and codes by which HiveServer2's clients know them."""

import logging
import re

from dagengine.errors import describe_error
from formats.errors import HiveError, StorageError
from planner.errors import ParseError, StatementError
from planner.rights import AccessError

_NUMBERS = {"Table not found": 10001, "Database does not exist": 10072, "Partition not found": 10006}
_SQL_STATES = {10001: "42S02", 10015: "21000", 10074: "42S02"}
_UNNUMBERED = 40000


class Failure(HiveError):
    """What a client is told."""

    def __init__(self, message: str, sql_state: str | None = None, code: int = 0) -> None:
        super().__init__(message)
        self.sql_state = sql_state
        self.code = code


def as_failure(error: BaseException) -> Failure:
    if isinstance(error, Failure):
        return error
    if not isinstance(error, HiveError | OSError | MemoryError | RecursionError):
        logging.getLogger(__name__).error("A request met a bug.", exc_info=error)
    if not isinstance(error, StatementError | AccessError | StorageError):
        return Failure(f"Error while processing statement: FAILED: {describe_error(error)}", "08S01", 1)
    text, code = str(error), _UNNUMBERED
    if isinstance(error, StatementError):
        if isinstance(error, ParseError):
            text = text.replace("Line", "line", error.line is not None)
        elif numbered := re.fullmatch(r"(.*) \[Error (\d+)\]", text, re.DOTALL):
            text, code = numbered[1], int(numbered[2])
        else:  # from a command, where Hive gives no position and no quotes. SQLAlchemy's has_table relies on that.
            code = next((number for start, number in _NUMBERS.items() if error.message.startswith(start)), code)
            text = re.sub(r"^(Table not found) '(.*?)'", r"\1 \2", error.message) if code != _UNNUMBERED else text
    label = error.label if code == _UNNUMBERED else f"{error.label} [Error {code}]:"
    return Failure(f"Error while compiling statement: FAILED: {label} {text}", _SQL_STATES.get(code, "42000"), code)
