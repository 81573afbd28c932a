"""The settings page saves to hive-site.xml, which every interface reads, and keeps a history of its changes."""

import os
import stat
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from lxml import etree

from dagengine.access import AccessError, User
from dagengine.interfaces.common.configuration import expanded, read_hive_site
from dagengine.interfaces.studio.documents import Documents
from formats.errors import HiveError
from formats.stores.local import sync_descriptor
from planner.settings import KNOWN, Setting, Settings
from planner.settings.secrets import is_secret, redact
from planner.settings.warehouse import FIXED_AT_START, OVERLAY


@dataclass(frozen=True)
class Version:
    number: int
    time: float
    user: str
    note: str
    changes: dict[str, list[str | None]]  # by setting: before and after, where None is "not in the file"


class SavedSettings:
    def __init__(self, directory: Path, command_line: Mapping[str, str]) -> None:
        self.directory, self.path = directory, directory / "hive-site.xml"
        self._given = command_line
        self._command_line = self._checked(command_line, read_hive_site(self.path))
        self._versions = Documents(directory, "settings version")
        self.values = self._in_file() | self._command_line  # changed in place, for all new sessions of the process

    def text(self, setting: Setting[Any]) -> str:
        return self.values.get(setting.name, setting.default_text)

    def why_fixed(self, name: str) -> str | None:
        if name in (*FIXED_AT_START, OVERLAY.name) or is_secret(name):
            return "Fixed while the studio runs."
        return "Given with --hiveconf, which overrides the file." if name in self._command_line else None

    def versions(self) -> list[Version]:
        return [Version(**version) for version in reversed(self._versions.all().values())]

    def save(self, user: User, values: Mapping[str, str | None], note: str = "") -> None:
        """None or the empty string takes a setting out of the file. Nothing is saved unless all is valid."""
        if not user.administrator:
            raise AccessError("only an administrator may save settings. SET changes one for a worksheet.")
        before = self._in_file()
        after = {name: (text or "").strip() or None for name, text in values.items()}
        for name, text in after.items():
            if reason := self.why_fixed(name):
                raise HiveError(f"Cannot change {name}. {reason}")
            if text is not None:
                KNOWN[name].parse(text)
                if redact(text) != text or not text.isprintable():
                    raise HiveError(f"Cannot save {name}: its value holds a password or a control character.")
        if changes := {name: [before.get(name), text] for name, text in after.items() if text != before.get(name)}:
            version = Version(len(self._versions.all()) + 1, time.time(), user.name, note, changes)
            self._rewrite({name: after[name] for name in changes})
            self._versions.put(str(version.number), asdict(version))
        for name, text in after.items():
            if text is None:
                self.values.pop(name, None)
            else:
                self.values[name] = text

    def undo(self, user: User, version: Version) -> None:
        self.save(user, {name: old for name, (old, _) in version.changes.items()}, f"Undid version {version.number}")

    def _in_file(self) -> dict[str, str]:
        site = read_hive_site(self.path)
        return self._checked(site, site)

    def _checked(self, values: Mapping[str, str], site: Mapping[str, str]) -> dict[str, str]:
        full = expanded({**site, **self._given})
        return dict(Settings({name: full[name] if "${" in value else value for name, value in values.items()}))

    def _rewrite(self, values: Mapping[str, str | None]) -> None:
        """The file's other properties and its comments stay."""
        path = self.path.resolve()
        tree = etree.parse(path) if path.exists() else etree.ElementTree(etree.Element("configuration"))
        for item in list(tree.iter("property")):
            if (setting := KNOWN.get(item.findtext("name", "").strip())) and setting.name in values:
                item.getparent().remove(item)
        for name, text in values.items():
            if text is not None:
                item = etree.SubElement(tree.getroot(), "property")
                etree.SubElement(item, "name").text, etree.SubElement(item, "value").text = name, text
        etree.indent(tree)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            tree.write(draft.file, encoding="UTF-8", xml_declaration=True, pretty_print=True)
            draft.flush()
            sync_descriptor(draft.fileno())
        if path.exists():
            os.chmod(draft.name, stat.S_IMODE(path.stat().st_mode))
        os.replace(draft.name, path)
