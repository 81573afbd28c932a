"""What the translator needs of a session."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from dagengine.commands.scripts import read_script
from dagengine.session import Session
from formats import filesystem
from formats.layout import is_hidden, list_files
from formats.types import Field
from planner.binder import QueryContext
from planner.pig.scope import PythonFunction
from planner.pig.storage.files import patterns_in
from planner.settings.warehouse import resolve_path


class SessionHost:
    def __init__(self, session: Session) -> None:
        self._session = session

    def read_script(self, path: str) -> str:
        return read_script(path)

    def register(self, path: str) -> Mapping[str, PythonFunction]:
        from dagengine.pig.functions import functions_in

        return functions_in(resolve_path(path, self._session.settings, local=True))

    def locate(self, path: str) -> str:
        return self._session.warehouse.folders.readable(resolve_path(path, self._session.settings))

    def is_local_file(self, path: str) -> bool:
        return os.path.isfile(self.locate(path))

    def matching_paths(self, location: str) -> list[str]:
        paths = []
        for pattern in map(self.locate, patterns_in(location)):
            if not (found := filesystem.glob(pattern)):
                return []
            paths += [path for path in found if not is_hidden(os.path.basename(path)) or path == pattern]
        return paths

    def read_beside(self, location: str, name: str) -> tuple[str, bytes] | None:
        for path in self.matching_paths(location)[:1]:
            path = os.path.join(path if filesystem.is_directory(path) else os.path.dirname(path), name)
            if filesystem.exists(path):
                return path, filesystem.read_bytes(path)
        return None

    def orc_columns(self, location: str) -> list[Field] | None:
        from formats.orc.footer import read_footer

        files = [file for path in self.matching_paths(location) for file in list_files(path) if file.size]
        return [Field(*column) for column in read_footer(files[0]).columns.items()] if files else None

    @contextmanager
    def context(self) -> Iterator[QueryContext]:
        with self._session.warehouse.using_stores(), self._session.snapshot() as snapshot:
            yield self._session.query_context(snapshot)
