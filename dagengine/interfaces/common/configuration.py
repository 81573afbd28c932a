"""Finds and reads hive-site.xml. An installed Hive's is never adopted unasked."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from formats.errors import FileError
from planner.settings.warehouse import DIRECTORY

_MOST_ROUNDS = 20  # as in Hadoop
_MOST_CHARACTERS = 1 << 16


def configuration_directory() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "dagengine")


def read_hive_site(path: Path) -> dict[str, str]:
    """Return the file's properties, or none if there is no such file."""
    if not path.exists():
        return {}
    from xml.etree import ElementTree

    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise FileError(f"{path} is not well-formed XML: {error}.") from None
    if root.tag != "configuration":
        raise FileError(f"{path} must hold a <configuration> element, not <{root.tag}>.")
    pairs = ((item.findtext("name", "").strip(), item.findtext("value")) for item in root.iter("property"))
    return _with_one_warehouse({name: value.strip() for name, value in pairs if name and value})


def _with_one_warehouse(settings: Mapping[str, str]) -> dict[str, str]:
    """Give the warehouse directory one name, so that a later source overrides it. As in Hive, its other name wins."""
    result, [alias] = dict(settings), DIRECTORY.aliases
    if alias in result:
        result[DIRECTORY.name] = result.pop(alias)
    return result


def expanded(settings: Mapping[str, str]) -> dict[str, str]:
    """Replace `${other.setting}`, `${user.name}` and `${env.NAME}`, as Hadoop does. An unknown name stays.

    This is only for what the owner of the process gives: a server's user must not read the environment so.
    """
    settings = _with_one_warehouse(settings)
    if not any("${" in value for value in settings.values()):
        return dict(settings)
    from planner.hiveql.variables import REFERENCE, system_properties

    known = {**system_properties(), **settings}
    known |= {f"system:{name}": value for name, value in known.items()}
    known |= {f"env{mark}{name}": value for name, value in os.environ.items() for mark in ".:"}

    def replacement(found: re.Match[str]) -> str:
        name, has_default, default = found[1].partition(":-")
        if has_default and name.startswith("env."):
            return known.get(name) or default
        return known.get(found[1], found[0])

    def expand(given: str) -> str:
        value = given
        for _ in range(_MOST_ROUNDS):
            before, value = value, REFERENCE.sub(replacement, value)
            if value == before:
                return value
            if len(value) > _MOST_CHARACTERS:
                break
        return given  # it refers to itself

    return {name: expand(value) for name, value in settings.items()}
