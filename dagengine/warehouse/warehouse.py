"""One session's handle on a warehouse."""

import os
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property

from dagengine.warehouse import journal, scratch, sharing, trash
from dagengine.warehouse.change import Change
from dagengine.warehouse.errors import WarehouseError
from dagengine.warehouse.files import FileChanges
from dagengine.warehouse.folders import Folders, home_of, warehouse_root
from dagengine.warehouse.locking.locks import Locks
from dagengine.warehouse.locking.state import DirectoryState, State
from dagengine.warehouse.metastore import Metastore
from dagengine.warehouse.metastore.connection import IN_MEMORY, Connection, Sqlite
from dagengine.warehouse.metastore.lookup import Lookup
from dagengine.warehouse.metastore.sql import SqlMetastore
from dagengine.warehouse.overlay import Overlay
from formats import filesystem
from formats.errors import FileError, HiveError
from formats.stores.store import Store
from planner.settings import Settings
from planner.settings.warehouse import METASTORE_URL, OVERLAY, TRASH_MINUTES, resolve_path


class Warehouse(Lookup):
    """Nothing is opened or created until it is needed. Setting `cancelled` ends a wait for a lock."""

    def __init__(self, settings: Settings, cancelled: threading.Event | None = None) -> None:
        self.settings = settings
        self.root = warehouse_root(settings)
        self.is_overlay = bool(settings[OVERLAY])
        cancelled = cancelled or threading.Event()
        self.folders = self._real_folders = Folders(self.root, home_of(self.root))
        self._state: State = DirectoryState(self.folders.state)
        self._server: Connection | None = None
        if settings[METASTORE_URL]:
            from dagengine.warehouse.metastore.servers import ServerState, server_for

            self._server, self._state = server_for(settings, self.root), ServerState(server_for(settings, self.root))
        self._real_state = self._state
        self.locks = self.real_locks = Locks(self._state, self.folders.state, settings, cancelled)
        if self.is_overlay:
            self.folders = Overlay(self.root, os.path.realpath(settings[OVERLAY]))
            self._state = DirectoryState(self.folders.state)
            self.locks = Locks(self._state, self.folders.state, settings, cancelled)
        self._buckets: set[str] = set()  # that this session has used
        self._metastore: Metastore | None = None
        self.on_vacated: Callable[[Collection[str]], None] = lambda _: None  # gets `Change.vacated` after a commit
        self._changing = False
        self._is_fenced = False

    @property
    def metastore(self) -> Metastore:
        if not self._metastore:
            self.folders.prepare()
            if isinstance(self.folders, Overlay):
                self._start_overlay(self.folders)
            self._database = self._server if self._server and not self.is_overlay else Sqlite(self.folders.metastore)
            self._metastore = SqlMetastore(self._database, self.folders, self.settings.tuning)
            if lock := self.locks.try_commit():
                with closing(lock):
                    self._clear_leftovers()
        return self._metastore

    def _open_temporary_tables(self) -> Metastore:
        if not self.temporary_tables:
            self.temporary_tables = SqlMetastore(Sqlite(IN_MEMORY), self.folders, self.settings.tuning)
            if self._changing:
                self.temporary_tables.begin()
        return self.temporary_tables

    def resolve(self, text: str, local: bool = False) -> str:
        """Return the absolute path that a statement means by a path or URI."""
        return self.folders.readable(self.folders.under_root(resolve_path(text, self.settings, local)))

    def scratch_directory(self) -> str:
        """Make a new private directory. It goes when the session ends or, after a crash, at the next start."""
        return self._scratch.new_directory()

    @contextmanager
    def staging_directory(self, location: str) -> Iterator[str]:
        """Give a directory from which files can be moved to a location cheaply, and delete it afterwards."""
        if not filesystem.is_local(location) and not self.is_overlay:
            from dagengine.warehouse import remote

            self.databases()  # opens the metastore, which creates the folder for the note
            with remote.staging(self._state, self.locks, location, self.using_stores) as directory:
                yield directory
            return
        directory = self.scratch_directory()
        try:
            yield directory
        finally:
            filesystem.remove(directory)

    def using_stores(self) -> filesystem.using_stores:
        """Within this block, the thread opens remote paths with this session's settings and credentials."""
        return filesystem.using_stores(self._store)

    @contextmanager
    def change(
        self,
        *tables: sharing.Name,
        paths: Iterable[str] = (),
        written: Collection[sharing.Written] = (),
        reserved: Collection[str] = (),
    ) -> Iterator[Change]:
        """Take the locks of `sharing.to_change`, and commit what the block does. If it raises, all is undone."""
        if self.settings[OVERLAY] and not self.is_overlay:
            raise WarehouseError(f"{OVERLAY.name} counts only from a session's start. Give it with --hiveconf.")
        self.databases()  # opens the metastore, and makes the folder of the locks
        names = sharing.to_change(self, self.folders, tables, paths, written)
        with self.locks.change(names, reserved), closing(self.locks.commit()), self.using_stores(), ExitStack() as held:
            self._settle()
            steps = journal.Journal(self.folders, self._state, lambda: held.enter_context(self._fenced()))
            try:
                self._changing = True
                for store in self._stores():
                    store.begin()
                self._last_commit()  # holds the marker's row until the transaction ends
                files = FileChanges(self.folders, steps, self.settings[TRASH_MINUTES])
                change = Change(
                    self, files, self.folders, self.settings, self.scratch_directory, self._open_temporary_tables
                )
                yield change
                if steps.steps:
                    self._database.run("UPDATE last_commit SET id = ?", steps.id)
                for store in self._stores():
                    store.commit()
            finally:
                self._changing = False
                for store in self._stores():
                    store.roll_back()
                self._settle()
            if change.vacated and not self.is_overlay:
                self.on_vacated(change.vacated)
            with suppress(FileError):
                trash.delete_expired(self.folders)
        if self._buckets and not self.is_overlay:
            from dagengine.warehouse import remote

            with suppress(HiveError), self.using_stores():
                remote.sweep(self._state, list(self._buckets))

    def recover(self) -> None:
        """Wait out a commit that is under way, or undo one whose process died."""
        if journal.is_pending(self._state):
            with closing(self.locks.commit()):
                self._settle()

    def close(self) -> None:
        for store in self._stores():
            store.close()
        self._metastore = self.temporary_tables = None
        self._real_state.close()
        if session_scratch := self.__dict__.pop("_scratch", None):
            session_scratch.close()

    @cached_property
    def _scratch(self) -> scratch.Scratch:
        self.folders.prepare()
        return scratch.Scratch(self.folders)

    def _stores(self) -> list[Metastore]:
        return [store for store in (self._metastore, self.temporary_tables) if store]

    def _last_commit(self) -> str:
        """Read the commit marker: the id of the last journal whose change was committed.

        This waits for an open transaction, whose session may have lost the commit lock and yet live to commit.
        """
        self.databases()  # opens the database
        return str(self._database.run(f"SELECT id FROM last_commit{self._database.for_update}")[0][0])

    def _settle(self) -> None:
        if journal.is_pending(self._state):
            try:
                with self.using_stores(), self._fenced():
                    journal.settle(self.folders, self._state, self._last_commit())
            except FileError as error:
                raise FileError(f"{error} An interrupted change is to be undone before any other can run.") from error

    @contextmanager
    def _fenced(self) -> Iterator[None]:
        """Only a lock on a server can be lost while its holder lives."""
        if self._is_fenced or self.is_overlay or not self._server:
            yield
            return
        from dagengine.warehouse.locking.fence import fenced

        with fenced(self.folders, self._state, self.locks):
            self._is_fenced = True
            try:
                yield
            finally:
                self._is_fenced = False

    def _store(self, bucket: str) -> Store:
        from planner.settings.stores import store_for

        self._buckets.add(bucket)
        return store_for(bucket, self.settings)

    def _start_overlay(self, overlay: Overlay) -> None:
        real = self._real_folders
        if filesystem.exists(overlay.metastore) or not (self._server or filesystem.exists(real.metastore)):
            return
        with (
            closing(self.real_locks.commit()),
            closing(SqlMetastore(self._server or Sqlite(real.metastore), real, self.settings.tuning)) as store,
        ):
            if journal.is_pending(self._real_state):
                raise WarehouseError(
                    f"A change to the warehouse {real.root} was interrupted. Run SHOW TABLES in it to recover it."
                )
            overlay.start_from(store)

    def _clear_leftovers(self) -> None:
        self._settle()
        with suppress(FileError):  # a user who may only read the warehouse leaves this to one who may write
            scratch.delete_abandoned(self.folders)
            trash.delete_expired(self.folders)
