"""Cuts a script into statements. Pig Latin ends at a semicolon; a command of the shell also ends with its line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from planner.errors import ParseError

QUOTED = r"'(?:\\.|[^'\\])*'|`[^`]*`"
FILE_COMMANDS = ("fs", "cat", "ls", "cp", "mv", "rm", "rmf", "mkdir", "copyfromlocal", "copytolocal", "sh")
_COMMANDS = (
    *FILE_COMMANDS,
    *("dump", "describe", "explain", "illustrate", "aliases", "register", "import", "set", "run", "exec", "quit"),
    *("cd", "pwd", "kill", "history", "clear", "help", "sql", "%declare", "%default"),
)
_COMMENT = r"--[^\n]*|/\*.*?\*/"
_GAP = re.compile(rf"(?:[\s;]+|{_COMMENT}|#![^\n]*)*", re.DOTALL)
_COMMAND = re.compile(rf"({'|'.join(_COMMANDS)})(?![^\s;])(?!\s*[=,])", re.IGNORECASE)
# In a command, /* may begin a glob and -- an option.
_ARGUMENTS = re.compile(rf"""(?:{QUOTED}|"[^"\n]*"|(?!\s--\s|\s/\*\s)[^;\n])*""")
_PIECE = re.compile(rf"{QUOTED}|{_COMMENT}|/\*|[;{{}}'`]", re.DOTALL)
_OPENS_BLOCK = re.compile(
    r"\s*(define\b[^`]*\breturns\b[^{]*|[$\w{}]+\s*=\s*foreach\s+([$\w@]+|\(.*\))\s*)", re.I | re.S
)


@dataclass(frozen=True)
class Source:
    """A statement without its comments and semicolon."""

    text: str
    line: int = 1
    command: str = ""  # in lower case, if it is one of the shell's; `text` is then what follows it
    ended: bool = True


def split_script(script: str, first_line: int = 1) -> Iterator[Source]:
    position, counted, line = 0, 0, first_line
    while (position := _end(_GAP, script, position)) < len(script):
        line += script.count("\n", counted, position)
        counted = position
        if command := _COMMAND.match(script, position):
            position = _end(_ARGUMENTS, script, command.end())
            yield Source(script[command.end() : position].strip(), line, command[1].lower())
        else:
            indent = " " * (position - script.rfind("\n", 0, position) - 1)
            text, position, ended = _statement(script, position, line)
            yield Source(indent + text, line, ended=ended)


def is_complete(script: str) -> bool:
    """Whether the shell should run this, and not wait for another line."""
    try:
        return all(source.ended for source in split_script(script))
    except ParseError:
        return False


def _end(pattern: re.Pattern[str], script: str, position: int) -> int:
    found = pattern.match(script, position)
    assert found
    return found.end()


def _statement(script: str, start: int, line: int) -> tuple[str, int, bool]:
    text, position, depth, is_block = "", start, 0, False
    for piece in _PIECE.finditer(script, start):
        text += script[position : piece.start()]
        position, mark = piece.end(), piece[0]
        if mark in ("'", "`", "/*"):
            raise ParseError(f"This {mark} is never closed.", line + text.count("\n"))
        if mark == ";" and depth <= 0:
            return text, position, True
        if mark == "{" and not depth:
            is_block = bool(_OPENS_BLOCK.fullmatch(text))
        depth += (mark == "{") - (mark == "}")
        text += re.sub(r"[^\n]", " ", mark) if mark.startswith(("--", "/*")) else mark
        if mark == "}" and is_block and not depth and not re.match(r"(?i)\s*parallel\s+[\d$]", script[position:]):
            return text, position, True
    return text + script[position:], len(script), False
