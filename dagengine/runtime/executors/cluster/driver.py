"""Submitting tasks to Dask.

An attempt is one Dask task, whose report comes as an event. Where its rows go to several tasks, tiny ones pick the
parcels apart on the same worker. A consumer depends on its own parcels alone, so Dask moves only those.
"""

from __future__ import annotations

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
from dagengine.runtime.cache.load import UNREADABLE
from dagengine.runtime.cache.narrow import describe, narrowed_bytes
from dagengine.runtime.cache.store import Wanted
from dagengine.runtime.chains import is_tiny
from dagengine.runtime.edges import Parcel
from dagengine.runtime.executors import Begin
from dagengine.runtime.executors.cluster import worker
from dagengine.runtime.executors.cluster.link import Link
from dagengine.runtime.executors.cluster.packing import pack
from dagengine.runtime.memory import DEFAULT_SHARE, Budget
from dagengine.runtime.shares import deal_shards
from dagengine.runtime.task import Output, Task
from formats.errors import HiveError
from formats.table import Table
from planner.plan.operators import Scan
from planner.settings import Settings
from planner.settings.capacity import DASK_ADDRESS, DASK_WORKER_TIMEOUT, DASK_WORKERS, MEMORY_LIMIT

_STAYS_PUT = "split-shuffle"  # Dask never moves a task of this name to an idle worker, which would move its input
_URGENT = 1
_POLL_SECONDS = 0.05
_COUNT_WORKERS_SECONDS = 1.0
_LOST = "The connection to the Dask scheduler was lost. Run the statement again once the scheduler is back."
_FEW_BYTES = 1 << 20  # for other edges; to send them along costs less than a task that leaves them behind
_FEW_PARCELS = 4
_SMALL_OUTPUT_BYTES = 32 << 20


@dataclass(frozen=True, eq=False)
class _Made:
    """All the parcels of one attempt."""

    work: distributed.Future[Any]
    address: str
    sizes: Mapping[worker.Place, int]

    def is_for(self, places: Sequence[worker.Place]) -> bool:
        """Whether a consumer of these may fetch it whole: it has no other partition of theirs, and little else."""
        edges, others = {edge for edge, _ in places}, self.sizes.keys() - places
        return not any(edge in edges for edge, _ in others) and sum(self.sizes[each] for each in others) <= _FEW_BYTES


@dataclass(frozen=True, eq=False)
class _RemoteParcel(Parcel):
    """Its rows stay on a worker for as long as this exists."""

    source: Any = None  # a Dask future of these rows alone, or the `_Made` that has them
    place: worker.Place = (0, 0)
    digest: int = 0


class Cluster:
    """The cluster as one statement sees it."""

    is_local = False

    def __init__(self, link: Link, settings: Settings) -> None:
        self._link, self._client = link, link.client
        self._is_own = not settings[DASK_ADDRESS]  # its workers are this process's children, reached over TLS
        try:
            cluster = self._client.cluster  # one that we started is kept informed, which saves asking
            known = cluster.scheduler_info if cluster else self._client.scheduler_info(n_workers=-1)
            workers = dict(known["workers"])
        except (OSError, KeyError) as error:
            raise _explained(OSError(error)) from None
        self._workers = list(workers.values())
        self._addresses = sorted(workers, key=lambda address: str(workers[address]["name"]))
        self.cache, self.processes = link.cache, len(workers)
        self.slots = max(1, sum(each["nthreads"] for each in self._workers))
        self._worker_timeout = settings[DASK_WORKER_TIMEOUT]
        self._counted_workers = self._saw_workers = time.monotonic()

    def check_health(self) -> None:
        if self._link.is_lost:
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
            if self._link.is_lost or isinstance(error, FutureCancelled | CommClosedError):
                raise ExecutionError(_LOST) from None
            raise

    def budget(self, settings: Settings) -> Budget:
        if self._is_own:  # the workers share this machine
            return Budget.of(settings, max(1, Budget.of(settings).limit // settings[DASK_WORKERS]))
        smallest = min((each["memory_limit"] for each in self._workers if each["memory_limit"]), default=0)
        return Budget.of(settings, settings[MEMORY_LIMIT] or int(smallest * DEFAULT_SHARE))

    def load(self, wanted: Wanted, settings: Settings, stop: Event) -> Columns | None:
        with self._connected():
            return self._load(settings, wanted, stop)

    def note_reads(self, scans: Sequence[Scan]) -> None:
        reads = self.cache.note_reads(scans)
        if not self._is_own:
            with self._connected():
                self._link.publish(reads)

    def submit(self, task: Task, stop: Event, begin: Begin) -> Future[Output]:
        with self._connected():
            return self._submit(task, begin)

    def _submit(self, task: Task, begin: Begin) -> Future[Output]:
        tasks = [task, *task.followers.values()]
        inputs = [
            (each.inputs[edge], parcel)
            for each in tasks
            for edge, parcels in each.share.parcels.items()
            for parcel in parcels
            if isinstance(parcel, _RemoteParcel)
        ]
        accepted = [(edge, parcel.place, parcel.digest) for edge, parcel in inputs]
        packed, left_out = pack((list(map(_without_rows, tasks)), accepted), with_secrets=self._is_own)
        key = f"{_STAYS_PUT if any(each.share.shards for each in tasks) else 'dagengine'}-{uuid.uuid4().hex}"
        outcome: Future[Output] = Future()

        def settle(output: Callable[[], Output]) -> None:
            with suppress(InvalidStateError):  # the outcome has been cancelled
                try:
                    outcome.set_result(output())
                except Exception as error:
                    outcome.set_exception(ExecutionError(_LOST) if self._link.is_lost else _explained(error))

        def fetch() -> Output:
            finished: worker.Finished = work.result()
            return self._output(key, replace(finished.report, result=finished.result), begin)

        def ended(_: object) -> None:
            if not (outcome.done() or (tasks[-1].outputs and work.status == "finished")):
                settle(fetch)

        def release(_: object) -> None:
            self._link.awaited.pop(key, None)
            work.release()

        self._link.awaited[key] = lambda report: settle(partial(self._output, key, report, begin))
        work = self._client.submit(
            worker.run,
            worker.versions(),
            packed,
            *map(self._link.shared, left_out),
            *self._sources([parcel for _, parcel in inputs]),
            key=key,
            **self._preference(tasks),
        )
        work.add_done_callback(ended)
        outcome.add_done_callback(release)
        return outcome

    def _load(self, settings: Settings, wanted: Wanted, stop: Event) -> Columns | None:
        """Have the workers load the columns, and agree on each one's form from the facts that they report."""
        source, table, budget = wanted.source, wanted.table, self.budget(settings)
        if not source.shards:
            try:
                parts = deal_shards(table, wanted.files, settings, budget, self.slots)
            except UNREADABLE:
                return None
            cut = repr([[split.length for split in part] for part in parts])
            name = sha256(f"{source.fingerprint}{cut}".encode()).hexdigest()
            source.shards = tuple(Shard(f"{name}-{place}", place, tuple(part)) for place, part in enumerate(parts))
        surveys = [
            self._client.submit(
                worker.survey,
                worker.versions(),
                pack((table, shard, wanted.types, len(source.shards), budget), with_secrets=self._is_own)[0],
                key=f"{_STAYS_PUT}-{uuid.uuid4().hex}",
                **self._home(table, place),
            )
            for place, shard in enumerate(source.shards)
        ]
        if not all(found := _results(surveys, stop, self.check_health)):
            return None
        columns = {}
        for name, declared in wanted.types.items():
            facts = [each[name] for each in found]
            column = describe(facts, declared, wanted.file_bytes)
            columns[name] = CachedColumn(column, pl.Series(), (), source.shards, narrowed_bytes(column, facts))
        return columns if column.rows and sum(each.bytes for each in columns.values()) <= wanted.room else None

    def _preference(self, tasks: Sequence[Task]) -> dict[str, Any]:
        if shards := [each for task in tasks for each in task.share.shards.items()]:
            scan, shard = min(shards, key=lambda each: is_tiny(each[0]))
            return self._home(scan.table, shard.place)
        first = tasks[0]
        return self._home(next(iter(first.share.splits)).table, first.index) if first.share.splits else {}

    def _home(self, table: Table, part: int) -> dict[str, Any]:
        """The same part of a table prefers the same worker in every query, so that the worker's cache serves it."""
        if not self._addresses:
            return {}
        place = zlib.crc32(table.full_name.encode()) + part
        return {"workers": [self._addresses[place % len(self._addresses)]], "allow_other_workers": True}

    def _output(self, key: str, report: worker.Report, begin: Begin) -> Output:
        work: distributed.Future[Any] = distributed.Future(key, self._client)
        parcels = {edge: sent for step in report.steps for edge, sent in step.output.parcels.items()}
        sizes = {(edge, partition): parcels[edge][partition].bytes for edge, partition in report.digests}
        made = _Made(work, report.address, sizes)
        # Picked at once, parcels are freed one by one. A few small ones wait, as one task may well want them all.
        is_small = len(sizes) <= _FEW_PARCELS and sum(sizes.values()) <= _SMALL_OUTPUT_BYTES
        picked = {} if is_small or len(sizes) == 1 else self._picked(made, list(sizes))
        for (edge, partition), digest in report.digests.items():
            place, parcel = (edge, partition), parcels[edge][partition]
            parcels[edge][partition] = _RemoteParcel(
                **vars(parcel), source=picked.get(place, made), place=place, digest=digest
            )
        report.steps[-1].output.result = report.result.parcel if report.result else None
        first, *others = report.steps
        record = begin(report.worker, max(time.time() - first.began, sum(step.seconds for step in report.steps)))
        record.counters, record.end = first.counters, record.start + first.seconds
        for step in others:
            start = record.start + step.began - first.began
            timed = replace(record, start=start, end=start + step.seconds, counters=step.counters)
            first.output.followers.append((timed, step.output))
        return first.output

    def _sources(self, parcels: Sequence[_RemoteParcel]) -> list[distributed.Future[Any]]:
        """Return the Dask task that a consumer of these parcels depends on for each."""
        wanted: defaultdict[_Made, list[worker.Place]] = defaultdict(list)
        for parcel in parcels:
            if isinstance(parcel.source, _Made):
                wanted[parcel.source].append(parcel.place)
        found = {
            made: dict.fromkeys(places, made.work) if made.is_for(places) else self._picked(made, places)
            for made, places in wanted.items()
        }
        return [found[each.source][each.place] if isinstance(each.source, _Made) else each.source for each in parcels]

    def _picked(self, made: _Made, places: Sequence[worker.Place]) -> dict[worker.Place, distributed.Future[Any]]:
        token, places = uuid.uuid4().hex, list(dict.fromkeys(places))
        shipments = self._client.map(
            worker.shipment_of,
            [made.work] * len(places),
            places,
            key=[(f"{_STAYS_PUT}-{token}", *place) for place in places],
            workers=[made.address],
            allow_other_workers=True,
            priority=_URGENT,
        )
        return dict(zip(places, shipments, strict=True))


def _without_rows(task: Task) -> Task:
    return replace(task, share=replace(task.share, parcels={edge: [] for edge in task.share.parcels}), followers={})


def _results(futures: Sequence[distributed.Future[Any]], stop: Event, check_health: Callable[[], None]) -> list[Any]:
    """A failure gives None: the scan of the files that follows will meet it again, and say why."""
    results: list[Any] = []
    try:
        while len(results) < len(futures):
            if stop.is_set():
                raise CancelledError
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
