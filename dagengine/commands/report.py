"""The layout that Hive's reports share."""

from collections.abc import Iterable, Sequence

from dagengine.runtime.result import Result

CELL_WIDTH = 20


def pad(text: object) -> str:
    return str(text).ljust(CELL_WIDTH)


def report(names: Sequence[str], rows: Iterable[Sequence[str]]) -> Result:
    """Hive prints a space for each cell that a row lacks."""
    return Result.of_text(names, [[*row, *" " * (len(names) - len(row))] for row in rows])


def uri(location: str) -> str:
    return f"file:{location}" if location.startswith("/") else location or "null"
