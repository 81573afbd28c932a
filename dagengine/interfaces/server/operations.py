"""One statement or metadata call, from its submission until the client closes it."""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from dagengine.errors import CancelledError
from dagengine.interfaces.server.columns import encode_batch
from dagengine.interfaces.server.failures import Failure, as_failure
from dagengine.interfaces.server.protocol import State, idl
from dagengine.interfaces.server.spool import Spool
from dagengine.runtime.result import Result
from dagengine.session import OnRun, Session
from formats.types import Field
from planner.physical.record import RunRecord

_BATCH_BYTES = 8 << 20
_PROGRESS_HEADER = ["VERTICES", "MODE", "STATUS", "TOTAL", "COMPLETED", "RUNNING", "PENDING", "FAILED", "KILLED"]
_STOPPED = {State.CANCELED: ("Query was cancelled", "01000"), State.TIMED_OUT: ("Query timed out", "HYT00")}

Work = Callable[[OnRun, Callable[[float], None]], Result]  # its second argument is `Operation.limit_time`


def new_identifier() -> Any:
    return idl.Identifier(secrets.token_bytes(16), secrets.token_bytes(16))


class Operation:
    """It is FINISHED once its first rows are there. An error or a timeout after that shows at the next fetch."""

    def __init__(self, session: Session, work: Work, timeout: float = 0) -> None:
        self.id = new_identifier()
        self.query_id = f"dagengine_{time.strftime('%Y%m%d%H%M%S')}_{self.id.guid.hex()}"
        self.state = State.PENDING
        self.columns: tuple[Field, ...] = ()
        self.failure: Failure | None = None
        self.rows = Spool(session.warehouse.scratch_directory)
        self.log: list[str] = []
        self.log_position = 0
        self.started, self.ended = _milliseconds(), 0
        self.compiled = threading.Event()
        self.settled = threading.Event()  # its state is final
        self._session, self._work = session, work
        self._record: RunRecord | None = None
        self._lock = threading.Lock()
        self._working = False
        self._stopped_as: State | None = None
        self._timers: list[threading.Timer] = []
        self._is_complete = False  # all its rows are in the spool
        self.limit_time(timeout)

    def limit_time(self, seconds: float) -> None:
        """Stop it unless it has made its last row by then. The earliest of several limits counts."""
        if seconds > 0:
            timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), self.stop, [State.TIMED_OUT])
            timer.daemon = True
            self._timers.append(timer)
            timer.start()

    def run(self) -> None:
        with self._lock:
            if self._stopped_as:
                return
            self.state, self._working = State.RUNNING, True
        self.log.append(f"INFO  : Compiling command(queryId={self.query_id})")
        try:
            with closing(self._work(self._on_run, self.limit_time)) as result:
                self._spool(result)
        except BaseException as error:  # a panic in Polars is no Exception
            if self._stopped_as:
                self._fail(self._stopped_as, Failure(*_STOPPED[self._stopped_as]))
            else:
                self._fail(State.ERROR, as_failure(error))
        finally:
            with self._lock:
                self._working = False
            self._cancel_timers()
            self._record = None  # its plan may hold cached columns

    def stop(self, state: State = State.CANCELED) -> None:
        """A write that has begun to commit still finishes, and then says so."""
        with self._lock:
            if state is State.TIMED_OUT and (self._is_complete or self._stopped_as):
                return
            self._stopped_as = state
            if self._working:
                self._session.cancel()
            elif not self.settled.is_set():
                self._settle(state, Failure(*_STOPPED[state]))
        self._cancel_timers()
        self.rows.end(Failure(*_STOPPED[state]))

    def progress(self) -> Any:
        rows, done, total = [], 0.0, 0
        for name, vertex in record.vertices.items() if (record := self._record) else ():
            tasks, begun, finished = vertex.task_count or 1, len(vertex.tasks), vertex.finished_tasks
            status = "SUCCEEDED" if finished == tasks else "RUNNING" if begun else "INITED"
            rows.append([name, "local", status, *map(str, (tasks, finished, begun - finished, tasks - begun, 0, 0))])
            done, total = done + finished / tasks, total + 1
        footer = f"VERTICES: {sum(row[2] == 'SUCCEEDED' for row in rows):02}/{total:02}"
        state = 2 if not rows else int(self.settled.is_set())  # in progress, complete, not available
        return idl.Progress(_PROGRESS_HEADER, rows, done / max(total, 1), state, footer, self.started)

    def _on_run(self, record: RunRecord) -> None:
        if self._stopped_as:  # the session forgets a cancel that comes just before its statement
            raise CancelledError
        self._record = record
        self.log.append(f"INFO  : Executing command(queryId={self.query_id}): {', '.join(record.vertices)}")
        self.compiled.set()

    def _spool(self, result: Result) -> None:
        self.columns = result.columns
        self.log += [f"WARN  : {notice}" for notice in result.notices]
        most_rows = self._session.settings.tuning.server_batch_rows
        for frame in result.batches:
            step = min(most_rows, int(frame.height * _BATCH_BYTES / (frame.estimated_size() + 1)))
            for part in frame.iter_slices(max(step, 1)):
                if self._stopped_as:
                    raise CancelledError
                self.rows.add(encode_batch(part, result.columns))
                self._settle(State.FINISHED)
        with self._lock:
            self._is_complete = True
        self.rows.end()
        self._settle(State.FINISHED)

    def _cancel_timers(self) -> None:
        for timer in self._timers:
            timer.cancel()

    def _fail(self, state: State, failure: Failure) -> None:
        self.log.append(f"ERROR : {failure}")
        self.rows.end(failure)
        self._settle(state, failure)

    def _settle(self, state: State, failure: Failure | None = None) -> None:
        if self.settled.is_set():
            return
        self.state, self.failure, self.ended = state, failure, _milliseconds()
        if not failure:
            took = f"Time taken: {(self.ended - self.started) / 1000} seconds"
            self.log += [f"INFO  : Completed executing command(queryId={self.query_id}); {took}", "INFO  : OK"]
        self.settled.set()
        self.compiled.set()


def _milliseconds() -> int:
    return int(time.time() * 1000)
