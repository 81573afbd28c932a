"""Submitting tasks to Dask.

An attempt is one Dask task, whose report comes as an event. If its rows go to several tasks, small Dask tasks extract
each block on the same worker. A consumer depends on its own blocks alone, so Dask moves only those.
"""

import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError as FutureCancelled
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from threading import Event
from typing import Any

import distributed
import polars as pl
from distributed.comm.core import CommClosedError

from dagengine.errors import AttemptError, CancelledError, ExecutionError
from dagengine.runtime.cache.column import CachedColumn, Columns, Shard
from dagengine.runtime.cache.decode import UNREADABLE
from dagengine.runtime.cache.narrow import describe, narrowed_bytes
from dagengine.runtime.cache.store import LoadRequest
from dagengine.runtime.cancellation import check_cancelled
from dagengine.runtime.chains import is_tiny
from dagengine.runtime.edges import ShuffleBlock
from dagengine.runtime.executors import Begin
from dagengine.runtime.executors.cluster import worker
from dagengine.runtime.executors.cluster.serialization import pack
from dagengine.runtime.executors.cluster.state import ClusterState
from dagengine.runtime.memory import DEFAULT_SHARE, Budget
from dagengine.runtime.splitting import split_into_shards
from dagengine.runtime.task import Output, Task
from formats.errors import HiveError
from formats.table import Table
from planner.plan.operators import Scan
from planner.settings import Settings
from planner.settings.capacity import DASK_ADDRESS, DASK_WORKER_TIMEOUT, DASK_WORKERS, MEMORY_LIMIT
from planner.tuning import Tuning

_NEVER_STOLEN = "split-shuffle"  # Dask never moves a task of this name to an idle worker, which would move its input
_URGENT = 1
_POLL_SECONDS = 0.05
_COUNT_WORKERS_SECONDS = 1.0
_LOST = "The connection to the Dask scheduler was lost. Run the statement again once the scheduler is back."


@dataclass(frozen=True, eq=False)
class _Result:
    """All the blocks of one attempt."""

    work: distributed.Future[Any]
    address: str
    sizes: Mapping[worker.Place, int]

    def is_for(self, places: Sequence[worker.Place], tuning: Tuning) -> bool:
        """Whether a consumer of these blocks may fetch all: no other partition of their edges, and few other bytes."""
        edges, others = {edge for edge, _ in places}, self.sizes.keys() - places
        unneeded = sum(self.sizes[each] for each in others)
        return not any(edge in edges for edge, _ in others) and unneeded <= tuning.max_unneeded_transfer_bytes


@dataclass(frozen=True, eq=False)
class _RemoteBlock(ShuffleBlock):
    """Its rows stay on a worker for as long as this exists."""

    source: Any = None  # a Dask future of these rows alone, or the `_Result` that has them
    place: worker.Place = (0, 0)
    digest: int = 0


class Cluster:
    """The cluster as one statement sees it."""

    is_local = False

    def __init__(self, state: ClusterState, settings: Settings) -> None:
        self._state, self._client, self._tuning = state, state.client, settings.tuning
        self._is_own = not settings[DASK_ADDRESS]  # its workers are this process's children, reached over TLS
        try:
            cluster = self._client.cluster  # one that we started is kept informed, which saves asking
            known = cluster.scheduler_info if cluster else self._client.scheduler_info(n_workers=-1)
            workers = dict(known["workers"])
        except (OSError, KeyError) as error:
            raise _explained(OSError(error)) from None
        self._workers = list(workers.values())
        self._addresses = sorted(workers, key=lambda address: str(workers[address]["name"]))
        self.cache, self.processes = state.cache, len(workers)
        self.slots = max(1, sum(each["nthreads"] for each in self._workers))
        self._worker_timeout = settings[DASK_WORKER_TIMEOUT]
        self._counted_workers = self._saw_workers = time.monotonic()

    def check_health(self) -> None:
        if self._state.is_lost:
            raise ExecutionError(_LOST)
        now = time.monotonic()
        if self._is_own or not self._worker_timeout or now - self._counted_workers < _COUNT_WORKERS_SECONDS:
            return
        self._counted_workers = now
        with self._connected():
            has_workers = bool(self._client.nthreads())
        if has_workers:
            self._saw_workers = now
        elif now - self._saw_workers >= self._worker_timeout:  # workers exit when their scheduler does
            raise ExecutionError(
                f"The Dask scheduler has had no workers for {self._worker_timeout} seconds. "
                f"Start some, or raise {DASK_WORKER_TIMEOUT.name}."
            )

    @contextmanager
    def _connected(self) -> Iterator[None]:
        """A client that has lost its scheduler fails in many ways, which all get one message."""
        try:
            yield
        except Exception as error:
            if self._state.is_lost or isinstance(error, FutureCancelled | CommClosedError):
                raise ExecutionError(_LOST) from None
            raise

    def budget(self, settings: Settings) -> Budget:
        if self._is_own:  # the workers share this machine
            return Budget.of(settings, max(1, Budget.of(settings).limit // settings[DASK_WORKERS]))
        smallest = min((each["memory_limit"] for each in self._workers if each["memory_limit"]), default=0)
        return Budget.of(settings, settings[MEMORY_LIMIT] or int(smallest * DEFAULT_SHARE))

    def load(self, request: LoadRequest, settings: Settings, stop: Event) -> Columns | None:
        with self._connected():
            return self._load(settings, request, stop)

    def note_reads(self, scans: Sequence[Scan]) -> None:
        reads = self.cache.note_reads(scans)
        if not self._is_own:
            with self._connected():
                self._state.publish(reads)

    def submit(self, task: Task, stop: Event, begin: Begin) -> Future[Output]:
        with self._connected():
            return self._submit(task, begin)

    def _submit(self, task: Task, begin: Begin) -> Future[Output]:
        tasks = [task, *task.chained.values()]
        inputs = [
            (each.input_edges[edge], block)
            for each in tasks
            for edge, blocks in each.input.blocks.items()
            for block in blocks
            if isinstance(block, _RemoteBlock)
        ]
        accepted = [(edge, block.place, block.digest) for edge, block in inputs]
        packed, left_out = pack((list(map(_without_rows, tasks)), accepted), with_secrets=self._is_own)
        key = f"{_NEVER_STOLEN if any(each.input.shards for each in tasks) else 'dagengine'}-{uuid.uuid4().hex}"
        outcome: Future[Output] = Future()

        def settle(output: Callable[[], Output]) -> None:
            with suppress(InvalidStateError):  # the outcome has been cancelled
                try:
                    outcome.set_result(output())
                except Exception as error:
                    outcome.set_exception(ExecutionError(_LOST) if self._state.is_lost else _explained(error))

        def fetch() -> Output:
            finished: worker.Finished = work.result()
            return self._output(key, replace(finished.report, result=finished.result), begin)

        def ended(_: object) -> None:
            if not (outcome.done() or (tasks[-1].outputs and work.status == "finished")):
                settle(fetch)

        def release(_: object) -> None:
            self._state.awaited.pop(key, None)
            work.release()

        self._state.awaited[key] = lambda report: settle(partial(self._output, key, report, begin))
        work = self._client.submit(
            worker.run,
            worker.versions(),
            packed,
            *map(self._state.shared, left_out),
            *self._sources([block for _, block in inputs]),
            key=key,
            **self._preference(tasks),
        )
        work.add_done_callback(ended)
        outcome.add_done_callback(release)
        return outcome

    def _load(self, settings: Settings, request: LoadRequest, stop: Event) -> Columns | None:
        """Have the workers load the columns, and choose each one's encoding from the profiles that they report."""
        source, table, budget = request.source, request.table, self.budget(settings)
        if not source.shards:
            try:
                parts = split_into_shards(table, request.files, settings, budget, self.slots)
            except UNREADABLE:
                return None
            cut = repr([[split.length for split in part] for part in parts])
            name = sha256(f"{source.fingerprint}{cut}".encode()).hexdigest()
            source.shards = tuple(Shard(f"{name}-{place}", place, tuple(part)) for place, part in enumerate(parts))
        futures = [
            self._client.submit(
                worker.profile_of,
                worker.versions(),
                pack((table, shard, request.types, len(source.shards), budget), with_secrets=self._is_own)[0],
                key=f"{_NEVER_STOLEN}-{uuid.uuid4().hex}",
                **self._home(table, place),
            )
            for place, shard in enumerate(source.shards)
        ]
        if not all(found := _results(futures, stop, self.check_health)):
            return None
        columns = {}
        for name, declared in request.types.items():
            profiles = [each[name] for each in found]
            column = describe(profiles, declared, request.file_bytes, self._tuning)
            columns[name] = CachedColumn(column, pl.Series(), (), source.shards, narrowed_bytes(column, profiles))
        return columns if column.rows and sum(each.bytes for each in columns.values()) <= request.max_bytes else None

    def _preference(self, tasks: Sequence[Task]) -> dict[str, Any]:
        if shards := [each for task in tasks for each in task.input.shards.items()]:
            scan, shard = min(shards, key=lambda each: is_tiny(each[0], self._tuning))
            return self._home(scan.table, shard.place)
        first = tasks[0]
        return self._home(next(iter(first.input.splits)).table, first.index) if first.input.splits else {}

    def _home(self, table: Table, part: int) -> dict[str, Any]:
        """The same part of a table prefers the same worker in every query, so that the worker's cache serves it."""
        if not self._addresses:
            return {}
        place = zlib.crc32(table.full_name.encode()) + part
        return {"workers": [self._addresses[place % len(self._addresses)]], "allow_other_workers": True}

    def _output(self, key: str, report: worker.Report, begin: Begin) -> Output:
        work: distributed.Future[Any] = distributed.Future(key, self._client)
        blocks = {edge: sent for step in report.steps for edge, sent in step.output.blocks.items()}
        sizes = {(edge, partition): blocks[edge][partition].bytes for edge, partition in report.digests}
        made = _Result(work, report.address, sizes)
        # Extracted blocks can be freed one by one. A few small ones stay together, since one task may want them all.
        are_few = len(sizes) <= self._tuning.unsplit_output_blocks
        is_small = are_few and sum(sizes.values()) <= self._tuning.unsplit_output_bytes
        picked = {} if is_small or len(sizes) == 1 else self._extracted(made, list(sizes))
        for (edge, partition), digest in report.digests.items():
            place, block = (edge, partition), blocks[edge][partition]
            blocks[edge][partition] = _RemoteBlock(
                **vars(block), source=picked.get(place, made), place=place, digest=digest
            )
        report.steps[-1].output.result = report.result.block if report.result else None
        first, *others = report.steps
        record = begin(report.worker, max(time.time() - first.began, sum(step.seconds for step in report.steps)))
        record.counters, record.end = first.counters, record.start + first.seconds
        for step in others:
            start = record.start + step.began - first.began
            timed = replace(record, start=start, end=start + step.seconds, counters=step.counters)
            first.output.chained.append((timed, step.output))
        return first.output

    def _sources(self, blocks: Sequence[_RemoteBlock]) -> list[distributed.Future[Any]]:
        """Return the Dask task that a consumer of these blocks depends on for each."""
        wanted: defaultdict[_Result, list[worker.Place]] = defaultdict(list)
        for block in blocks:
            if isinstance(block.source, _Result):
                wanted[block.source].append(block.place)
        found = {
            made: dict.fromkeys(places, made.work)
            if made.is_for(places, self._tuning)
            else self._extracted(made, places)
            for made, places in wanted.items()
        }
        return [found[each.source][each.place] if isinstance(each.source, _Result) else each.source for each in blocks]

    def _extracted(self, made: _Result, places: Sequence[worker.Place]) -> dict[worker.Place, distributed.Future[Any]]:
        token, places = uuid.uuid4().hex, list(dict.fromkeys(places))
        transfers = self._client.map(
            worker.transfer_of,
            [made.work] * len(places),
            places,
            key=[(f"{_NEVER_STOLEN}-{token}", *place) for place in places],
            workers=[made.address],
            allow_other_workers=True,
            priority=_URGENT,
        )
        return dict(zip(places, transfers, strict=True))


def _without_rows(task: Task) -> Task:
    return replace(task, input=replace(task.input, blocks={edge: [] for edge in task.input.blocks}), chained={})


def _results(futures: Sequence[distributed.Future[Any]], stop: Event, check_health: Callable[[], None]) -> list[Any]:
    """A failure gives None. The ordinary scan that follows will hit the same error and report it."""
    results: list[Any] = []
    try:
        while len(results) < len(futures):
            check_cancelled(stop)
            check_health()
            with suppress(TimeoutError):
                failed = futures[len(results)].exception(_POLL_SECONDS)
                results.append(None if failed else futures[len(results)].result())
    except (FutureCancelled, OSError, distributed.KilledWorker) as error:
        raise _explained(error) from None
    finally:
        for future in futures:
            future.release()
    return results


def _explained(error: BaseException) -> HiveError:
    match error:
        case CancelledError():  # Dask stopped an attempt, and then wanted it after all
            return AttemptError("A worker stopped the task.")
        case HiveError():
            return error
        case distributed.KilledWorker():  # Dask has used up the attempts
            return ExecutionError(
                f"A task's worker died in each of {error.allowed_failures + 1} attempts. If it ran out of memory, "
                f"lower {MEMORY_LIMIT.name}."
            )
        case FutureCancelled() | OSError():
            return ExecutionError(_LOST)
    return AttemptError(f"{type(error).__name__}: {error}")
