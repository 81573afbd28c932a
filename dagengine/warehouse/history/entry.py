"""What a session notes of a statement while it runs. Noting is all that the statement waits for."""

from dataclasses import dataclass, field
from time import perf_counter, time

from dagengine.errors import CancelledError, describe_error
from formats.table import Table
from planner.physical.record import RunRecord

SUCCEEDED, FAILED, CANCELLED = STATUSES = "succeeded", "failed", "cancelled"


@dataclass(slots=True)
class Entry:
    id: str
    sql: str  # as typed, before variables are substituted
    user: str | None
    database: str
    settings: tuple[tuple[str, str], ...]
    days: int
    started: float = field(default_factory=time)
    runs: list[RunRecord] = field(default_factory=list)
    written: list[Table] = field(default_factory=list)  # tables that it filled without a DAG
    holds_secret: bool = False  # a variable put one into its text
    borrows_rights: bool = False  # it went through another user's view, and its plan shows what is behind that
    seconds: float | None = None  # set last, when it ends
    status: str = SUCCEEDED
    error: str = ""
    rows: int | None = None
    _began: float = field(default_factory=perf_counter)

    def end(self, error: BaseException | None = None, rows: int | None = None) -> None:
        if isinstance(error, KeyboardInterrupt | SystemExit | CancelledError):
            self.status = CANCELLED
        elif error:
            self.status, self.error = FAILED, describe_error(error)
        self.rows = rows
        self.seconds = perf_counter() - self._began
