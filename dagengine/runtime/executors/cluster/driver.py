"""Submitting tasks to Dask.

An attempt becomes one Dask task that does the work, and tiny ones that pick its output apart on the same worker: one
for the report, and one for each parcel. A consumer depends on its own parcels alone, so Dask moves only those.
"""

import time
import uuid
import zlib
from concurrent.futures import CancelledError as FutureCancelled
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, replace
from threading import Event
from typing import Any

import distributed

from dagengine.errors import AttemptError, CancelledError, ExecutionError
from dagengine.runtime.edges import Parcel
from dagengine.runtime.executors import Begin
from dagengine.runtime.executors.cluster import worker
from dagengine.runtime.executors.cluster.packing import pack
from dagengine.runtime.memory import DEFAULT_SHARE, Budget
from dagengine.runtime.task import Output, Task
from formats.errors import HiveError
from planner.settings import Settings
from planner.settings.capacity import DASK_ADDRESS, DASK_WORKERS, MEMORY_LIMIT
from planner.settings.execution import CACHE_AFTER_READS

_STAYS_PUT = "split-shuffle"  # Dask never moves a task of this name to an idle worker, which would move its input
_URGENT = 1


@dataclass(frozen=True, eq=False)
class _RemoteParcel(Parcel):
    """Its rows stay on a worker for as long as this exists."""

    shipment: Any = None  # a Dask future
    digest: int = 0


class Cluster:
    """The cluster as one statement sees it."""

    is_local = False

    def __init__(self, client: distributed.Client, settings: Settings) -> None:
        self._client = client
        self._cache_after_reads = settings[CACHE_AFTER_READS]
        self._is_own = not settings[DASK_ADDRESS]  # its workers are this process's children, reached over TLS
        try:
            workers = client.scheduler_info(n_workers=-1)["workers"]
        except (OSError, KeyError) as error:
            raise _explained(OSError(error)) from None
        self._workers = list(workers.values())
        self._addresses = sorted(workers, key=lambda address: str(workers[address]["name"]))
        self.slots = max(1, sum(each["nthreads"] for each in self._workers))

    def budget(self, settings: Settings) -> Budget:
        if self._is_own:  # the workers share this machine
            return Budget.of(settings, max(1, Budget.of(settings).limit // settings[DASK_WORKERS]))
        smallest = min((each["memory_limit"] for each in self._workers if each["memory_limit"]), default=0)
        return Budget.of(settings, settings[MEMORY_LIMIT] or int(smallest * DEFAULT_SHARE))

    def submit(self, task: Task, stop: Event, begin: Begin) -> Future[Output]:
        inputs = [
            [edge, parcel.shipment, parcel.digest]
            for edge, parcels in task.share.parcels.items()
            for parcel in parcels
            if isinstance(parcel, _RemoteParcel)
        ]
        share = replace(task.share, parcels={edge: [] for edge in task.share.parcels})
        packed = pack(replace(task, share=share), with_secrets=self._is_own)
        token = uuid.uuid4().hex
        arguments = worker.versions(), packed, inputs, self._cache_after_reads
        work = self._client.submit(worker.run, *arguments, key=f"dagengine-{token}", **self._preference(task))
        report = self._client.submit(worker.report_of, work, key=f"{_STAYS_PUT}-{token}", priority=_URGENT)
        outcome: Future[Output] = Future()

        def accept(_: object) -> None:
            with suppress(InvalidStateError):  # the outcome has been cancelled
                try:
                    outcome.set_result(self._output(work, report.result(), begin))
                except Exception as error:
                    outcome.set_exception(_explained(error))

        report.add_done_callback(accept)
        outcome.add_done_callback(lambda _: (report.release(), work.release()))
        return outcome

    def _preference(self, task: Task) -> dict[str, Any]:
        """The same part of a table prefers the same worker in every query, so that the worker's cache serves it."""
        if not (task.share.splits and self._addresses):
            return {}
        place = zlib.crc32(next(iter(task.share.splits)).table.full_name.encode()) + task.index
        return {"workers": [self._addresses[place % len(self._addresses)]], "allow_other_workers": True}

    def _output(self, work: Any, report: worker.Report, begin: Begin) -> Output:
        places, token = list(report.digests), uuid.uuid4().hex
        shipments = self._client.map(
            worker.shipment_of,
            [work] * len(places),
            places,
            key=[(f"{_STAYS_PUT}-{token}", *place) for place in places],
            workers=[report.address],
            allow_other_workers=True,
            priority=_URGENT,
        )
        parcels = report.output.parcels
        for (edge, place), shipment in zip(places, shipments, strict=True):
            sizes = vars(parcels[edge][place])
            parcels[edge][place] = _RemoteParcel(**sizes, shipment=shipment, digest=report.digests[edge, place])
        record = begin(report.worker, max(time.time() - report.began, report.seconds))
        record.counters, record.end = report.counters, record.start + report.seconds
        return Output(parcels, report.output.files, report.result.parcel if report.result else None)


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
            return ExecutionError("The connection to the Dask scheduler was lost.")
    return AttemptError(f"{type(error).__name__}: {error}")
