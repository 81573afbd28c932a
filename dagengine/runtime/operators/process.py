"""The Process operator: a Python function of batches, which is a vertex of a hand-built DAG."""

from collections.abc import Sequence
from threading import Event

import polars as pl

from dagengine.runtime.cancellation import check_cancelled
from planner.plan.operators import Process


def apply_process(inputs: Sequence[pl.LazyFrame], node: Process, cancelled: Event) -> pl.LazyFrame:
    frames = [frame.select(column.key for column in read) for frame, read in zip(inputs, node.reads, strict=True)]
    whole = [frame.collect() for place, frame in enumerate(frames) if place != node.streamed]
    schema = {column.key: column.type.dtype for column in node.columns}

    def process(*batches: pl.DataFrame) -> pl.DataFrame:
        check_cancelled(cancelled)
        result = node.function(*batches)
        return result.rename(dict(zip(result.columns, schema, strict=True)))

    if (place := node.streamed) is None:
        return process(*whole).lazy()
    return frames[place].map_batches(
        lambda batch: process(*whole[:place], batch, *whole[place:]) if batch.height else pl.DataFrame(schema=schema),
        schema=schema,
        streamable=True,
        predicate_pushdown=False,
        projection_pushdown=False,
        slice_pushdown=False,
    )
