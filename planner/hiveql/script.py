"""Cuts a script into statements."""

import re
from collections.abc import Iterator

_BLANK = re.compile(r"(?:\s+|;|--[^\r\n]*|/\*(?!\+).*?\*/)*", re.DOTALL)
_NOT_SQL = re.compile(r"(?:set|reset|dfs|add|list|source|delete\s+(?:file|jar|archive)s?)(?![\w.])", re.IGNORECASE)

# Each pattern finds the next semicolon, or the next stretch in which a semicolon means nothing.
_SQL = re.compile(r"""\\.|;|--[^\r\n]*|/\*.*?\*/|`[^`\n]*`|'(?:[^'\\]+|\\.)*+'?|"(?:[^"\\]+|\\.)*+"?""", re.DOTALL)
# Outside SQL an apostrophe may stand alone, `/*` is a glob, and to a shell `--` starts an option.
_SHELL = re.compile(r"""\\.|;|'[^'\n]*'|"(?:[^"\\\n]|\\.)*+\"""")
_COMMAND = re.compile(_SHELL.pattern + r"|--[^\r\n]*")
_LINE_END = re.compile(r"\n|;(?=[ \t]*(?:\n|\Z))")  # a URL holds semicolons

_MAX_INDENT = 1000  # beyond it, a script on one line would cost quadratic time


def split_statements(text: str, bang_lines: bool = False) -> Iterator[tuple[str, int]]:
    """Yield each statement, without its semicolon and `--` comments, and the line on which it starts.

    A statement is indented to the column where it starts, so that positions in it are the script's.
    With `bang_lines`, a command that starts with `!` also ends with its line, as in Beeline.
    """
    line, counted = 1, 0
    for statement, start, _ in _scan(text, bang_lines):
        line += text.count("\n", counted, start)
        counted = start
        before = text[max(start - _MAX_INDENT, 0) : start]
        yield " " * len(before.rpartition("\n")[2]) + statement, line


def is_complete(text: str) -> bool:
    """Tell whether every statement in the text has its semicolon."""
    return all(closed for _, _, closed in _scan(text))


def is_sql(statement: str) -> bool:
    """Tell SQL from the commands that Hive's CLI reads as plain words, such as SET, dfs and `!`."""
    statement = statement.lstrip()
    return _pattern(statement, 0) is _SQL


def _pattern(text: str, start: int) -> re.Pattern[str]:
    if text.startswith("!", start):
        return _SHELL
    return _COMMAND if _NOT_SQL.match(text, start) else _SQL


def _scan(text: str, bang_lines: bool = False) -> Iterator[tuple[str, int, bool]]:
    position = 0
    while (blank := _BLANK.match(text, position)) and (start := blank.end()) < len(text):
        pieces, kept, end = [], start, len(text)
        pattern = _pattern(text, start)
        for found in (_LINE_END if bang_lines and pattern is _SHELL else pattern).finditer(text, start):
            if found[0] in (";", "\n"):
                end = found.start()
                break
            if found[0] == "\\;" or found[0].startswith("--"):
                pieces += [text[kept : found.start()], ";" if found[0] == "\\;" else ""]
                kept = found.end()
        yield ("".join(pieces) + text[kept:end]).rstrip(), start, end < len(text)
        position = end
