"""The file operations of a change: guarded, journaled, and by way of the trash."""

import os
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from dagengine.warehouse import guards, trash
from dagengine.warehouse.errors import WarehouseError
from dagengine.warehouse.journal import Journal
from dagengine.warehouse.places import Places
from formats import filesystem
from formats.layout import is_hidden, unused_name


class NewFile(NamedTuple):
    path: str
    name: str  # what it is to be called, unless that is taken
    rows: int = 0


class FileChanges:
    """Each takes effect at once, and is undone unless the change commits."""

    def __init__(self, places: Places, journal: Journal, trash_minutes: int) -> None:
        self._places = places
        self._journal = journal
        self._trash_minutes = trash_minutes

    def make_directory(self, path: str) -> None:
        guards.check_location(self._places, path)
        if not filesystem.exists(self._places.readable(path)):
            self._journal.step(directories=[self._places.writable(path)])

    def move(self, source: str, target: str) -> None:
        guards.check_removable(self._places, source, "move")
        if filesystem.exists(self._places.readable(target)):
            raise WarehouseError(f"Cannot move {source} to {target}, which already exists.")
        if filesystem.is_within(filesystem.real_path(target), filesystem.real_path(source)):
            raise WarehouseError(f"Cannot move {source} into itself.")
        guards.check_location(self._places, target)
        self._journal.step([(self._places.writable(source), self._places.writable(target))])

    def remove(self, path: str, purge: bool = False) -> None:
        self.remove_all([path], purge)

    def remove_all(self, paths: Collection[str], purge: bool) -> None:
        for path in paths:
            guards.check_removable(self._places, path, "remove")
        present = (path for path in paths if filesystem.exists(self._places.readable(path)))
        self._take_away({filesystem.real_entry(self._places.writable(path)) for path in present}, purge)

    def remove_if_left_empty(self, directories: Iterable[str]) -> None:
        removable = (path for path in directories if path and not guards.why_kept(self._places, path))
        self._journal.step(tidy=map(self._places.writable, removable))

    def empty(self, directories: Iterable[str], purge: bool, sparing: Iterable[str] = ()) -> None:
        """Remove all that a reader would see in the directories, except the paths in `sparing`."""
        spared = [self._places.writable(path) for path in sparing]
        doomed = set()
        for directory in directories:
            guards.check_removable(self._places, directory, "empty")
            directory = self._places.writable(directory)
            names = (name for name in filesystem.list_names(directory) if not is_hidden(name))
            doomed |= {os.path.join(filesystem.real_path(directory), name) for name in names}
        for path in map(filesystem.real_path, spared):
            doomed -= {path, *filesystem.parents(path)}
        self._take_away(doomed, purge)

    def add(self, additions: Iterable[tuple[str, Sequence[NewFile]]]) -> None:
        """Move files into directories, which are made as needed. A file that is in its directory already stays."""
        taken: dict[str, set[str]] = {}
        moves = []
        for location, files in additions:
            directory = filesystem.real_path(self._places.writable(location))
            if directory not in taken:
                taken[directory] = set(filesystem.list_names(directory))
            for file in files:
                if os.path.dirname(file.path) != directory:
                    name = unused_name(file.name, taken[directory])
                    taken[directory].add(name)
                    moves.append((file.path, os.path.join(directory, name)))
        self._journal.step(moves, directories=taken)

    def _take_away(self, paths: set[str], purge: bool) -> None:
        trash_directory = filesystem.real_path(self._places.trash)
        for_good = purge or not self._trash_minutes
        bin_directory = trash.new_bin(self._places, self._trash_minutes)
        moves, discard = [], []
        for path in sorted(path for path in paths if paths.isdisjoint(filesystem.parents(path))):
            if for_good or filesystem.is_within(path, trash_directory):
                # Until the commit it only hides, beside where it was, so that nothing is copied between disks.
                target = os.path.join(os.path.dirname(path), f".dagengine-purged-{os.urandom(8).hex()}")
                discard.append(target)
            else:
                target = os.path.join(bin_directory, self._places.stored(path).lstrip("/"))
            moves.append((path, target))
        self._journal.step(moves, discard=discard)
