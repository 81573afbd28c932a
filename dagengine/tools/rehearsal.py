"""Runs a user's script without changing anything, for `dag` and `compare`. Its writes go to a scratch overlay."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import takewhile

from dagengine.commands.scripts import in_script, is_quit, sourced_script
from dagengine.runtime.result import Result
from dagengine.session import OnRun, Session
from formats.stores.temporary import temporary_folder
from planner.errors import SemanticError, UnsupportedError
from planner.hiveql.commands import parse_command
from planner.hiveql.commands.create import CreateTable
from planner.hiveql.lexer import tokenize
from planner.hiveql.script import split_statements
from planner.hiveql.variables import naming_unset_variables, substitute_variables
from planner.physical.dag import Dag
from planner.physical.record import RunRecord
from planner.settings.execution import CACHE_BYTES
from planner.settings.language import FIXED_CLOCK
from planner.settings.warehouse import OVERLAY

_UNCACHED = {CACHE_BYTES.name: "0"}  # unless the user asks, so that one run does not speed up the next


@dataclass(frozen=True, eq=False)
class Step:
    sql: str
    line: int
    is_query: bool = False
    reads_and_writes: bool = False  # an INSERT or CTAS with a FROM
    path: str | None = field(default=None, kw_only=True)  # of the sourced script that holds it

    def check(self, session: Session) -> None:
        """Refuse it if it would change anything outside the scratch space."""
        with in_script(self.path, self.line):
            _checked_text(self.sql, self.line, session)

    def plan(self, session: Session) -> Dag:
        with in_script(self.path, self.line):
            return session.plan("\n" * (self.line - 1) + self.sql)

    def execute(self, session: Session, on_run: OnRun) -> Result:
        return session.execute(self.sql, self.line, on_run)

    @contextmanager
    def running(self, session: Session, on_run: OnRun) -> Iterator[Result]:
        """An error, even one from reading the rows, names the sourced script."""
        with in_script(self.path, self.line), closing(self.execute(session, on_run)) as result:
            yield result

    def run(self, session: Session, started: list[RunRecord] | None = None) -> list[RunRecord]:
        """Run it to the end, dropping its rows. Return the record of each DAG; after an error, `started` has them."""
        records = [] if started is None else started
        with self.running(session, records.append) as result:
            deque(result.batches, maxlen=0)
        return records

    def record(self, session: Session, started: list[RunRecord] | None = None) -> RunRecord:
        if not (records := self.run(session, started)):
            raise SemanticError("This statement runs no query, since its table exists already.", self.line)
        return records[-1]


@dataclass(frozen=True)
class Subject:
    """A statement to draw or to time."""

    step: Step
    rehearsal: "Rehearsal"
    shared: Session | None

    def session(self) -> AbstractContextManager[Session]:
        """A session as the script leaves it just before this statement. A write gets a new one each time."""
        return nullcontext(self.shared) if self.shared else self.rehearsal.session_before(self.step)


@dataclass
class Rehearsal:
    """A script's subjects are its queries or, if it has none, its writes that read a table. The rest is set-up."""

    script: str
    settings: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    database: str | None = None
    on_session: Callable[[Session], object] | None = None  # is given each that is opened, so that it can cancel

    def __post_init__(self) -> None:
        # Every run sees one time, so that current_timestamp gives each the same answer.
        self.settings = {FIXED_CLOCK: f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC", **self.settings}
        with self._scratch_session() as session:
            self.steps = self._find_steps(session)
        queries = [step for step in self.steps if step.is_query]
        self.subject_steps = queries or [step for step in self.steps if step.reads_and_writes]
        if not self.subject_steps:
            raise SemanticError("There is no query here. Give a SELECT, INSERT or CREATE TABLE AS, without EXPLAIN.")

    def __getstate__(self) -> dict[str, object]:
        """A copy in another process has nobody to tell of its sessions."""
        return self.__dict__ | {"on_session": None}

    def _find_steps(self, session: Session) -> list[Step]:
        statements = takewhile(lambda step: not is_quit(step.sql), _statements(self.script, None, session, 0))
        return [_inspect(step, session) for step in statements]

    def subjects(self) -> Iterator[Subject]:
        if not self.subject_steps[0].is_query:
            yield from (Subject(step, self, None) for step in self.subject_steps)
            return
        with self._scratch_session() as session:
            for step in self.steps[: self.steps.index(self.subject_steps[-1]) + 1]:
                if step.is_query:
                    yield Subject(step, self, session)
                else:
                    _set_up([step], session)

    @contextmanager
    def session_before(self, step: Step) -> Iterator[Session]:
        with self._scratch_session() as session:
            _set_up([earlier for earlier in self.steps[: self.steps.index(step)] if not earlier.is_query], session)
            yield session

    @contextmanager
    def _scratch_session(self) -> Iterator[Session]:
        with (
            temporary_folder() as scratch,
            Session({**_UNCACHED, **self.settings, OVERLAY.name: scratch}, self.variables) as session,
        ):
            if self.on_session:
                self.on_session(session)
            session.use_database(self.database)
            yield session


@contextmanager
def overriding(session: Session, values: Mapping[str, str]) -> Iterator[None]:
    before = session.settings.copy()
    try:
        for name, text in values.items():
            session.settings.set(name, text)
        yield
    finally:
        for name in values:
            session.settings.unset(name)
        for name, text in before:
            session.settings.set(name, text)


def _statements(script: str, path: str | None, session: Session, depth: int) -> Iterator[Step]:
    for sql, line in split_statements(script):
        with in_script(path, line):
            sourced = sourced_script(sql, session, depth)
        yield from (
            _statements(sourced.text, sourced.path, session, depth + 1) if sourced else [Step(sql, line, path=path)]
        )


def _inspect(step: Step, session: Session) -> Step:
    """Tell what a statement is without running it, unless it sets a variable that later ones may use."""
    if re.match(r"\s*(re)?set\b", step.sql, re.IGNORECASE):
        _set_up([step], session)
        return step
    with in_script(step.path, step.line):
        text = _checked_text(step.sql, step.line, session)
    command = parse_command(text)
    if command and not (isinstance(command, CreateTable) and command.query):
        return step
    with in_script(step.path, step.line), naming_unset_variables(text, session.settings):
        words = {token.token_type.name for token in tokenize(text)}
    writes = command is not None or "INSERT" in words
    return replace(step, is_query=not writes, reads_and_writes=writes and "FROM" in words)


def _checked_text(sql: str, line: int, session: Session) -> str:
    text = "\n" * (line - 1) + substitute_variables(sql, session.settings, session.variables)
    with naming_unset_variables(text, session.settings):
        command = parse_command(text)
    if command and command.outside_effect:
        statement = " ".join(text.split())[:60]
        raise UnsupportedError(
            f"'{statement}' {command.outside_effect}, which cannot be kept inside a scratch space. "
            "Run it with dagengine -e first, and take it out of the script.",
            line,
            len(sql) - len(sql.lstrip()),
        )
    return text


def _set_up(steps: Sequence[Step], session: Session) -> None:
    for step in steps:
        step.check(session)  # again, since a variable may have changed in between
        step.run(session)
