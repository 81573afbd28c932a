"""What the translator needs of a session."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from dagengine.scripts import read_script
from dagengine.session import Session
from planner.binder import QueryContext
from planner.pig.scope import PythonFunction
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
        return self._session.warehouse.places.readable(resolve_path(path, self._session.settings))

    @contextmanager
    def context(self) -> Iterator[QueryContext]:
        with self._session.warehouse.reaching(), self._session.warehouse.snapshot() as snapshot:
            yield self._session.query_context(snapshot)
