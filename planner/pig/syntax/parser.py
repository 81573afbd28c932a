"""One statement's text to its tree."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from lark import Lark, Token, UnexpectedInput, UnexpectedToken

from planner.errors import ParseError, UnsupportedError
from planner.pig.syntax.script import Source


class Node(Protocol):
    """Lark's tree. `data` names its rule, which says what its children are: nodes, tokens or None."""

    data: str
    children: list[Any]

    def scan_values(self, pred: Callable[[Any], bool]) -> Iterator[Any]: ...


_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_UNSUPPORTED = {
    "cube": "Write a GROUP for each combination, or use HiveQL's GROUP BY ... WITH CUBE.",
    "mapreduce": "There is no Java here. Use STREAM.",
    "native": "There is no Java here. Use STREAM.",
}
_MOST_LISTED = 6


@cache
def _parser() -> Lark:
    """Its tables take longer to build than a small script to run, so they are kept beside the compiled modules."""
    tables = str(Path(__file__).with_name("__pycache__") / "grammar.tables")
    return Lark.open("grammar.lark", rel_to=__file__, parser="lalr", start=["statement", "schema"], cache=tables)


def parse(source: Source, start: str = "statement") -> Node:
    operator = re.match(r"\s*\w+\s*=\s*(\w+)\s+[\w']", source.text)
    if operator and (advice := _UNSUPPORTED.get(operator[1].lower())):
        raise UnsupportedError(f"{operator[1].upper()} is not supported. {advice}")
    try:
        return _parser().parse("\n" * (source.line - 1) + source.text, start)
    except UnexpectedInput as error:
        raise ParseError(_describe(error, source), error.line, error.column - 1) from None


def _describe(error: UnexpectedInput, source: Source) -> str:
    if not isinstance(error, UnexpectedToken):
        return f"Syntax error at {source.text[(error.pos_in_stream or 0) - source.line + 1 :][:20]!r}."
    found = "the end of the statement" if error.token.type == "$END" else f"'{error.token}'"
    patterns = {terminal.name: terminal.pattern for terminal in _parser().terminals}
    expected = sorted(
        "';'"
        if name == "$END"
        else f"'{patterns[name].value.upper()}'"
        if patterns[name].type == "str"
        else name.lower()
        for name in error.accepts or error.expected
    )
    advice = f" Expected {' or '.join(expected)}." if len(expected) <= _MOST_LISTED else ""
    return f"Syntax error at {found}.{advice}"


def unquote(literal: str) -> str:
    """The value of a quoted string."""

    def character(escape: re.Match[str]) -> str:
        return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else _ESCAPES.get(escape[1], escape[1])

    text = re.sub(r"(?s)\\(u[0-9A-Fa-f]{4}|[ntrbf'\\])", character, literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def first_token(node: Node) -> Token | None:
    return next(node.scan_values(lambda value: isinstance(value, Token)), None)


def function_spec(node: Node) -> tuple[str, tuple[str, ...]]:
    """The name and the arguments of a function such as PigStorage(',')."""
    name, *options = node.children
    return ".".join(name.children), tuple(map(unquote, options))
