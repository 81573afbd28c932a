"""A user's regular expression over the names of tables, columns or functions."""

import os

from planner.errors import SemanticError

_SECONDS = 3.0 * (os.cpu_count() or 1)  # for one name. `regex` counts the processor time of all our threads


class NamePattern:
    """Unlike `re`, `regex` can give up, and lets a server's other sessions run meanwhile."""

    def __init__(self, text: str) -> None:
        """Raise ValueError if it is no regular expression."""
        import regex

        self.text = text
        try:
            self._compiled = regex.compile(text, regex.IGNORECASE)
        except regex.error as error:
            raise ValueError(str(error)) from None

    def matches(self, name: str) -> bool:
        try:
            return bool(self._compiled.fullmatch(name, timeout=_SECONDS))
        except TimeoutError:
            raise SemanticError(f"The pattern '{self.text}' takes too long to match. Write a simpler one.") from None
