"""Tasks as threads of this process."""

import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event, current_thread
from time import perf_counter

from dagengine.runtime.cache import CACHE
from dagengine.runtime.cache.column import Columns
from dagengine.runtime.cache.reads import READS
from dagengine.runtime.cache.store import LoadRequest
from dagengine.runtime.execute import run_task
from dagengine.runtime.executors import Begin
from dagengine.runtime.memory import Budget, admitted
from dagengine.runtime.task import Attempt, Output, Task
from planner.plan.operators import Scan
from planner.settings import Settings


class Threads:
    is_local, processes, cache = True, 1, CACHE
    slots = 1  # Polars spreads one task over the cores

    def __init__(self, size: int) -> None:
        self._pool = ThreadPoolExecutor(size or max(2, os.cpu_count() or 1), thread_name_prefix="task")

    def budget(self, settings: Settings) -> Budget:
        return Budget.of(settings)

    def load(self, request: LoadRequest, settings: Settings, stop: Event) -> Columns | None:
        from dagengine.runtime.cache.load import load_columns

        return load_columns(request, settings, stop)

    def note_reads(self, scans: Sequence[Scan]) -> None:
        READS.commit()

    def check_health(self) -> None:
        pass

    def submit(self, task: Task, stop: Event, begin: Begin) -> Future[Output]:
        return self._pool.submit(_attempt, task, stop, begin)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


def _attempt(task: Task, stop: Event, begin: Begin) -> Output:
    with admitted(task.input.bytes, task.budget, stop):
        record, began = begin(current_thread().name, 0), perf_counter()
        output = run_task(Attempt(task, record.counters, stop))
        record.end = record.start + perf_counter() - began
        return output
