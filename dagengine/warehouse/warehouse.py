"""One session's handle on a warehouse."""

import os
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from dagengine.warehouse import journal, scratch, trash
from dagengine.warehouse.change import Change
from dagengine.warehouse.errors import WarehouseError
from dagengine.warehouse.files import FileChanges
from dagengine.warehouse.locks import Locks
from dagengine.warehouse.lookup import Lookup
from dagengine.warehouse.metastore import IN_MEMORY, Metastore
from dagengine.warehouse.overlay import Overlay
from dagengine.warehouse.places import Places, warehouse_root
from dagengine.warehouse.snapshot import Snapshot
from formats.errors import FileError
from planner.settings import Settings
from planner.settings.warehouse import OVERLAY, TRASH_MINUTES, resolve_path


class Warehouse(Lookup):
    """Nothing is opened or created until it is needed. Setting `cancelled` ends a wait for a lock."""

    def __init__(self, settings: Settings, cancelled: threading.Event | None = None) -> None:
        self.settings = settings
        self.root = warehouse_root(settings)
        self.is_overlay = bool(settings[OVERLAY])
        cancelled = cancelled or threading.Event()
        self.places = Places(self.root, self.root)
        self.locks = self.real_locks = Locks(self.places.locks, settings, cancelled)
        if self.is_overlay:
            self.places = Overlay(self.places, self.real_locks, os.path.realpath(settings[OVERLAY]))
            self.locks = Locks(self.places.locks, settings, cancelled)
        self._metastore: Metastore | None = None
        self._temporary_tables: Metastore | None = None
        self._changing = False

    @property
    def metastore(self) -> Metastore:
        if not self._metastore:
            self.places.prepare()
            self._metastore = Metastore(self.places.metastore, self.places)
            if lock := self.locks.try_commit():
                with lock:
                    self._clear_leftovers()
        return self._metastore

    @property
    def temporary_tables(self) -> Metastore | None:
        return self._temporary_tables

    def open_temporary_tables(self) -> Metastore:
        if not self._temporary_tables:
            self._temporary_tables = Metastore(IN_MEMORY, self.places)
            if self._changing:
                self._temporary_tables.begin()
        return self._temporary_tables

    def resolve(self, text: str, local: bool = False) -> str:
        """Return the absolute path that a statement means by a path or URI."""
        return self.places.readable(resolve_path(text, self.settings, local))

    def scratch_directory(self) -> str:
        """Make a new private directory. It goes when the session ends or, after a crash, at the next start."""
        return self._scratch.new_directory()

    def snapshot(self) -> Snapshot:
        return Snapshot(self)

    @contextmanager
    def change(self, *tables: tuple[str, str], reserved: Collection[str] = ()) -> Iterator[Change]:
        """Lock each (database, name), and commit what the block does. If the block raises, all of it is undone."""
        if self.settings[OVERLAY] and not self.is_overlay:
            raise WarehouseError(f"{OVERLAY.name} counts only from a session's start. Give it with --hiveconf.")
        metastore = self.metastore
        names = self.lock_names(tables)
        with self.locks.change(names, reserved), self.locks.commit():
            self._settle()
            steps = journal.Journal(self.places)
            try:
                self._changing = True
                for store in self._stores():
                    store.begin()
                yield Change(self, FileChanges(self.places, steps, self.settings[TRASH_MINUTES]))
                if steps.steps:
                    metastore.set_last_commit(steps.id)
                for store in self._stores():
                    store.commit()
            finally:
                self._changing = False
                for store in self._stores():
                    store.roll_back()
                self._settle()
            with suppress(FileError):
                trash.delete_expired(self.places)

    def lock_names(self, tables: Collection[tuple[str, str]]) -> set[str]:
        """Return the full names of the tables that other sessions can see, and of any that share their directories."""
        names: set[tuple[str, str]] = set()
        for database, name in tables:
            if table := self.table(database, name):
                names.update(self.metastore.tables_at(table.location) if table.location else ())
            if not (table and table.temporary):
                names.add((database, name))
        return {f"{database}.{name}" for database, name in names}

    def recover(self) -> None:
        """Wait out a commit that is under way, or undo one whose process died."""
        if journal.is_pending(self.places):
            with self.locks.commit():
                self._settle()

    def close(self) -> None:
        for store in self._stores():
            store.close()
        self._metastore = self._temporary_tables = None
        if session_scratch := self.__dict__.pop("_scratch", None):
            session_scratch.close()

    @cached_property
    def _scratch(self) -> scratch.Scratch:
        self.places.prepare()
        return scratch.Scratch(self.places)

    def _stores(self) -> list[Metastore]:
        return [store for store in (self._metastore, self._temporary_tables) if store]

    def _settle(self) -> None:
        if journal.is_pending(self.places):
            journal.settle(self.places, self.metastore.last_commit())

    def _clear_leftovers(self) -> None:
        self._settle()
        with suppress(FileError):  # a user who may only read the warehouse leaves this to one who may write
            scratch.delete_abandoned(self.places)
            trash.delete_expired(self.places)
