"""Running one attempt at a task."""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from dagengine.errors import AttemptError, CancelledError, ExecutionError
from dagengine.runtime.batch_size import batches_of
from dagengine.runtime.cancellation import cancellable, check_cancelled
from dagengine.runtime.edges import ShuffleBlock, ShuffleWriter
from dagengine.runtime.exiting import stop_at_exit
from dagengine.runtime.operators.pipeline import Pipeline
from dagengine.runtime.spill import keep
from dagengine.runtime.task import Attempt, Output
from dagengine.runtime.timing import timed
from formats.errors import HiveError, RereadError
from formats.read import explain_failure
from planner.physical.record import Counters
from planner.plan import operators as op


def run_task(attempt: Attempt) -> Output:
    """Run a task to its end."""
    task, counters = attempt.task, attempt.counters
    if isinstance(task.root, op.Write):
        from dagengine.warehouse.writer import write_rows

        assert task.staging
        with timed(counters, _counter(attempt)):
            files = write_rows(stream_task(attempt), task.staging, task.index, task.budget.task_bytes)
        counters.table_bytes_written += sum(file.size for file in files)
        return Output(files=files)
    is_large = task.input.bytes > task.budget.task_bytes // 4
    if isinstance(task.root, op.Fetch):
        pieces = [piece for batch in stream_task(attempt) for piece in keep(batch, task.budget, counters, is_large)]
        return Output(result=ShuffleBlock.of(pieces, counters.output_rows))
    writers = [ShuffleWriter(edge, n, task.budget, counters, is_large, task.scratch) for edge, n in task.outputs]
    with _working(attempt):
        for batch in _batches(attempt, read_early=False):
            _count(counters, batch)
            for writer in writers:
                writer.add(batch)
        in_parts = task.is_out_of_core or attempt.outgrown.is_set()
        grouped = isinstance(task.root, op.Aggregate) and not (in_parts and task.groups_by_chunk(task.root))
        order = task.root.keys if isinstance(task.root, op.Sort) else ()
        return Output({writer.edge.number: writer.finish(grouped, order) for writer in writers})


def stream_task(attempt: Attempt) -> Iterator[pl.DataFrame]:
    """Yield a task's rows as they are made. Nothing is held while the caller has a batch."""
    given = 0
    try:
        for batch in _stream_after(attempt, 0):
            given += batch.height
            yield batch
    except RereadError:
        # Run again and skip the rows already sent. That is right only if the order is repeatable.
        if not all(map(_repeats, op.walk(attempt.task.root))):
            raise
        yield from _stream_after(attempt, given)


def _repeats(node: op.Operator) -> bool:
    if isinstance(node, op.Filter | op.Generate):
        return all(expr.deterministic for below in op.walk(node) for expr in below.expressions)
    return isinstance(node, op.Scan | op.Values | op.Project | op.Union | op.Limit | op.Fetch)


def _stream_after(attempt: Attempt, skipped: int) -> Iterator[pl.DataFrame]:
    batches = _batches(attempt, read_early=True)
    while True:
        with _working(attempt):
            batch = next(batches, None)
        if batch is None:
            return
        if skipped:
            batch, skipped = batch.slice(skipped), max(skipped - batch.height, 0)
        if batch.height:
            _count(attempt.counters, batch)
            yield batch


def _batches(attempt: Attempt, read_early: bool) -> Iterator[pl.DataFrame]:
    """One batch is fastest, unless it might not fit or its reader could start on the first rows."""
    task = attempt.task
    if task.is_out_of_core:
        from dagengine.runtime.out_of_core import OutOfCoreTask

        yield from OutOfCoreTask(attempt).batches(task.root)
        return
    pipeline = Pipeline(attempt, _in_parts)
    frame = pipeline.build()
    # A set batch size applies between operators; the reader still gets the result in one batch.
    if task.batch_size or (pipeline.is_small if read_early else not pipeline.multipliers):
        yield frame.collect(optimizations=pipeline.optimizations)
    else:
        stop_at_exit(attempt.stop)
        yield from frame.collect_batches(optimizations=pipeline.optimizations)


def _in_parts(attempt: Attempt, node: op.Operator, batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    from dagengine.runtime.out_of_core import in_parts

    return in_parts(attempt, node, batches)


def _count(counters: Counters, frame: pl.DataFrame) -> None:
    counters.output_rows += frame.height
    counters.output_bytes += int(frame.estimated_size())


def _counter(attempt: Attempt) -> str:
    return "scan_seconds" if attempt.task.input.splits else "compute_seconds"


@contextmanager
def _working(attempt: Attempt) -> Iterator[None]:
    """Time a stretch of a task's work, and turn its failure into an error that says what is at fault."""
    check_cancelled(attempt.stop)
    try:
        with cancellable(attempt.stop), batches_of(attempt.task.batch_size), timed(attempt.counters, _counter(attempt)):
            yield
    except HiveError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        if attempt.stop.is_set():
            raise CancelledError from None
        message = str(error).strip().partition("\n")[0] or type(error).__name__
        found = [explain_failure(scan.table, splits, error) for scan, splits in attempt.task.input.splits.items()]
        if failure := next(filter(None, found), None):
            raise failure from error
        # Polars raises its own errors over values, which a second attempt would meet again.
        raise (ExecutionError if isinstance(error, pl.exceptions.PolarsError) else AttemptError)(message) from error
