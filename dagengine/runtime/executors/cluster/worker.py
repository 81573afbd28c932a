"""What runs on a Dask worker."""

from __future__ import annotations

import pickle
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import version
from tempfile import TemporaryDirectory
from threading import Event
from typing import Any

import polars as pl
from distributed import get_worker

from dagengine.cache.splits import SplitCache
from dagengine.errors import ExecutionError, InputChangedError
from dagengine.runtime.edges import Parcel
from dagengine.runtime.execute import run_task
from dagengine.runtime.memory import Budget, admitted
from dagengine.runtime.spill import as_arrow, keep
from dagengine.runtime.task import Attempt, Output, Task
from planner.dag.record import Counters
from planner.plan.operators import Limit, walk

_RECURSION_LIMIT = 20_000  # as in a session
_CACHE = SplitCache()

Place = tuple[int, int]  # an edge and a partition


@dataclass(frozen=True)
class Shipment:
    """A parcel in Dask's care. It travels as Arrow, and is kept within the budget of the process that gets it."""

    parcel: Parcel
    budget: Budget
    digest: int  # of its rows, in any order

    def __sizeof__(self) -> int:
        return self.parcel.bytes

    def __reduce__(self) -> tuple[Any, ...]:
        streams = [as_arrow(frame).getvalue() for frame in self.parcel.frames(Counters()) if frame.width]
        return _arrive, (streams, self.parcel.rows, self.parcel.grouped, self.budget, self.digest)


def _arrive(streams: Sequence[bytes], rows: int, grouped: bool, budget: Budget, digest: int) -> Shipment:
    frames = map(pl.read_ipc_stream, streams) if streams or not rows else [pl.DataFrame(height=rows)]
    pieces = [piece for frame in frames for piece in keep(frame, budget, Counters())]
    return Shipment(Parcel.of(pieces, rows, grouped), budget, digest)


@dataclass(frozen=True)
class Report:
    """All that the driver learns of an attempt. Of its rows, only those for the client are in it."""

    output: Output  # its parcels have sizes and no pieces
    digests: Mapping[Place, int]  # of those that have rows
    result: Shipment | None
    counters: Counters
    worker: str
    address: str
    began: float  # by the wall clock
    seconds: float


@dataclass(frozen=True)
class Finished:
    report: Report
    shipments: Mapping[Place, Shipment]

    def __sizeof__(self) -> int:
        return self.report.counters.output_bytes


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


def run(
    driver: str, packed: bytes, inputs: Sequence[tuple[int, Shipment | None, int]], cache_after_reads: int
) -> Finished:
    """Run a task, given for each of its inputs the edge, the rows, and the digest that the driver accepted for them."""
    worker, stop = get_worker(), _Unwanted()
    if driver != versions():
        raise ExecutionError(f"Dask worker {worker.name} has {versions()}. Install {driver}, as on the driver.")
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    task: Task = pickle.loads(packed)
    for edge, shipment, accepted in inputs:
        if shipment is None or shipment.digest != accepted:
            raise InputChangedError(f"Workers kept losing the rows of {task.inputs[edge].source}, which vary by run.")
        task.share.parcels[edge].append(shipment.parcel)
    if not any(isinstance(node, Limit) for node in walk(task.root)):
        read = partial(_CACHE.read, budget=task.budget.cache, after_reads=cache_after_reads, stop=stop)
        task = replace(task, share=replace(task.share, read=read))
    with admitted(task.share.bytes, task.budget, stop), _staged_in(worker.local_directory, task) as task:
        began, counters = time.time(), Counters()
        output = run_task(Attempt(task, counters, stop))
        shipments = {
            (edge, place): Shipment(parcel, task.budget, _digest(parcel))
            for edge, parcels in output.parcels.items()
            for place, parcel in enumerate(parcels)
            if parcel.rows
        }
    sizes = {edge: [replace(parcel, pieces=()) for parcel in parcels] for edge, parcels in output.parcels.items()}
    digests = {place: shipment.digest for place, shipment in shipments.items()}
    result = Shipment(output.result, task.budget, 0) if output.result else None
    name = f"worker {worker.name}"
    report = Report(
        Output(sizes, output.files), digests, result, counters, name, worker.address, began, time.time() - began
    )
    return Finished(report, shipments)


@contextmanager
def _staged_in(parent: str, task: Task) -> Iterator[Task]:
    """Files that are to be uploaded wait on this machine, which need not have the driver's directories."""
    if task.staging and task.staging.upload:
        with TemporaryDirectory(dir=parent) as directory:
            yield replace(task, staging=replace(task.staging, directory=directory))
    else:
        yield task


def report_of(finished: Finished) -> Report:
    return finished.report


def shipment_of(finished: Finished, place: Place) -> Shipment | None:
    return finished.shipments.get(place)


def _digest(parcel: Parcel) -> int:
    hashes = (frame.hash_rows().sum() for frame in parcel.frames(Counters()) if frame.width)
    return (parcel.rows + sum(map(int, hashes))) % 2**64
