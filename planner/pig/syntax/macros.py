"""DEFINE ... RETURNS. A call expands to the body's text, in which the macro's own aliases get names of their own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from planner.errors import ParseError, SemanticError
from planner.pig.syntax.script import QUOTED, Source, split_script

_HEADER = re.compile(r"(?is)\s*define\s+(\w+)\s*\(([\w\s,]*)\)\s*returns\s+([\w\s,]+)\{")
_ASSIGNED = r"^\s*([\w\s,$]+?)\s*=(?!=)"
_SPLIT_INTO = r"(?i)(?<![$\w])(\w+)\s+(?:if|otherwise)\b"


@dataclass(frozen=True)
class Macro:
    name: str
    parameters: tuple[str, ...]
    results: tuple[str, ...]
    body: str
    line: int

    def expand(self, number: int) -> list[Source]:
        """The statements of the macro's `number`th call, with its parameters still to be substituted."""
        own = set()
        for source in split_script(self.body, self.line):
            own.update(re.findall(_SPLIT_INTO, re.sub(QUOTED, "", source.text)))
            if not source.command and (assigned := re.match(_ASSIGNED, source.text)):
                own.update(_names(assigned[1]))

        def renamed(word: re.Match[str]) -> str:
            return f"macro_{self.name}_{word[0]}_{number}" if word[0] in own else word[0]

        words = rf"--[^\n]*|{QUOTED}|\$\{{\w+\}}|\$?\w+"
        body = re.sub(words, lambda word: word[0] if word[0][0] == "$" else renamed(word), self.body)
        return list(split_script(body, self.line))

    def bind(self, arguments: Sequence[str], targets: Sequence[str]) -> dict[str, str]:
        for what, wanted, given in (("takes", self.parameters, arguments), ("returns", self.results, targets)):
            if len(wanted) != len(given):
                raise SemanticError(f"The macro {self.name} {what} ({', '.join(wanted)}), but got {len(given)}.")
        return dict(zip((*self.parameters, *self.results), (*arguments, *targets), strict=True))


def macro_in(source: Source) -> Macro | None:
    if not (header := _HEADER.match(source.text)):
        return None
    if not source.text.rstrip().endswith("}"):
        raise ParseError(f"The macro {header[1]} has no closing brace.")
    results = () if header[3].strip().lower() == "void" else _names(header[3])
    body = source.text.rstrip()[header.end() : -1]
    for result in results:
        if not re.search(rf"\$\{{?{result}\b", body):
            raise SemanticError(f"The macro {header[1]} returns {result}, but never assigns to ${result}.")
    return Macro(header[1], _names(header[2]), results, body, source.line + header[0].count("\n"))


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())
