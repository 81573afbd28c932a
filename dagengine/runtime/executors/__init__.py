"""Where tasks run. The scheduler decides what runs, and when."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from threading import Event
from typing import Protocol

from dagengine.runtime.cache.column import Columns
from dagengine.runtime.cache.store import ColumnCache, LoadRequest
from dagengine.runtime.memory import Budget
from dagengine.runtime.task import Output, Task
from planner.physical.record import TaskRecord
from planner.plan.operators import Scan
from planner.settings import Settings

# Enters an attempt in the run record, given its worker's name and how many seconds ago it started.
Begin = Callable[[str, float], TaskRecord]


class Executor(Protocol):
    cache: ColumnCache
    processes: int  # that run tasks, each with its own budget
    is_local: bool  # whether tasks run in this process, with its cache and its scratch directory
    slots: int  # how many tasks of one vertex it takes to use all the cores

    def budget(self, settings: Settings) -> Budget:
        """Return the memory of each process that runs tasks."""

    def load(self, request: LoadRequest, settings: Settings, stop: Event) -> Columns | None:
        """Get columns into memory where tasks run. They are empty if not due, and None if too large or unreadable."""

    def note_reads(self, scans: Sequence[Scan]) -> None:
        """Tell the cache that a statement reads these."""

    def check_health(self) -> None:
        """Raise if the tasks that were submitted can never end. It is called often while they run."""

    def submit(self, task: Task, stop: Event, begin: Begin) -> Future[Output]:
        """Start one attempt. Setting `stop` and cancelling the future end it."""
