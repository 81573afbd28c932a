"""A worksheet has a session, and works on a thread of its own. Pages only watch, so work goes on when they close."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol
from weakref import WeakValueDictionary

from dagengine.access import User, UserSession
from dagengine.errors import CancelledError, describe_error
from dagengine.interfaces.studio.rows import Rows
from dagengine.interfaces.studio.saved_settings import SavedSettings
from dagengine.session import Session
from dagengine.tools.compare import Comparison, compare, variants
from dagengine.tools.rehearsal import Rehearsal
from formats.errors import HiveError
from planner.errors import StatementError
from planner.explain import explain
from planner.hiveql.commands import Explain
from planner.hiveql.script import split_statements
from planner.physical.dag import Dag
from planner.physical.record import RunRecord
from planner.rights import AccessError
from planner.settings.server import QUERY_TIMEOUT

COMPARED_RUNS = 3


@dataclass(eq=False)
class Outcome:
    """What has become of one statement so far."""

    sql: str
    line: int
    began: float = field(default_factory=time.monotonic)
    seconds: float | None = None  # set when it ends
    succeeded: bool = False
    rows: Rows | None = None
    dag: Dag | None = None
    record: RunRecord | None = None
    plan: str = ""  # if it was explained and not run
    comparison: Comparison | None = None
    notices: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Job:
    """One press of Run, Explain or Compare."""

    outcomes: list[Outcome] = field(default_factory=list)
    began: float = field(default_factory=time.monotonic)
    running: bool = True
    cancelled: bool = False
    timed_out: str = ""  # the message, if that is why it was cancelled
    activity: str = "Running"
    error: str = ""
    position: tuple[int, int] | None = None  # the error's line and column

    @contextmanager
    def step(self, sql: str, line: int) -> Iterator[Outcome]:
        self.check()
        self.outcomes.append(outcome := Outcome(sql.strip(), line))
        try:
            yield outcome
            outcome.succeeded = True
        finally:
            outcome.seconds = time.monotonic() - outcome.began

    def check(self) -> None:
        if self.cancelled:
            raise CancelledError

    def discard(self) -> None:
        for outcome in self.outcomes:
            if outcome.rows:
                outcome.rows.close()


@contextmanager
def _time_limit(job: Job, session: Session) -> Iterator[None]:
    seconds = session.settings[QUERY_TIMEOUT]

    def stop() -> None:
        job.timed_out, job.cancelled = f"Query timed out after {seconds} seconds ({QUERY_TIMEOUT.name}).", True
        session.cancel()

    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), stop)
    timer.daemon = True
    if seconds > 0:
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


class Owner(Protocol):
    """What a user's worksheets share."""

    user: User
    saved: SavedSettings
    scratch: Path
    results: WeakValueDictionary[str, Rows]

    def open_session(self) -> UserSession: ...


class Worksheet:
    def __init__(self, owner: Owner, name: str, title: str, sql: str, database: str) -> None:
        self.name, self.title, self.sql, self.database = name, title, sql, database
        self.job = Job(running=False)
        self._owner = owner
        self._thread = ThreadPoolExecutor(1, "worksheet")
        self._active: Session | None = None  # the one that Cancel stops

    def run(self, script: str) -> None:
        self._start(script, lambda job: self._run(job, script))

    def explain(self, script: str) -> None:
        self._start(script, lambda job: self._explain(job, script))

    def compare(self, script: str, vary: Mapping[str, Sequence[str]]) -> None:
        if not self._owner.user.administrator:
            raise AccessError("only an administrator may compare.")
        self._start(script, lambda job: self._compare(job, script, vary))

    def cancel(self) -> None:
        if self.job.running:
            self.job.cancelled = True
            if self._active:
                self._active.cancel()

    def close(self) -> None:
        self.cancel()
        self._thread.submit(self._let_go)
        self._thread.shutdown(wait=False)

    def _let_go(self) -> None:
        self.job.discard()
        if "_session" in self.__dict__:
            self._session.close()

    @cached_property
    def _session(self) -> UserSession:
        return self._owner.open_session()

    def _start(self, script: str, work: Callable[[Job], None]) -> None:
        if self.job.running:
            raise HiveError("This worksheet is still running. Wait, cancel it, or open another.")
        if not any(split_statements(script)):
            raise HiveError("There is no statement to run.")
        earlier, self.job = self.job, Job()
        self._thread.submit(self._work, work, self.job)
        self._thread.submit(earlier.discard)

    def _work(self, work: Callable[[Job], None], job: Job) -> None:
        try:
            session = self._active = self._session
            self._follow_saved_settings()
            if session.database != self.database:
                session.use_database(self.database)
            try:
                work(job)
            finally:
                self.database = session.database
                session.history.flush()
        except BaseException as error:  # a panic in Polars is no Exception
            job.error = job.timed_out or (str(CancelledError()) if job.cancelled else describe_error(error))
            if isinstance(error, StatementError) and error.line:
                job.position = error.line, error.column or 0
        finally:
            job.running = False

    def _follow_saved_settings(self) -> None:
        session, saved = self._session, dict(self._owner.saved.values)
        for name in {name for name, _ in set(saved.items()) ^ set(session.initial_settings)}:
            for settings in (session.settings, session.initial_settings):
                settings.set(name, saved[name]) if name in saved else settings.unset(name)

    def _run(self, job: Job, script: str) -> None:
        for sql, line in split_statements(script):
            with job.step(sql, line) as outcome:
                self._execute(job, outcome, sql)

    def _execute(self, job: Job, outcome: Outcome, sql: str) -> None:
        session = self._session

        def watch(record: RunRecord) -> None:
            job.check()
            if session.entry and not session.entry.borrows_rights:
                outcome.dag, outcome.record = record.dag, record

        with _time_limit(job, session), closing(session.execute(sql, outcome.line, watch)) as result:
            outcome.notices = result.notices
            if result.columns:
                rows = outcome.rows = Rows(result.columns, self._owner.scratch)
                self._owner.results[rows.id] = rows
                rows.fill(result.batches, session.settings.tuning)

    def _explain(self, job: Job, script: str) -> None:
        """Only the last statement, since any before it would have to run."""
        *_, (sql, line) = split_statements(script)
        with job.step(sql, line) as outcome:
            dag = self._session.plan("\n" * (line - 1) + sql)
            outcome.dag, outcome.plan = dag, "\n".join(explain(dag, Explain(sql), None, self._session.settings))

    def _compare(self, job: Job, script: str, vary: Mapping[str, Sequence[str]]) -> None:
        def report(activity: str) -> None:
            job.check()
            job.activity = activity

        def adopt(session: Session) -> None:
            self._active = session

        session = self._session
        rehearsal = Rehearsal(script, dict(session.settings), session.variables, session.database, on_session=adopt)
        began = time.monotonic()
        for comparison in compare(rehearsal, variants(vary), COMPARED_RUNS, on_run=report):
            with job.step(comparison.sql, comparison.line) as outcome:
                outcome.began, outcome.comparison = began, comparison
            began = time.monotonic()
