"""A copy-on-write view of a warehouse, for running a script without changing anything."""

import json
import os
from contextlib import closing

from dagengine.warehouse import journal
from dagengine.warehouse.errors import WarehouseError
from dagengine.warehouse.locks import Locks
from dagengine.warehouse.metastore import Metastore
from dagengine.warehouse.places import Places
from formats import filesystem


class Overlay(Places):
    """Starts from a copy of the metastore. A directory about to change is replaced by a shadow: a tree of links."""

    def __init__(self, real: Places, real_locks: Locks, home: str) -> None:
        super().__init__(real.root, home)
        self._real = real
        self._real_locks = real_locks
        self._shadows = os.path.join(home, "shadows")
        self._register = os.path.join(self.state, "shadowed.json")
        self._shadowed: set[str] = set()
        self._register_size = 0

    def prepare(self) -> None:
        super().prepare()
        real = self._real
        if filesystem.exists(self.metastore) or not filesystem.exists(real.metastore):
            return
        with self._real_locks.commit(), closing(Metastore(real.metastore, real)) as metastore:
            if journal.is_pending(real):
                raise WarehouseError(
                    f"A change to the warehouse {real.root} was interrupted. Run SHOW TABLES in it to recover it."
                )
            metastore.copy_to(self.metastore)

    def absolute(self, stored: str) -> str:
        return self.readable(super().absolute(stored)) if stored else ""

    def readable(self, path: str) -> str:
        if filesystem.is_within(path, self.home):
            return path
        return path if self._shadowed_paths().isdisjoint([path, *filesystem.parents(path)]) else self._shadows + path

    def writable(self, path: str) -> str:
        if filesystem.is_within(readable := self.readable(path), self.home):
            return readable
        self._link_tree(path)
        self._shadowed.add(path)
        filesystem.write_bytes(self._register + ".new", json.dumps(sorted(self._shadowed)).encode())
        filesystem.move(self._register + ".new", self._register)
        return self._shadows + path

    def _link_tree(self, path: str) -> None:
        if path in self._shadowed or path == self.home or not filesystem.exists(path):
            return
        if filesystem.is_directory(path):
            filesystem.make_directory(self._shadows + path)
            for name in filesystem.list_names(path):
                if not name.startswith("."):
                    self._link_tree(os.path.join(path, name))
        elif not filesystem.exists(self._shadows + path):
            filesystem.make_directory(os.path.dirname(self._shadows + path))
            filesystem.link(path, self._shadows + path)

    def _shadowed_paths(self) -> set[str]:
        # Sessions that share the overlay only ever add to the register.
        if filesystem.exists(self._register) and (size := filesystem.entry(self._register).size) > self._register_size:
            self._shadowed = set(json.loads(filesystem.read_bytes(self._register)))
            self._register_size = size
        return self._shadowed
