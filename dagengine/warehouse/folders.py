"""Where a warehouse keeps things."""

import hashlib
import os

from formats import filesystem
from planner.settings import Settings
from planner.settings.warehouse import DIRECTORY, resolve_path


def warehouse_root(settings: Settings) -> str:
    if text := settings[DIRECTORY]:
        return resolve_path(os.path.expanduser(text), settings, local="://" not in text)
    return _user_directory("warehouse")


def home_of(root: str) -> str:
    """Return where a warehouse's own files lie. Those of a remote one need a disk on this machine."""
    if filesystem.is_local(root):
        return root
    return _user_directory("remote-" + hashlib.sha256(ascii(filesystem.real_path(root)).encode()).hexdigest()[:16])


def _user_directory(name: str) -> str:
    data_home = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return os.path.abspath(os.path.join(data_home, "dagengine", name))


class Folders:
    """Tables lie under `root`. The warehouse's own files lie in `home`, under names that Hive's readers skip."""

    def __init__(self, root: str, home: str) -> None:
        self.root = root
        self.home = home
        self.state = os.path.join(home, ".dagengine")
        self.metastore = os.path.join(self.state, "metastore.db")
        self.locks = os.path.join(self.state, "locks")
        self.journal = os.path.join(self.state, "journal")
        self.scratch = os.path.join(self.state, "scratch")
        self.trash = os.path.join(home, ".Trash")
        self._prefix = os.path.join(root, "")

    def prepare(self) -> None:
        for directory in (self.locks, self.journal, self.scratch):
            if not filesystem.exists(directory):
                filesystem.make_directory(directory)

    def under_root(self, path: str) -> str:
        """Rewrite a path that leads into the warehouse through a link to start at `root`, so it is stored relative."""
        if not filesystem.is_local(path) or filesystem.is_within(path, self.root):
            return path
        real, real_root = filesystem.real_entry(path), filesystem.real_path(self.root)
        return self.root + real.removeprefix(real_root) if filesystem.is_within(real, real_root) else path

    def stored(self, path: str) -> str:
        """Return the form in which a path is recorded: relative if it is inside, so that the warehouse can be moved."""
        return "." if path == self.root else path.removeprefix(self._prefix)

    def absolute(self, stored: str) -> str:
        if stored == ".":
            return self.root
        return stored if not stored or stored[0] == "/" or "://" in stored else self._prefix + stored

    def in_trash(self, path: str) -> tuple[str, str]:
        """Return the trash that takes a path, and its name there. No file leaves its store for the trash."""
        if not (bucket := filesystem.bucket_of(path)):
            return self.trash, self.stored(path).lstrip("/")
        top = filesystem.real_path(self.root) if filesystem.same_store(path, self.root) else bucket
        return f"{top}/.Trash", path.removeprefix(top + "/").removeprefix(bucket + "/")

    def readable(self, path: str) -> str:
        """Return where to read what is at `path`."""
        return path

    def writable(self, path: str) -> str:
        """Return where to change what is at `path`. Every change to a location asks first."""
        return path
