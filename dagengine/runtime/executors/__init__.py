"""Where tasks run. The scheduler decides what runs, and when."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Event
from typing import Protocol

from dagengine.runtime.memory import Budget
from dagengine.runtime.shares import ListFiles
from dagengine.runtime.task import Output, Task
from planner.dag.graph import Dag
from planner.dag.record import TaskRecord
from planner.plan.operators import Scan
from planner.plan.resident import ResidentColumn
from planner.settings import Settings

# Enters an attempt in the run record, given its worker's name and how many seconds ago it started.
Begin = Callable[[str, float], TaskRecord]


class Executor(Protocol):
    @property
    def is_local(self) -> bool:
        """Whether tasks run in this process, with its cache and its scratch directory."""

    @property
    def slots(self) -> int:
        """How many tasks of one vertex it takes to use all the cores."""

    def budget(self, settings: Settings) -> Budget:
        """Return the memory of each process that runs tasks."""

    def cached(
        self, scan: Scan, list_files: ListFiles, settings: Settings, stop: Event
    ) -> dict[str, ResidentColumn] | None:
        """Return the scan's columns if they are in memory where tasks run, or have earned a place there."""

    def note_reads(self, dag: Dag) -> None:
        """Tell the cache that the DAG is about to run."""

    def check_health(self) -> None:
        """Raise if the tasks that were submitted can never end. It is called often while they run."""

    def submit(self, task: Task, stop: Event, begin: Begin) -> Future[Output]:
        """Start one attempt. Setting `stop` and cancelling the future end it."""
