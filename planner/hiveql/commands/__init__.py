"""The parser of every statement that is not a query or an INSERT.

Each module holds a family's frozen dataclasses and their parser, and loads when its first statement is met.
"""

import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

from planner.hiveql.commands.base import Command, Explain

__all__ = ["Command", "Explain", "parse_command"]

# A statement's first word, and the module whose `parse` reads it.
FAMILIES = {
    "alter": "alter",
    "analyze": "analyze",
    "create": "create",
    "explain": "explain",
    "load": "load",
    "msck": "msck",
    "show": "show",
    **dict.fromkeys(("cache", "clear", "uncache"), "cache"),
    **dict.fromkeys(("desc", "describe"), "describe"),
    **dict.fromkeys(("drop", "truncate"), "drop"),
    **dict.fromkeys(("grant", "revoke"), "grants"),
    **dict.fromkeys(("!", "dfs"), "shell"),
    **dict.fromkeys(("add", "delete", "exit", "list", "quit", "reload", "reset", "set", "source", "use"), "session"),
    **dict.fromkeys(("abort", "commit", "compile", "export", "import", "kill", "lock", "merge"), "refusals"),
    **dict.fromkeys(("repl", "rollback", "start", "unlock", "update"), "refusals"),
}
FIRST_WORD = re.compile(r"(?:\s|--[^\n]*+|/\*.*?\*/)*+(!|\w*)", re.DOTALL)


def parse_command(sql: str) -> Command | None:
    """Return None for a query or an INSERT, which only the first word is read to decide."""
    if not (family := FAMILIES.get(first_word(sql)[1].lower())):
        return None
    parse: Callable[[Any], Command] = import_module(f"{__name__}.{family}").parse
    if family in ("session", "shell"):  # these read plain text, and need not wait for the tokenizer's import
        return parse(sql)
    from planner.hiveql.cursor import parse_all

    return parse_all(sql, parse)


def first_word(sql: str) -> re.Match[str]:
    """Match up to the end of the first word, which is group 1."""
    found = FIRST_WORD.match(sql)
    assert found  # the pattern matches the empty string
    return found
