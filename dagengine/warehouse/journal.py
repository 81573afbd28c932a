"""The undo journal that makes a change to files atomic.

Each step is written down before it is taken. The metastore's transaction then records the journal's id, and that is
the moment of commit. Whoever next holds the commit lock calls `settle`, whether after success, an error or a crash.
"""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from dagengine.warehouse.folders import Folders
from dagengine.warehouse.locking.state import State
from formats import filesystem
from formats.errors import FileError
from formats.stores.store import Entry

_FOLDER = "journal"
Move = tuple[str, str]


class Journal:
    def __init__(self, folders: Folders, state: State, before_first_step: Callable[[], None]) -> None:
        self.id = os.urandom(8).hex()
        self.steps = 0
        self.state = state
        self._folders = folders
        self._before_first_step = before_first_step

    def step(
        self,
        moves: Sequence[Move] = (),
        directories: Iterable[str] = (),
        discard: Iterable[str] = (),
        tidy: Iterable[str] = (),
        keep: Iterable[str] = (),
    ) -> None:
        """Make directories, and move files or directories to paths that are free. No move may depend on another.

        After the commit, `discard` is deleted, and so is each directory of `tidy` that is empty; those of `keep` are
        made again if they went with their last object. The source of a move to another store also stays until the
        commit, since the machine that undoes the move may be unable to put it back.
        """
        new_directories = _missing(set(directories), {os.path.dirname(target) for _, target in moves})
        copies = [move for move in moves if not filesystem.same_store(*move)]
        moves = [move for move in moves if filesystem.same_store(*move)] if copies else moves
        for target in {filesystem.bucket_of(target): target for _, target in (*moves, *copies)}.values():
            filesystem.store_of(target).check_deletable(target)  # a step that cannot be undone blocks the warehouse
        stored = self._folders.stored
        step = {
            "directories": list(map(stored, new_directories)),
            "moves": [(stored(source), stored(target)) for source, target in moves],
            "copies": [stored(target) for _, target in copies],
            "copied": [each for source, _ in copies for each in _originals(source)],
            "discard": list(map(stored, discard)),
            "tidy": list(map(stored, tidy)),
            "keep": list(map(stored, keep)),
        }
        if not any(step.values()):
            return
        if not self.steps:
            self._before_first_step()
        self.steps += 1
        # Losing a step that moves nothing to a power cut leaves at worst an empty directory.
        note = json.dumps({"id": self.id, **step}).encode()
        self.state.write(f"{_FOLDER}/{self.steps:09}", note, durable=bool(moves or copies))
        filesystem.for_each(filesystem.make_directory, new_directories)
        _apply(self.state, filesystem.move, moves)
        _apply(self.state, filesystem.copy, copies)
        if moves or copies:
            _sync_parents([*new_directories, *(path for move in (*moves, *copies) for path in move)])


def is_pending(state: State) -> bool:
    return bool(state.notes(_FOLDER))


def settle(folders: Folders, state: State, last_commit: str) -> None:
    """Finish the journal's change if it was committed, and undo it if not. This needs no free space."""
    steps = [(note, _read(state, note)) for note in state.notes(_FOLDER)]
    if any(step and step["id"] == last_commit for _, step in steps):
        for note, step in steps:
            if step:
                _finish(folders, step)
            state.remove(note)
        return
    for note, step in reversed(steps):
        if step:
            _undo(folders, state, step)
        # Undoing a step again, once the one before it is undone, would take away the old files.
        state.remove(note, durable=True)


def _read(state: State, note: str) -> Any:
    try:
        return {"copies": [], "copied": [], "keep": []} | json.loads(state.read(note))
    except ValueError:
        return None  # cut short while it was being written, so never begun


def _apply(state: State, action: Callable[[str, str], None], moves: Sequence[Move]) -> None:
    def apply_one(move: Move) -> None:
        state.confirm_locks()  # without them, another machine may be undoing this very step
        action(*move)

    filesystem.for_each(apply_one, moves, lambda move: move[1])


def _originals(source: str) -> list[Entry]:
    """List what a move to another store is to delete, children first. Nothing is deleted through a link."""
    found = filesystem.store_of(source).walk(filesystem.real_entry(source))
    return [each for each in reversed(found) if filesystem.real_entry(each.path) == each.path]


def _finish(folders: Folders, step: Any) -> None:
    """What cannot be deleted must not hold up every later statement."""
    filesystem.for_each(_discard, list(map(folders.absolute, step["discard"])))
    for path, is_directory, size, version, _ in step["copied"]:
        with suppress(FileError):
            if is_directory:
                filesystem.remove_if_empty(path)
            elif filesystem.entry(path)[1:4] == (False, size, tuple(version)):  # not a newer file, or another machine's
                filesystem.remove(path)
    for directory in step["tidy"]:
        with suppress(FileError):
            filesystem.remove_if_empty(folders.absolute(directory))
    with suppress(FileError):
        for directory in _missing(set(map(folders.absolute, step["keep"])), set()):
            filesystem.make_directory(directory)


def _discard(path: str) -> None:
    with suppress(FileError):
        filesystem.remove(path)


def _undo(folders: Folders, state: State, step: Any) -> None:
    moves = [(folders.absolute(source), folders.absolute(target)) for source, target in step["moves"]]
    for target in step["copies"]:
        filesystem.remove(folders.absolute(target))
    _apply(state, filesystem.move_back, moves[::-1])
    for directory in reversed(step["directories"]):
        with suppress(FileError):  # a store that refused to make it refuses this too
            filesystem.remove_if_empty(folders.absolute(directory))
    _sync_parents(path for move in moves for path in move)


def _missing(directories: set[str], targets: set[str]) -> list[str]:
    """Return those that are not there, parents first. Without real directories, parents and `targets` need none."""
    real = {directory for directory in directories | targets if filesystem.store_of(directory).has_directories}
    markers = list(directories - targets - real)
    there = filesystem.for_each(filesystem.is_directory, markers)
    missing = {directory for directory, is_there in zip(markers, there, strict=True) if not is_there}
    for directory in real:
        while not (directory in missing or filesystem.is_directory(directory)):
            missing.add(directory)
            directory = os.path.dirname(directory)
    return sorted(missing)


def _sync_parents(paths: Iterable[str]) -> None:
    parents = {os.path.dirname(path) for path in paths if filesystem.is_local(path)}
    filesystem.sync(*filter(filesystem.is_directory, parents))
