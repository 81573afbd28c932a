"""Refuses operators in a PARTITION clause's values. Without quotes, `dt=2020-06-14` would name the partition 2000."""

from collections.abc import Sequence

from planner.errors import ParseError

_SIGNS = ("+", "-")
_ARITHMETIC = (*_SIGNS, "*", "/", "%", "DIV", "&", "|", "^", "~")
_OPERATORS = frozenset((*_ARITHMETIC, "=", "==", "<>", "!=", "<=>", "<", "<=", ">", ">=", "AND", "OR"))


def check_partition_value(text: str, words: Sequence[str], line: int, column: int) -> None:
    """`words` has each token of the text as a keyword or symbol, and '' for one in quotes."""
    for before, word in zip(["(", *words], words, strict=False):
        if word in _OPERATORS and not (word in _SIGNS and before in ("(", ",")):
            shown = " ".join(text.split())[:60]
            advice = "Give the value itself." if "" in words else f"If this is text or a date, quote it: '{shown}'."
            message = f"A partition value must be a constant, but {shown} has the operator {word}. {advice}"
            raise ParseError(message, line, column)
