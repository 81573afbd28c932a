"""What runs on a Dask worker."""

from __future__ import annotations

import pickle
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import polars as pl
from distributed import get_worker

from dagengine.errors import ExecutionError, InputChangedError
from dagengine.runtime.cache.narrow import Facts
from dagengine.runtime.cache.shards import ShardCache
from dagengine.runtime.cancellation import cancellable
from dagengine.runtime.edges import Parcel
from dagengine.runtime.execute import run_task
from dagengine.runtime.executors.cluster.packing import unpack
from dagengine.runtime.executors.cluster.shipment import Shipment, digest_of
from dagengine.runtime.memory import admitted
from dagengine.runtime.task import Attempt, Output, Task
from planner.physical.record import Counters
from planner.plan.cached import CachedScan

_RECURSION_LIMIT = 20_000  # as in a session
_SHORT_RESULT_BYTES = 32 << 10  # the scheduler keeps its latest thousand events
_CACHE = ShardCache()
REPORTS = "dagengine-reports"  # a topic of Dask's events

Place = tuple[int, int]  # an edge and a partition


@dataclass(frozen=True)
class Step:
    """What one task did."""

    output: Output  # its parcels have sizes and no pieces
    counters: Counters
    began: float  # by the wall clock
    seconds: float


@dataclass(frozen=True)
class Report:
    """What the driver learns of an attempt. It holds no rows but a short result's."""

    steps: Sequence[Step]  # of the task, then of its followers
    digests: Mapping[Place, int]  # of the parcels that have rows for other tasks
    worker: str
    address: str
    result: Shipment | None = None


@dataclass(frozen=True)
class Finished:
    report: Report
    shipments: Mapping[Place, Shipment]
    result: Shipment | None  # rows for the client

    def __sizeof__(self) -> int:
        return sum(each.parcel.bytes for each in (*self.shipments.values(), self.result) if each)


class _Unwanted(Event):
    """Set once Dask has no more use for the running task, because of a cancel or because the driver has gone."""

    def __init__(self) -> None:
        super().__init__()
        self._state = get_worker().state.tasks[get_worker().get_current_task()]

    def is_set(self) -> bool:
        return self._state.state == "cancelled"


@cache
def versions() -> str:
    """Every process must have the same: a task refers to our code, and Polars' hashes decide where a row goes."""
    return f"dagengine {version('dagengine')} and Polars {pl.__version__}"


def _unpack(driver: str, packed: bytes, left_out: Sequence[pl.Series] = ()) -> Any:
    if driver != versions():
        raise ExecutionError(f"Dask worker {get_worker().name} has {versions()}. Install {driver}, as on the driver.")
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    return unpack(packed, left_out)


def survey(driver: str, packed: bytes) -> dict[str, Facts] | None:
    table, shard, types, shards, budget = _unpack(driver, packed)
    with admitted(0, budget, stop := _Unwanted()), cancellable(stop):
        return _CACHE.survey(table, shard, types, shards, budget.cache, stop)


def run(driver: str, packed: bytes, *needed: Any) -> Finished:
    """Run a task and its followers, given the series that were left out of them and then the rows of their inputs."""
    worker, stop = get_worker(), _Unwanted()
    tasks, inputs = _unpack(driver, packed, needed)
    sent: defaultdict[int, list[Parcel]] = defaultdict(list)  # by edge
    for (edge, place, accepted), source in zip(inputs, needed[len(needed) - len(inputs) :], strict=True):
        shipment = shipment_of(source, place) if isinstance(source, Finished) else source
        if shipment is None or shipment.digest != accepted:
            raise InputChangedError(f"Workers kept losing the rows of {edge.source}, which vary by run.")
        sent[edge.number].append(shipment.parcel)
    steps, made, budget = [], dict[int, list[Parcel]](), tasks[0].budget
    for task in tasks:
        for number, parcels in task.share.parcels.items():
            parcels += made.pop(number) if number in made else sent.pop(number, ())
        output, step = _run_one(task, worker.local_directory, stop)
        task.share.parcels.clear()
        made |= output.parcels
        steps.append(step)
    shipments = {
        (number, place): Shipment(parcel, budget, digest_of(parcel))
        for number, parcels in made.items()
        for place, parcel in enumerate(parcels)
        if parcel.rows
    }
    digests = {place: shipment.digest for place, shipment in shipments.items()}
    report = Report(steps, digests, f"worker {worker.name}", worker.address)
    result = Shipment(output.result, budget, 0) if output.result else None
    # The driver must not fetch an edge's rows, and to fetch the report or a short result would cost a round trip.
    if made or (result and result.parcel.bytes <= _SHORT_RESULT_BYTES):
        worker.log_event(REPORTS, (worker.get_current_task(), pickle.dumps(replace(report, result=result))))
    return Finished(report, shipments, result)


def _run_one(task: Task, directory: str, stop: Event) -> tuple[Output, Step]:
    for scan, shard in task.share.shards.items():
        assert isinstance(scan, CachedScan) and isinstance(scan.cached, dict)  # this task's own copy
        with cancellable(stop):
            task.share.cached[scan] = _CACHE.columns(scan.table, shard, scan.cached, task.budget.cache, stop)
        scan.cached.update({name: column.info for name, column in task.share.cached[scan].items()})
        if not scan.rows:
            task.share.in_memory.remove(scan)
    with admitted(task.share.bytes, task.budget, stop), _staged_in(directory, task) as staged:
        began, counters = time.time(), Counters()
        output = run_task(Attempt(staged, counters, stop))
    sizes = {edge: [replace(parcel, pieces=()) for parcel in parcels] for edge, parcels in output.parcels.items()}
    return output, Step(Output(sizes, output.files), counters, began, time.time() - began)


@contextmanager
def _staged_in(parent: str, task: Task) -> Iterator[Task]:
    """Files that are to be uploaded wait on this machine, which need not have the driver's directories."""
    if task.staging and task.staging.upload:
        with TemporaryDirectory(dir=parent) as directory:
            yield replace(task, staging=replace(task.staging, directory=directory))
    else:
        yield task


def shipment_of(finished: Finished, place: Place) -> Shipment | None:
    return finished.shipments.get(place)
