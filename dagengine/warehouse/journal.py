"""The undo journal that makes a change to files atomic.

Each step is written down before it is taken. The metastore's transaction then records the journal's id, and that is
the moment of commit. Whoever next holds the commit lock calls `settle`, whether after success, an error or a crash.
"""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from dagengine.warehouse.places import Places
from formats import filesystem
from formats.errors import FileError


class Journal:
    def __init__(self, places: Places) -> None:
        self.id = os.urandom(8).hex()
        self.steps = 0
        self._places = places

    def step(
        self,
        moves: Sequence[tuple[str, str]] = (),
        directories: Iterable[str] = (),
        discard: Iterable[str] = (),
        tidy: Iterable[str] = (),
    ) -> None:
        """Make directories, and move files or directories to paths that are free. No move may depend on another.

        After the commit, `discard` is deleted, and so is each directory of `tidy` that is empty.
        """
        new_directories = _missing({*directories, *(os.path.dirname(target) for _, target in moves)})
        stored = self._places.stored
        step = {
            "directories": list(map(stored, new_directories)),
            "moves": [(stored(source), stored(target)) for source, target in moves],
            "discard": list(map(stored, discard)),
            "tidy": list(map(stored, tidy)),
        }
        if not any(step.values()):
            return
        self.steps += 1
        path = os.path.join(self._places.journal, f"{self.steps:09}")
        filesystem.write_bytes(path, json.dumps({"id": self.id, **step}).encode())
        if moves:  # losing any other step to a power cut leaves at worst an empty directory
            filesystem.sync_all([path, self._places.journal])
        for directory in new_directories:
            filesystem.make_directory(directory)
        for source, target in moves:
            filesystem.move(source, target)
        if moves:
            _sync_parents([*new_directories, *(path for move in moves for path in move)])


def is_pending(places: Places) -> bool:
    return bool(filesystem.list_names(places.journal))


def settle(places: Places, last_commit: str) -> None:
    """Finish the journal's change if it was committed, and undo it if not. This needs no free space."""
    paths = [os.path.join(places.journal, name) for name in filesystem.list_names(places.journal)]
    steps = [(path, _read(path)) for path in paths]
    if any(step and step["id"] == last_commit for _, step in steps):
        for path, step in steps:
            if step:
                _finish(places, step)
            filesystem.remove(path)
        return
    for path, step in reversed(steps):
        if step:
            _undo(places, step)
        filesystem.remove(path)
        # Undoing a step again, once the one before it is undone, would take away the old files.
        filesystem.sync(places.journal)


def _read(path: str) -> Any:
    try:
        return json.loads(filesystem.read_bytes(path))
    except ValueError:
        return None  # cut short while it was being written, so never begun


def _finish(places: Places, step: Any) -> None:
    for path in step["discard"]:
        with suppress(FileError):  # it is hidden, and must not hold up every later statement
            filesystem.remove(places.absolute(path))
    for directory in step["tidy"]:
        filesystem.remove_if_empty(places.absolute(directory))


def _undo(places: Places, step: Any) -> None:
    moves = [(places.absolute(source), places.absolute(target)) for source, target in step["moves"]]
    for source, target in reversed(moves):
        filesystem.move_back(source, target)
    for directory in reversed(step["directories"]):
        filesystem.remove_if_empty(places.absolute(directory))
    _sync_parents(path for move in moves for path in move)


def _missing(directories: Iterable[str]) -> list[str]:
    """Return those of the directories and their parents that are not there, parents first."""
    missing = set()
    for directory in directories:
        while directory not in missing and not filesystem.is_directory(directory):
            missing.add(directory)
            directory = os.path.dirname(directory)
    return sorted(missing)


def _sync_parents(paths: Iterable[str]) -> None:
    filesystem.sync_all(list(filter(filesystem.is_directory, set(map(os.path.dirname, paths)))))
