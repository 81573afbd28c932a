"""Typed settings, and a session's values for them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from planner.errors import SemanticError
from planner.tuning import Tuning

T = TypeVar("T", bool, int, float, str)

KNOWN: dict[str, "Setting[Any]"] = {}
_SIZE = re.compile(r"([+-]?\d+)\s*([kmgt]?)b?", re.IGNORECASE)


@dataclass(frozen=True)
class Setting(Generic[T]):
    """Declaring one registers it. Its type is its default's."""

    name: str
    default: T
    help: str
    choices: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    minimum: int | None = None
    replaced: tuple[str, ...] = ()  # Hive's other choices, for which the default stands in

    def __post_init__(self) -> None:
        KNOWN.update(dict.fromkeys((self.name, *self.aliases), self))

    @property
    def default_text(self) -> str:
        return str(self.default).lower() if isinstance(self.default, bool) else str(self.default)

    def is_checked(self, name: str, text: str) -> bool:
        """Say whether a value that does not parse is an error. Where Hive's SET takes it, so must ours."""
        if name.startswith("dagengine."):
            return True
        if self.choices:
            return text.lower() not in self.replaced
        # Hive checks only that its own numeric settings are numbers.
        is_hives = name.startswith(("hive.", "mapreduce."))
        return is_hives and not isinstance(self.default, bool) and not re.fullmatch(r"[+-]?\d+", text)

    def parse(self, text: str) -> T:
        try:
            return cast(T, self._parse(text.strip()))
        except ValueError as expected:
            raise SemanticError(f"Cannot set {self.name} to '{text}': it takes {expected}.") from None

    def _parse(self, text: str) -> object:
        if isinstance(self.default, bool):
            if text.lower() not in ("true", "false"):
                raise ValueError("true or false")
            return text.lower() == "true"
        if isinstance(self.default, int):
            if not (size := _SIZE.fullmatch(text)):
                raise ValueError("a whole number, with k, m or g for a size")
            number = int(size[1]) * 1024 ** " kmgt".index(size[2].lower() or " ")
            if self.minimum is not None and number < self.minimum:
                raise ValueError(f"a number of at least {self.minimum}")
            return number
        if isinstance(self.default, float):
            if not re.fullmatch(r"-?(\d+\.?\d*|\.\d+)(e-?\d+)?f?", text, re.IGNORECASE):
                raise ValueError("a number")
            return float(text.rstrip("fF"))
        if self.choices and text.lower() not in self.choices:
            raise ValueError("one of " + ", ".join(self.choices))
        return text.lower() if self.choices else text


class Settings:
    """The values set in a session. A name that no `Setting` declares is kept as a variable."""

    def __init__(self, values: Mapping[str, str] | None = None, tuning: Tuning | None = None) -> None:
        self.tuning = tuning or Tuning()
        self._texts: dict[str, str] = {}
        self._parsed: dict[str, object] = {}
        self.names_read: set[str] = set()  # also through its copies; `compare` tells by it which settings matter
        self.notices: list[str] = []  # about values that gave way to the default, until they are shown
        for name, text in (values or {}).items():
            self.set(name, text)

    def __getitem__(self, setting: Setting[T]) -> T:
        self.names_read.add(setting.name)
        return cast(T, self._parsed.get(setting.name, setting.default))

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Yield each name that was set, with its text."""
        return iter(self._texts.items())

    def set(self, name: str, text: str) -> None:
        if setting := KNOWN.get(name):
            try:
                value = setting.parse(text)
            except SemanticError as problem:
                if setting.is_checked(name, text.strip()):
                    raise
                self.notices.append(f"{problem.args[0]} Using {setting.default_text} instead.")
                value, text = setting.default, setting.default_text
            name = setting.name
            self._parsed[name] = value
        self._texts[name] = text

    def unset(self, name: str) -> None:
        name = KNOWN[name].name if name in KNOWN else name
        self._texts.pop(name, None)
        self._parsed.pop(name, None)

    def text(self, name: str) -> str | None:
        """Return the value as SET shows it, or None for a name that is neither set nor declared."""
        if setting := KNOWN.get(name):
            self.names_read.add(setting.name)
            return self._texts.get(setting.name, setting.default_text)
        return self._texts.get(name)

    def copy(self) -> "Settings":
        copy = Settings(self._texts, self.tuning)
        copy.names_read = self.names_read
        return copy
