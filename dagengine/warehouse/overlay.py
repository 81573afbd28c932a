"""A copy-on-write view of a warehouse, for running a script without changing anything."""

import json
import os
from contextlib import closing

from dagengine.warehouse.folders import Folders
from dagengine.warehouse.metastore.connection import Sqlite
from dagengine.warehouse.metastore.sql import SqlMetastore
from formats import filesystem


class Overlay(Folders):
    """Starts from a copy of the metastore. A directory about to change is replaced by a shadow: a tree of links."""

    def __init__(self, root: str, home: str) -> None:
        super().__init__(root, home)
        self._shadows = os.path.join(home, "shadows")
        self._register = os.path.join(self.state, "shadowed.json")
        self._shadowed: set[str] = set()
        self._register_size = 0

    def start_from(self, real: SqlMetastore) -> None:
        """Copy the metastore, unless another session has. The caller keeps commits out."""
        if not filesystem.exists(self.metastore):
            filesystem.remove(unfinished := self.metastore + ".new")
            with closing(SqlMetastore(Sqlite(unfinished), self, real.tuning)) as copy:
                real.copy_to(copy)
            filesystem.move(unfinished, self.metastore)

    def absolute(self, stored: str) -> str:
        return self.readable(super().absolute(stored)) if stored else ""

    def readable(self, path: str) -> str:
        if filesystem.is_within(path, self.home):
            return path
        return path if self._shadowed_paths().isdisjoint([path, *filesystem.parents(path)]) else self._shadow(path)

    def writable(self, path: str) -> str:
        if filesystem.is_within(readable := self.readable(path), self.home):
            return readable
        self._link_tree(path)
        self._shadowed.add(path)
        filesystem.write_bytes(self._register + ".new", json.dumps(sorted(self._shadowed)).encode())
        filesystem.move(self._register + ".new", self._register)
        return self._shadow(path)

    def _shadow(self, path: str) -> str:
        return self._shadows + (path if filesystem.is_local(path) else "/" + path.replace("://", ":/", 1))

    def _link_tree(self, path: str) -> None:
        if path in self._shadowed or path == self.home or not filesystem.exists(path):
            return
        if filesystem.is_directory(path):
            filesystem.make_directory(self._shadow(path))
            for name in filesystem.list_names(path):
                if not name.startswith("."):
                    self._link_tree(os.path.join(path, name))
        elif not filesystem.exists(self._shadow(path)):
            filesystem.make_directory(os.path.dirname(self._shadow(path)))
            filesystem.link(path, self._shadow(path))

    def _shadowed_paths(self) -> set[str]:
        # Sessions that share the overlay only ever add to the register.
        if filesystem.exists(self._register) and (size := filesystem.entry(self._register).size) > self._register_size:
            self._shadowed = set(json.loads(filesystem.read_bytes(self._register)))
            self._register_size = size
        return self._shadowed
