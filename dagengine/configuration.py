"""Finds and reads hive-site.xml. An installed Hive's is never adopted unasked."""

import os
from pathlib import Path

from formats.errors import FileError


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
    return {name: value.strip() for name, value in pairs if name and value}
