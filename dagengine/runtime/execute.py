"""Running one task."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from dagengine.errors import CancelledError, ExecutionError
from dagengine.runtime.batch_size import batches_of
from dagengine.runtime.edges import send
from dagengine.runtime.operators.pipeline import Pipeline
from dagengine.runtime.task import Attempt, Output
from dagengine.runtime.timing import timed
from formats.errors import HiveError
from formats.read import explain_failure
from planner.plan.operators import Aggregate, Write


def run_task(attempt: Attempt) -> Output:
    """Run a task whose rows go to edges or files."""
    task, counters = attempt.task, attempt.counters
    if isinstance(task.root, Write):
        from dagengine.warehouse.writer import write_rows

        assert task.staging
        with timed(counters, _counter(attempt)):
            files = write_rows(stream_task(attempt), task.staging, task.index)
        counters.table_bytes_written += sum(file.size for file in files)
        return Output(files=files)
    with _working(attempt):
        pipeline = Pipeline(attempt)
        frame = pipeline.build().collect(optimizations=pipeline.optimizations)
        _count(attempt, frame)
        grouped = isinstance(task.root, Aggregate)
        return Output(
            {edge.number: send(frame, edge, count, task.scratch, grouped, counters) for edge, count in task.outputs}
        )


def stream_task(attempt: Attempt) -> Iterator[pl.DataFrame]:
    """Yield a task's rows as they are made. Nothing is held while the caller has a batch."""
    with _working(attempt):
        pipeline = Pipeline(attempt)
        frame = pipeline.build()
        # Batches of one row are the operators' business, not the reader's.
        batches: Iterator[pl.DataFrame]
        if pipeline.is_small or attempt.task.batch_size:
            batches = iter([frame.collect(optimizations=pipeline.optimizations)])
        else:
            batches = frame.collect_batches(optimizations=pipeline.optimizations)
    while True:
        with _working(attempt):
            batch = next(batches, None)
        if batch is None:
            return
        if batch.height:
            _count(attempt, batch)
            yield batch


def _count(attempt: Attempt, frame: pl.DataFrame) -> None:
    attempt.counters.output_rows += frame.height
    attempt.counters.output_bytes += int(frame.estimated_size())


def _counter(attempt: Attempt) -> str:
    return "scan_seconds" if attempt.task.share.splits else "compute_seconds"


@contextmanager
def _working(attempt: Attempt) -> Iterator[None]:
    """Time a stretch of a task's work, and turn its failure into an error that says what is at fault."""
    if attempt.stop.is_set():
        raise CancelledError
    try:
        with batches_of(attempt.task.batch_size), timed(attempt.counters, _counter(attempt)):
            yield
    except HiveError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        if attempt.stop.is_set():
            raise CancelledError from None
        for scan, splits in attempt.task.share.splits.items():
            if failure := explain_failure(scan.table, splits, error):
                raise failure from error
        raise ExecutionError(str(error).strip().partition("\n")[0] or type(error).__name__) from error
