"""The file operations of a change: each is checked and journaled, and what is deleted goes to the trash."""

import os
from collections.abc import Collection, Iterable, Sequence

from dagengine.warehouse import guards, trash
from dagengine.warehouse.errors import WarehouseError
from dagengine.warehouse.folders import Folders
from dagengine.warehouse.journal import Journal
from formats import filesystem
from formats.layout import folded, is_hidden, unused_name
from formats.tables.interface import NewFile


class FileChanges:
    """Each takes effect at once, and is undone unless the change commits."""

    def __init__(self, folders: Folders, journal: Journal, trash_minutes: int) -> None:
        self._folders = folders
        self._journal = journal
        self._trash_minutes = trash_minutes

    def make_directory(self, path: str) -> None:
        guards.check_location(self._folders, path)
        if not filesystem.exists(self._folders.readable(path)):
            self._journal.step(directories=[self._folders.writable(path)])

    def move(self, source: str, target: str) -> None:
        guards.check_removable(self._folders, source, "move")
        if filesystem.exists(self._folders.readable(target)):
            raise WarehouseError(f"Cannot move {source} to {target}, which already exists.")
        if filesystem.is_within(filesystem.real_path(target), filesystem.real_path(source)):
            raise WarehouseError(f"Cannot move {source} into itself.")
        guards.check_location(self._folders, target)
        self._journal.step([(self._folders.writable(source), self._folders.writable(target))])

    def remove(self, path: str, purge: bool = False) -> None:
        self.remove_all([path], purge)

    def remove_all(self, paths: Collection[str], purge: bool) -> None:
        for path in paths:
            guards.check_removable(self._folders, path, "remove")
        present = (path for path in paths if filesystem.exists(self._folders.readable(path)))
        self._delete({filesystem.real_entry(self._folders.writable(path)) for path in present}, purge)

    def remove_if_left_empty(self, directories: Iterable[str]) -> None:
        removable = (path for path in directories if path and not guards.why_kept(self._folders, path))
        self._journal.step(tidy=map(self._folders.writable, removable))

    def empty(self, directories: Iterable[str], purge: bool, sparing: Iterable[str] = ()) -> None:
        """Remove all that a reader would see in the directories, except the paths in `sparing`."""
        spared = [self._folders.writable(path) for path in sparing]
        real = []
        for directory in directories:
            guards.check_removable(self._folders, directory, "empty")
            real.append(filesystem.real_path(self._folders.writable(directory)))
        listings = zip(real, filesystem.for_each(filesystem.list_names, real), strict=True)
        emptied = {directory: names for directory, names in listings if names}
        visible = {os.path.join(at, name) for at, names in emptied.items() for name in names if not is_hidden(name)}
        for path in map(filesystem.real_path, spared):
            visible -= {path, *filesystem.parents(path)}
        self._delete(visible, purge)
        self._journal.step(keep=[path for path in emptied if not filesystem.store_of(path).has_directories])

    def add(self, additions: Iterable[tuple[str, Sequence[NewFile]]]) -> list[list[str]]:
        """Move files into directories, which are made as needed, and return their new paths.

        A file that is in its directory already stays, and has no new path.
        """
        additions = [(filesystem.real_path(self._folders.writable(location)), files) for location, files in additions]
        directories = {directory for directory, _ in additions}
        is_there = dict(zip(directories, filesystem.for_each(filesystem.name_test, directories), strict=True))
        given: set[tuple[str, str]] = set()  # folded, since the disk may take `a.txt` and `A.txt` for one name

        def move_into(directory: str, file: NewFile) -> tuple[str, str]:
            name = unused_name(file.name, lambda name: (directory, folded(name)) in given or is_there[directory](name))
            given.add((directory, folded(name)))
            return file.path, os.path.join(directory, name)

        moves = [[move_into(at, file) for file in files if os.path.dirname(file.path) != at] for at, files in additions]
        self._journal.step([move for group in moves for move in group], directories=directories)
        return [[target for _, target in group] for group in moves]

    def _delete(self, paths: set[str], purge: bool) -> None:
        local_trash = filesystem.real_path(self._folders.trash)
        skip_trash = purge or not self._trash_minutes
        checkpoint = trash.new_checkpoint(self._trash_minutes)
        moves, discard, remote_checkpoints = [], [], set()
        for path in sorted(path for path in paths if paths.isdisjoint(filesystem.parents(path))):
            trash_directory, name = self._folders.in_trash(path)
            if skip_trash or filesystem.is_within(path, trash_directory) or filesystem.is_within(path, local_trash):
                # Until the commit, give it a hidden name in the same directory, so nothing is copied between disks.
                target = os.path.join(os.path.dirname(path), f".dagengine-purged-{os.urandom(8).hex()}")
                discard.append(target)
            else:
                target = os.path.join(trash_directory, checkpoint, name)
                if trash_directory != self._folders.trash:
                    remote_checkpoints.add(os.path.join(trash_directory, os.path.dirname(checkpoint)))
            moves.append((path, target))
        for directory in remote_checkpoints:
            from dagengine.warehouse.remote import record_checkpoint

            record_checkpoint(self._journal.state, directory)
        self._journal.step(moves, discard=discard)
