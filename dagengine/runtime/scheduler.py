"""Starts each vertex when its inputs are complete, and keeps the run record.

mr needs one more rule, that a job waits for the one before. Its barrier between map and reduce is the same as tez's
wait for complete inputs.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Generator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Event, current_thread
from time import perf_counter
from typing import TYPE_CHECKING

import polars as pl

from dagengine.errors import CancelledError
from dagengine.runtime.edges import Parcel
from dagengine.runtime.execute import run_task, stream_task
from dagengine.runtime.shares import ListFiles, make_shares, reducer_count
from dagengine.runtime.task import Attempt, Output, Task
from planner.dag.graph import Dag, Vertex
from planner.dag.record import RunRecord, TaskRecord
from planner.plan.operators import Fetch, Operator
from planner.settings import Settings
from planner.settings.execution import BATCH_SIZE, COUNT_BATCHES, VECTORIZED

if TYPE_CHECKING:
    from dagengine.warehouse.writer import Staging, WrittenFile

_POLL_SECONDS = 0.05  # how soon a cancel is noticed
_STOP_SECONDS = 0.5  # how long a failed run waits for its other tasks to notice


def task_pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size or max(2, os.cpu_count() or 1), thread_name_prefix="task")


class Run:
    """One execution of a DAG. `stop` ends it from any thread."""

    def __init__(
        self,
        dag: Dag,
        settings: Settings,
        pool: ThreadPoolExecutor,
        stop: Event,
        list_files: ListFiles,
        scratch: str,
        stagings: Mapping[Operator, Staging],
    ) -> None:
        self.record = RunRecord(dag)
        self.files: dict[Operator, list[WrittenFile]] = {write: [] for write in stagings}
        self._dag, self._settings, self._pool, self._stop = dag, settings, pool, stop
        self._list_files, self._scratch, self._stagings = list_files, scratch, stagings
        self._began = perf_counter()
        self._missing = {vertex.name: len(dag.inputs[vertex.name]) for vertex in dag.vertices}
        self._unfinished = Counter(vertex.job for vertex in dag.vertices)
        self._ready: list[Vertex] = []
        self._outputs: dict[str, dict[int, Output]] = {}
        self._sent: dict[int, list[list[Parcel]]] = {}
        self._running: dict[Future[Output], tuple[Vertex, int]] = {}
        self._finished: SimpleQueue[Future[Output]] = SimpleQueue()
        self._held_bytes = 0

    def run(self) -> None:
        """Run every vertex but one that hands rows to the client, which runs as `fetch` is read."""
        for vertex in self._dag.vertices:
            self._note_if_ready(vertex)
        try:
            self._start_ready()
            while self._running:
                if self._stop.is_set():
                    raise CancelledError
                with suppress(Empty):
                    self._accept(self._finished.get(timeout=_POLL_SECONDS))
                    self._start_ready()
        except BaseException:
            self._stop.set()
            wait([future for future in self._running if not future.cancel()], _STOP_SECONDS)
            raise
        finally:
            self.record.seconds = None if self._ready and not self._stop.is_set() else self._now()

    def fetch(self) -> Generator[pl.DataFrame, None, None]:
        (vertex,) = self._ready
        try:
            for task in self._tasks(vertex):
                attempt, record = self._begin(vertex, task)
                try:
                    yield from stream_task(attempt)
                finally:
                    record.end = self._now()
        finally:
            self._stop.set()  # a reader that leaves early stops the pipeline behind it
            self._sent.clear()
            self.record.seconds = self._now()

    def _now(self) -> float:
        return perf_counter() - self._began

    def _note_if_ready(self, vertex: Vertex) -> None:
        if not self._missing[vertex.name]:
            self.record.vertices[vertex.name].ready = self._now()
            self._ready.append(vertex)

    def _start_ready(self) -> None:
        current_job = next((job for job, count in self._unfinished.items() if count), None)
        starting = [v for v in self._ready if v.job == current_job and not isinstance(v.root, Fetch)]
        self._ready = [vertex for vertex in self._ready if vertex not in starting]
        for vertex in starting:
            self._outputs[vertex.name] = {}
            for task in self._tasks(vertex):
                future = self._pool.submit(self._work, vertex, task)
                self._running[future] = vertex, task.index
                future.add_done_callback(self._finished.put)

    def _tasks(self, vertex: Vertex) -> list[Task]:
        dag, settings = self._dag, self._settings
        shares = make_shares(dag, vertex, self._sent, self._list_files, settings)
        self.record.vertices[vertex.name].task_count = len(shares)
        inputs = {edge.number: edge for edge in dag.inputs[vertex.name]}
        outputs = [
            (edge, reducer_count(dag, dag.vertex(edge.target), settings) if edge.is_shuffle else 1)
            for edge in dag.outputs[vertex.name]
        ]
        return [
            Task(
                vertex.root,
                index,
                share,
                inputs,
                outputs,
                scratch=os.path.join(self._scratch, f"task{index}"),
                staging=self._stagings.get(vertex.root),
                batch_size=(settings[BATCH_SIZE] or None) if settings[VECTORIZED] else 1,
                count_batches=settings[COUNT_BATCHES],
            )
            for index, share in enumerate(shares)
        ]

    def _begin(self, vertex: Vertex, task: Task) -> tuple[Attempt, TaskRecord]:
        record = TaskRecord(task.index, self._now(), worker=current_thread().name)
        self.record.vertices[vertex.name].tasks.append(record)
        return Attempt(task, record.counters, self._stop), record

    def _work(self, vertex: Vertex, task: Task) -> Output:
        attempt, record = self._begin(vertex, task)
        output = run_task(attempt)
        record.end = self._now()
        return output

    def _accept(self, future: Future[Output]) -> None:
        vertex, index = self._running.pop(future)
        outputs = self._outputs[vertex.name]
        outputs[index] = future.result()
        if len(outputs) == self.record.vertices[vertex.name].task_count:
            del self._outputs[vertex.name]
            self._finish(vertex, [outputs[index] for index in range(len(outputs))])

    def _finish(self, vertex: Vertex, outputs: list[Output]) -> None:
        self._unfinished[vertex.job] -= 1
        if vertex.root in self.files:
            self.files[vertex.root] = [file for output in outputs for file in output.files]
        for edge in self._dag.outputs[vertex.name]:
            sent = self._sent[edge.number] = [output.parcels[edge.number] for output in outputs]
            record = self.record.edges[edge.number]
            rows = [sum(parcel.rows for parcel in partition) for partition in zip(*sent, strict=True)]
            record.rows, record.partition_rows = sum(rows), rows if edge.is_shuffle else []
            record.bytes = sum(parcel.bytes for parcels in sent for parcel in parcels)
            record.files = [p.content for parcels in sent for p in parcels if isinstance(p.content, str)]
            self._held_bytes += 0 if edge.on_disk else record.bytes
            self._missing[edge.target] -= 1
            self._note_if_ready(self._dag.vertex(edge.target))
        self.record.peak_edge_bytes = max(self.record.peak_edge_bytes, self._held_bytes)
        for edge in self._dag.inputs[vertex.name]:  # this was their only consumer
            del self._sent[edge.number]
            self._held_bytes -= 0 if edge.on_disk else self.record.edges[edge.number].bytes
