"""PEP 249's connection: one session."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from dagengine.commands.scripts import is_quit, read_script
from dagengine.interfaces.api.cursor import Cursor, bound, one_statement
from dagengine.interfaces.api.exceptions import InterfaceError, NotSupportedError, ProgrammingError, translated
from dagengine.interfaces.api.parameters import Parameters
from dagengine.interfaces.api.plans import Plan
from dagengine.interfaces.common.configuration import configuration_directory, expanded, read_hive_site
from dagengine.runtime.result import Result
from dagengine.session import OnRun, Session
from planner.hiveql.script import split_statements
from planner.settings.language import QUALIFIED_HEADERS
from planner.settings.warehouse import DIRECTORY

if TYPE_CHECKING:
    from dagengine.interfaces.api.comparing import Report
    from dagengine.interfaces.api.program import Program

Values = Mapping[str, object]  # of settings or variables
Path = str | os.PathLike[str]
F = TypeVar("F", bound=Callable[..., Any])


def connect(
    warehouse: Path | None = None,
    settings: Values | None = None,
    variables: Values | None = None,
    database: str | None = None,
) -> Connection:
    """Open a session. As for the command line, the defaults come from ~/.config/dagengine/hive-site.xml."""
    place = {} if warehouse is None else {DIRECTORY.name: os.fspath(warehouse)}
    with translated():
        site = read_hive_site(configuration_directory() / "hive-site.xml")
        given = expanded({**site, **as_texts(settings or {}), **place})
    return Connection(given | place, variables, database)


class Connection:
    """Use it from one thread at a time. Any thread may call `cancel`."""

    def __init__(self, settings: Values, variables: Values | None = None, database: str | None = None) -> None:
        self.closed = False
        self.on_run: OnRun | None = None  # gets the live record of each DAG, just before it starts
        with translated():
            self._session = Session({QUALIFIED_HEADERS.name: "false", **as_texts(settings)}, as_texts(variables))
            try:
                self._session.use_database(database)
            except BaseException:
                self.close()
                raise

    @property
    def session(self) -> Session:
        if self.closed:
            raise InterfaceError("The connection is closed.")
        return self._session

    def cursor(self) -> Cursor:
        if self.closed:
            raise InterfaceError("The connection is closed.")
        return Cursor(self)

    def execute(self, sql: str, parameters: Parameters | None = None) -> Cursor:
        return self.cursor().execute(sql, parameters)

    def executemany(self, sql: str, rows: Iterable[Parameters]) -> Cursor:
        return self.cursor().executemany(sql, rows)

    def run_script(self, text: str, variables: Values | None = None) -> Cursor:
        """Run statements up to the first failure, and return the last one's cursor. `variables` hold meanwhile."""
        session, cursor, given = self.session, self.cursor(), as_texts(variables)
        hidden = {name: session.variables.get(name) for name in given}
        session.variables.update(given)
        result = Result()
        try:
            with translated():
                for statement, line in split_statements(text):
                    if is_quit(statement):
                        break
                    deque(result.batches, maxlen=0)  # a query in the middle runs to its end, since it may fail there
                    cursor.take(result := session.execute(statement, line, self.on_run))
        finally:
            for name, value in hidden.items():
                session.variables.pop(name, None)
                session.variables.update({} if value is None else {name: value})
        return cursor

    def run_file(self, path: Path, variables: Values | None = None) -> Cursor:
        with translated():
            text = read_script(os.fspath(path))
        return self.run_script(text, variables)

    def register(self, name: str, frame: Any) -> None:
        """Copy a Polars, Arrow or pandas frame into a temporary table."""
        from dagengine.interfaces.api import tables

        with translated(), self.session.warehouse.using_stores():
            tables.register(self.session, name, frame)

    def insert(self, table: str, rows: Any, partition: Values | None = None, overwrite: bool = False) -> int:
        """Write a frame, or tuples or dicts, to a table in one commit. Return the number of rows."""
        from dagengine.interfaces.api import tables

        with translated():
            result = tables.insert(self.session, tables.destination(table, partition, overwrite), rows)
            return self.cursor().take(result).rowcount

    def create_function(self, function: F, name: str | None = None) -> F:
        """Define a temporary function, by default under its own name. This also works as a decorator."""
        name = name or getattr(function, "__name__", "")
        if not name.isidentifier():
            raise ProgrammingError(f"'{name}' cannot name a function. Give a `name` of letters, digits and `_`.")
        with translated():
            self.session.functions.register(name, function)
        return function

    def map_class(self, java_class: str, function: Callable[..., Any]) -> None:
        """Let a function stand in for a Java class that CREATE FUNCTION names."""
        self.session.functions.classes[java_class] = function

    def plan(self, sql: str, parameters: Parameters = ()) -> Plan:
        """Plan a query, an INSERT or a CREATE TABLE AS, and run nothing."""
        with translated():
            statement, line = one_statement(sql)
            return Plan(self.session.plan("\n" * (line - 1) + bound(statement, parameters, self.session)))

    def compare(self, script: str, vary: Mapping[str, Sequence[object]] | None = None, runs: int = 5) -> Report:
        """Time each query under every combination of the settings' values: by default, on mr and on tez."""
        from dagengine.interfaces.api.comparing import compare_in

        with translated():
            texts = {name: list(map(as_text, values)) for name, values in (vary or {}).items()}
            return compare_in(self.session, script, texts, runs)

    def program(self) -> Program:
        """Start a hand-built DAG."""
        from dagengine.interfaces.api.program import Program

        return Program(self)

    def cancel(self) -> None:
        self._session.cancel()

    def commit(self) -> None:
        """Each statement has committed by itself."""
        self.cursor().close()

    def rollback(self) -> None:
        raise NotSupportedError("There is nothing to roll back: each statement commits by itself, whole or not at all.")

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            with translated():
                self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_texts(values: Values | None) -> dict[str, str]:
    return {name: as_text(value) for name, value in (values or {}).items()}
