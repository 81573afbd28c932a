"""Starts each vertex when its inputs are complete, retries failed attempts, and keeps the run record.

mr needs one more rule, that a stage (a job, or its local tasks) waits for those before it. Its barrier between map and
reduce is the same as tez's wait for complete inputs.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count, islice
from queue import Empty, SimpleQueue
from threading import Event, current_thread
from time import perf_counter
from typing import TYPE_CHECKING

import polars as pl

from dagengine.errors import AttemptError, CancelledError, ExecutionError, InputChangedError
from dagengine.runtime.cache.column import CachedColumn
from dagengine.runtime.cancellation import check_cancelled
from dagengine.runtime.chains import chain
from dagengine.runtime.edges import ShuffleBlock
from dagengine.runtime.execute import stream_task
from dagengine.runtime.executors import Executor
from dagengine.runtime.memory import admitted
from dagengine.runtime.spill import NamedFile, clear_tracebacks
from dagengine.runtime.splitting import InputSplitter, ListFiles, Sent
from dagengine.runtime.task import Attempt, Output, Task
from formats.errors import HiveError, OutageError
from planner.physical.dag import Dag, Vertex
from planner.physical.record import Counters, RunRecord, TaskRecord, VertexRecord
from planner.plan.cached import ColumnInfo
from planner.plan.operators import Fetch, Write
from planner.settings import Settings
from planner.settings.capacity import ATTEMPTS
from planner.settings.execution import BATCH_SIZE, COUNT_BATCHES, VECTORIZED

if TYPE_CHECKING:
    from dagengine.warehouse.writer import Staging, WrittenFile

_POLL_SECONDS = 0.05  # how soon a cancel is noticed
_STOP_SECONDS = 0.5  # how long a failed run waits for its other tasks to notice


class Run:
    """One execution of a DAG. `stop` ends it from any thread."""

    def __init__(
        self,
        dag: Dag,
        settings: Settings,
        executor: Executor,
        stop: Event,
        list_files: ListFiles,
        cached: Mapping[ColumnInfo, CachedColumn],
        scratch: str,
        stagings: Mapping[Write, Staging],
    ) -> None:
        self.record = RunRecord(dag, on_cluster=not executor.is_local)
        self.files: dict[Write, list[WrittenFile]] = {write: [] for write in stagings}
        self._dag, self._settings, self._executor, self._stop = dag, settings, executor, stop
        self._scratch, self._stagings = scratch if executor.is_local else "", stagings
        self._splitter = InputSplitter(dag, settings, list_files, cached, executor.budget(settings), executor.slots)
        self._began = perf_counter()
        self._results: list[ShuffleBlock] = []

    def run(self) -> None:
        """Run every vertex but one that hands rows to the client in this process, which runs as `fetch` is read."""
        try:
            for start in count(1):
                try:
                    return self._run_vertices()
                except InputChangedError:  # some tasks have read the lost rows and others would read the new ones
                    if start == self._settings[ATTEMPTS]:
                        raise
                    self._abandon()
                    self.record.start_again()
        except BaseException as error:
            self._stop.set()
            self._abandon()
            clear_tracebacks(error)
            raise
        finally:
            self.record.seconds = None if self._ready and not self._stop.is_set() else self._now()

    def fetch(self) -> Generator[pl.DataFrame, None, None]:
        try:
            for result in self._results:
                yield from result.frames(Counters())
            for vertex in self._ready:
                tasks = self._tasks(vertex, self._sent)
                self.record.vertices[vertex.name].task_count = len(tasks)
                for task in tasks:
                    yield from self._stream(vertex, task)
        finally:
            self._stop.set()  # a reader that leaves early stops the pipeline behind it
            self._sent.clear()
            self._results.clear()
            self.record.seconds = self._now()

    def _run_vertices(self) -> None:
        dag = self._dag
        self._missing = {vertex.name: len(dag.inputs[vertex.name]) for vertex in dag.vertices}
        self._unfinished = Counter(vertex.stage for vertex in dag.vertices)
        self._ready: list[Vertex] = []
        self._started: set[str] = set()
        self._outputs: dict[str, dict[int, Output]] = {}
        self._sent: dict[int, list[list[ShuffleBlock]]] = {}
        self._running: dict[Future[Output], tuple[Vertex, Task, int]] = {}
        self._finished: SimpleQueue[Future[Output]] = SimpleQueue()
        self._held: dict[int, int] = {}  # bytes in memory, by edge
        for vertex in dag.vertices:
            self._note_if_ready(vertex)
        self._start_ready()
        while self._running:
            check_cancelled(self._stop)
            self._executor.check_health()
            with suppress(Empty):
                self._accept(self._finished.get(timeout=_POLL_SECONDS))
                self._start_ready()

    def _abandon(self) -> None:
        wait([future for future in self._running if not future.cancel()], _STOP_SECONDS)
        self._finished = SimpleQueue()
        for held in (self._running, self._outputs, self._sent, self._results):
            held.clear()

    def _now(self) -> float:
        return perf_counter() - self._began

    def _note_if_ready(self, vertex: Vertex) -> None:
        if not self._missing[vertex.name] and vertex.name not in self._started and not self._reshuffle(vertex):
            self.record.vertices[vertex.name].ready = self._now()
            self._ready.append(vertex)

    def _reshuffle(self, vertex: Vertex) -> bool:
        """Turn a broadcast to the vertex into a shuffle, if it has proved too large for a task to hold."""
        sent = {edge.number: self.record.edges[edge.number] for edge in self._dag.inputs[vertex.name]}
        most = self._splitter.budget.task_bytes
        if not (too_large := {number: edge.rows for number, edge in sent.items() if edge.bytes > most}):
            return False
        from planner.physical.reshuffle import reshuffle

        if (change := reshuffle(self._dag, vertex, too_large)) is None:
            return False
        self._dag, self._splitter = change.dag, replace(self._splitter, dag=change.dag)
        self.record.grow(change.dag)
        self.record.reshuffled.append(change.broadcast)
        for copy, edge in change.copies.items():
            self._sent[copy], self._held[copy], self.record.edges[copy] = self._sent[edge], 0, sent[edge]
        if isinstance(old := vertex.root, Write) and isinstance(new := change.joiner.root, Write):
            self._stagings, self.files[new] = {**self._stagings, new: self._stagings[old]}, self.files[old]
        self._missing |= {change.partitioner.name: 0, change.joiner.name: 2}
        self._unfinished[vertex.stage] += 2
        self._note_if_ready(change.partitioner)
        self._note_if_ready(change.dag.vertex(vertex.name))
        return True

    def _start_ready(self) -> None:
        streams = self._executor.is_local
        starting = [v for v in self._ready if self._has_its_turn(v) and not (streams and isinstance(v.root, Fetch))]
        self._ready = [vertex for vertex in self._ready if vertex not in starting]
        for vertex in starting:
            if vertex.name not in self._started:
                self._start(vertex)

    def _has_its_turn(self, vertex: Vertex) -> bool:
        return not any(self._unfinished[stage] for stage in self._dag.prerequisites[vertex.stage])

    def _start(self, vertex: Vertex) -> None:
        self._started.add(vertex.name)
        self._outputs[vertex.name] = {}
        tasks = self._tasks(vertex, self._sent)
        self.record.vertices[vertex.name].task_count = len(tasks)
        if len(tasks) == 1 and not self._executor.is_local:
            waiting = [each for each in self._dag.vertices if each.name not in self._started]
            tasks = [chain(vertex, tasks[0], waiting, self._sent, self._splitter, self._tasks)]
            self._started.update(tasks[0].chained)
        for task in tasks:
            self._submit(vertex, task, 1)

    def _tasks(self, vertex: Vertex, sent: Sent) -> list[Task]:
        dag, settings, splitter = self._dag, self._settings, self._splitter
        task_inputs = splitter.task_inputs(vertex, sent)
        inputs = {edge.number: edge for edge in dag.inputs[vertex.name]}
        outputs = [
            (edge, splitter.partition_count(dag.vertex(edge.target)) if edge.is_shuffle else 1)
            for edge in dag.outputs[vertex.name]
        ]
        return [
            Task(
                vertex.root,
                index,
                task_input,
                inputs,
                outputs,
                splitter.budget,
                scratch=self._scratch and os.path.join(self._scratch, f"task{index}"),
                staging=self._stagings[vertex.root] if isinstance(vertex.root, Write) else None,
                batch_size=(settings[BATCH_SIZE] or None) if settings[VECTORIZED] else 1,
                count_batches=settings[COUNT_BATCHES],
            )
            for index, task_input in enumerate(task_inputs)
        ]

    def _submit(self, vertex: Vertex, task: Task, attempt: int) -> None:
        future = self._executor.submit(task, self._stop, partial(self._begin, vertex, task.index, attempt))
        self._running[future] = vertex, task, attempt
        future.add_done_callback(self._finished.put)

    def _begin(self, vertex: Vertex, index: int, attempt: int, worker: str, seconds_ago: float) -> TaskRecord:
        run = self.record.vertices[vertex.name]
        record = TaskRecord(index, max(self._now() - seconds_ago, run.ready or 0), worker=worker, attempt=attempt)
        run.add(record)
        return record

    def _stream(self, vertex: Vertex, task: Task) -> Iterator[pl.DataFrame]:
        """Only up to its first batch does the task count as running, or get a second attempt: a client may be slow."""
        for attempt in count(1):
            try:
                with admitted(task.input.bytes, task.budget, self._stop):
                    record = self._begin(vertex, task.index, attempt, current_thread().name, 0)
                    batches = stream_task(Attempt(task, record.counters, self._stop))
                    first = list(islice(batches, 1))
                break
            except HiveError as error:
                self._raise_unless_retried(error, vertex, task, attempt)
        try:
            yield from first
            yield from batches
        except HiveError as error:
            self._note_failure(error, vertex, task)
            raise
        finally:
            record.end = self._now()

    def _accept(self, future: Future[Output]) -> None:
        vertex, task, attempt = self._running.pop(future)
        outputs = self._outputs[vertex.name]
        try:
            outputs[task.index] = future.result()
        except HiveError as error:
            self._raise_unless_retried(error, vertex, task, attempt)
            self._submit(vertex, task, attempt + 1)
        if len(outputs) == self.record.vertices[vertex.name].task_count:
            del self._outputs[vertex.name]
            self._finish(vertex, [outputs[index] for index in range(len(outputs))])
            for name, (record, output) in zip(task.chained, outputs[0].chained, strict=True):
                self.record.vertices[name] = VertexRecord(1, record.start, [replace(record, attempt=attempt)])
                self._finish(self._dag.vertex(name), [output])

    def _raise_unless_retried(self, error: HiveError, vertex: Vertex, task: Task, attempt: int) -> None:
        is_passing = isinstance(error, AttemptError | OutageError)  # by type, as Polars drops an error's cause
        if is_passing and attempt < self._settings[ATTEMPTS]:
            return
        self._note_failure(error, vertex, task)
        if not is_passing:
            raise error
        raise ExecutionError(f"Task {task.index} of {vertex.name} failed in attempt {attempt}: {error}") from error

    def _note_failure(self, error: HiveError, vertex: Vertex, task: Task) -> None:
        if not isinstance(error, CancelledError):
            self.record.failed = [vertex.name, *task.chained]

    def _finish(self, vertex: Vertex, outputs: list[Output]) -> None:
        self._unfinished[vertex.stage] -= 1
        self._results += [output.result for output in outputs if output.result]
        if isinstance(vertex.root, Write):
            self.files[vertex.root][:] = [file for output in outputs for file in output.files]
        for edge in self._dag.outputs[vertex.name]:
            sent = self._sent[edge.number] = [output.blocks[edge.number] for output in outputs]
            blocks = [block for blocks in sent for block in blocks]
            record = self.record.edges[edge.number]
            rows = [sum(block.rows for block in partition) for partition in zip(*sent, strict=True)]
            record.rows, record.partition_rows = sum(rows), rows if edge.is_shuffle else []
            record.bytes = sum(block.bytes for block in blocks)
            record.files = [piece.path for block in blocks for piece in block.pieces if isinstance(piece, NamedFile)]
            self._held[edge.number] = sum(block.held for block in blocks)
            self._missing[edge.target] -= 1
            self._note_if_ready(self._dag.vertex(edge.target))
        self.record.peak_edge_bytes = max(self.record.peak_edge_bytes, sum(self._held.values()))
        for edge in self._dag.inputs[vertex.name]:  # this was their only consumer
            del self._sent[edge.number], self._held[edge.number]
