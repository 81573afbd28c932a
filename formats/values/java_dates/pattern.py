"""Splits a pattern into its fields and its plain text."""

import re
from typing import NamedTuple

from formats.errors import HiveError

MILLIS_PER_DAY = 86_400_000
MONTHS = [
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
]
WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"]
_LETTERS = "GyYMLwWDdFEuaHkKhmsSzZX"


class DatePatternError(HiveError):
    label = "IllegalArgumentException"


class Letter(NamedTuple):
    """A field: `yyyy` is the letter y at width 4."""

    name: str
    width: int

    @property
    def is_number(self) -> bool:
        return self.name not in "GEazZX" and not (self.name == "M" and self.width >= 3)


def split_pattern(pattern: str) -> list[Letter | str]:
    parts: list[Letter | str] = []
    for match in re.finditer(r"''|'((?:[^']|'')*+)'|([A-Za-z])\2*|[^A-Za-z']+|'", pattern):
        text, quoted, name = match[0], match[1], match[2]
        if text == "'":
            raise DatePatternError(f"The date pattern {pattern!r} has a quote that is never closed.")
        if name and (name not in _LETTERS or text.startswith("XXXX")):
            raise DatePatternError(
                f"{text} means nothing in the date pattern {pattern!r}. Put plain letters in quotes."
            )
        parts.append(Letter(name.replace("L", "M"), len(text)) if name else (quoted or text).replace("''", "'"))
    return parts
