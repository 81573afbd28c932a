"""`!` and `dfs`."""

import shlex

from planner.errors import ParseError
from planner.hiveql.commands import first_word
from planner.hiveql.commands.base import Command

_READING = ("ls", "lsr", "cat", "text", "head", "tail", "du", "dus", "count", "test")


class Shell(Command):
    arguments: tuple[str, ...]

    @property
    def outside_effect(self) -> str:
        return "runs a shell command"


class Dfs(Command):
    action: str  # without its dash
    options: frozenset[str]
    arguments: tuple[str, ...]

    @property
    def outside_effect(self) -> str | None:
        return None if self.action in _READING else f"changes files with dfs -{self.action}"


def parse(sql: str) -> Command:
    start = first_word(sql)
    line = sql.count("\n", 0, start.end()) + 1
    text = sql[start.end() :]
    if start[1] == "!":
        if not text.strip():
            raise ParseError("Expected a command after '!'.", line, 0)
        return Shell(tuple(text.split()))  # as in Hive: no quotes, pipes or globs
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise ParseError(f"{error} in the dfs command.", line, 0) from None
    words = [word for word in words if not (word.startswith("-D") and "=" in word)]  # Hadoop's own settings
    if not words or not words[0].startswith("-"):
        raise ParseError("Expected a subcommand after dfs, as in `dfs -ls path`.", line, 0)
    options = frozenset(word for word in words[1:] if word.startswith("-"))
    return Dfs(words[0][1:], options, tuple(word for word in words[1:] if word not in options))
