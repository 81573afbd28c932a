"""What runs on a Dask worker."""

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
from dagengine.runtime.cache.narrow import Profile
from dagengine.runtime.cache.shards import ShardCache
from dagengine.runtime.cancellation import cancellable
from dagengine.runtime.edges import ShuffleBlock
from dagengine.runtime.execute import run_task
from dagengine.runtime.executors.cluster.serialization import unpack
from dagengine.runtime.executors.cluster.transfer import Transfer, digest_of
from dagengine.runtime.memory import admitted
from dagengine.runtime.process import RECURSION_LIMIT
from dagengine.runtime.task import Attempt, Output, Task
from planner.physical.record import Counters
from planner.plan.cached import CachedScan

_SHORT_RESULT_BYTES = 32 << 10  # the scheduler keeps its latest thousand events
_CACHE = ShardCache()
REPORTS = "dagengine-reports"  # a topic of Dask's events

Place = tuple[int, int]  # an edge and a partition


@dataclass(frozen=True)
class Step:
    """What one task did."""

    output: Output  # its blocks have sizes and no pieces
    counters: Counters
    began: float  # by the wall clock
    seconds: float


@dataclass(frozen=True)
class Report:
    """What the driver learns of an attempt. It holds no rows but a short result's."""

    steps: Sequence[Step]  # of the task, then of the chained tasks
    digests: Mapping[Place, int]  # of the blocks that have rows for other tasks
    worker: str
    address: str
    result: Transfer | None = None


@dataclass(frozen=True)
class Finished:
    report: Report
    transfers: Mapping[Place, Transfer]
    result: Transfer | None  # rows for the client

    def __sizeof__(self) -> int:
        return sum(each.block.bytes for each in (*self.transfers.values(), self.result) if each)


class _DaskCancellation(Event):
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
    sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_LIMIT))
    return unpack(packed, left_out)


def profile_of(driver: str, packed: bytes) -> dict[str, Profile] | None:
    table, shard, types, shards, budget = _unpack(driver, packed)
    with admitted(0, budget, stop := _DaskCancellation()), cancellable(stop):
        return _CACHE.profile_of(table, shard, types, shards, budget, stop)


def run(driver: str, packed: bytes, *needed: Any) -> Finished:
    """Run a chain of tasks. `needed` holds the series that `pack` left out, and then the input blocks."""
    worker, stop = get_worker(), _DaskCancellation()
    tasks, inputs = _unpack(driver, packed, needed)
    sent: defaultdict[int, list[ShuffleBlock]] = defaultdict(list)  # by edge
    for (edge, place, accepted), source in zip(inputs, needed[len(needed) - len(inputs) :], strict=True):
        transfer = transfer_of(source, place) if isinstance(source, Finished) else source
        if transfer is None or transfer.digest != accepted:
            raise InputChangedError(f"Workers kept losing the rows of {edge.source}, which vary by run.")
        sent[edge.number].append(transfer.block)
    steps, made, budget = [], dict[int, list[ShuffleBlock]](), tasks[0].budget
    for task in tasks:
        for number, blocks in task.input.blocks.items():
            blocks += made.pop(number) if number in made else sent.pop(number, ())
        output, step = _run_one(task, worker.local_directory, stop)
        task.input.blocks.clear()
        made |= output.blocks
        steps.append(step)
    transfers = {
        (number, place): Transfer(block, budget, digest_of(block))
        for number, blocks in made.items()
        for place, block in enumerate(blocks)
        if block.rows
    }
    digests = {place: transfer.digest for place, transfer in transfers.items()}
    report = Report(steps, digests, f"worker {worker.name}", worker.address)
    result = Transfer(output.result, budget, 0) if output.result else None
    # The driver must not fetch an edge's rows, and to fetch the report or a short result would cost a round trip.
    if made or (result and result.block.bytes <= _SHORT_RESULT_BYTES):
        worker.log_event(REPORTS, (worker.get_current_task(), pickle.dumps(replace(report, result=result))))
    return Finished(report, transfers, result)


def _run_one(task: Task, directory: str, stop: Event) -> tuple[Output, Step]:
    for scan, shard in task.input.shards.items():
        assert isinstance(scan, CachedScan) and isinstance(scan.cached, dict)  # this task's own copy
        with cancellable(stop):
            task.input.cached[scan] = _CACHE.columns(scan.table, shard, scan.cached, task.budget, stop)
        scan.cached.update({name: column.info for name, column in task.input.cached[scan].items()})
        if not scan.rows:
            task.input.in_memory.remove(scan)
    with admitted(task.input.bytes, task.budget, stop), _staged_in(directory, task) as staged:
        began, counters = time.time(), Counters()
        output = run_task(Attempt(staged, counters, stop))
    sizes = {edge: [replace(block, pieces=()) for block in blocks] for edge, blocks in output.blocks.items()}
    return output, Step(Output(sizes, output.files), counters, began, time.time() - began)


@contextmanager
def _staged_in(parent: str, task: Task) -> Iterator[Task]:
    """Files that are to be uploaded wait on this machine, which need not have the driver's directories."""
    if task.staging and task.staging.upload:
        with TemporaryDirectory(dir=parent) as directory:
            yield replace(task, staging=replace(task.staging, directory=directory))
    else:
        yield task


def transfer_of(finished: Finished, place: Place) -> Transfer | None:
    return finished.transfers.get(place)
