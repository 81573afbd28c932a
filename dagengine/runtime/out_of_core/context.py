"""Cutting rows into parts that fit in memory, and running one operator on a part."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from math import ceil

import polars as pl

from dagengine.runtime.cancellation import check_cancelled
from dagengine.runtime.edges import ShuffleBlock, ShuffleWriter, concatenate, keep_columns, no_rows
from dagengine.runtime.operators.inputs import Streamed
from dagengine.runtime.operators.pipeline import InParts, Pipeline
from dagengine.runtime.operators.streams import Batches as Batches
from dagengine.runtime.operators.streams import lazy, regrouped
from dagengine.runtime.spill import MemoryPiece
from dagengine.runtime.task import Attempt, TaskInput
from planner.physical.dag import Edge
from planner.physical.operators import EdgeInput, Movement
from planner.physical.record import Counters
from planner.plan.expressions import Column
from planner.plan.operators import Operator

_BARELY_SMALLER = 0.9


@dataclass(frozen=True)
class Rows:
    columns: tuple[Column, ...]
    bytes: int
    read: Callable[[], Batches]
    is_kept: bool  # if so they can be read twice and their size is measured; if not, reading computes them

    def __iter__(self) -> Batches:
        return self.read()

    def lazy(self) -> pl.LazyFrame:
        return lazy(self.read, self.columns)

    def whole(self) -> pl.DataFrame:
        return concatenate(list(self) or [no_rows(self.columns)])

    def is_most_of(self, whole: "Rows") -> bool:
        """Whether partitioning left this part nearly as large as the whole, so that it is all but one key."""
        return whole.is_kept and self.bytes > _BARELY_SMALLER * whole.bytes


def numbered(batches: Iterable[pl.DataFrame], number: Column) -> Batches:
    start = 0
    for batch in batches:
        yield batch.with_columns(pl.int_range(start, start := start + batch.height, dtype=pl.Int64).alias(number.key))


class SpillContext:
    def __init__(self, attempt: Attempt, in_parts: InParts) -> None:
        self._attempt, self._in_parts = attempt, in_parts
        self._seeds = count(1)  # repartitioning a partition needs a different hash
        self.tuning = attempt.task.budget.tuning
        self.task_bytes, self.check_fits = attempt.task.budget.task_bytes, attempt.task.budget.check_fits
        self.groups_by_chunk = attempt.task.groups_by_chunk

    def run(self, attempt: Attempt) -> Batches:
        pipeline = Pipeline(attempt, self._in_parts)
        for batch in pipeline.build().collect_batches(optimizations=pipeline.optimizations):
            check_cancelled(self._attempt.stop)
            yield batch

    def apply(self, node: Operator, *inputs: pl.DataFrame | pl.LazyFrame) -> Batches:
        """Run the operator on these in place of its children's rows."""
        task_input, edges = TaskInput(), {}
        children: list[Operator] = []
        for number, (child, rows) in enumerate(zip(node.children, inputs, strict=True)):
            if isinstance(rows, pl.LazyFrame):
                children.append(Streamed(child.output, rows))
            else:
                children.append(EdgeInput(number, child.output))
                edges[number] = _edge(child.output)
                piece = MemoryPiece(keep_columns(rows, child.output), 0)
                task_input.blocks[number] = [ShuffleBlock([piece], rows.height, 0)]
        task = replace(self._attempt.task, root=node.with_children(*children), input=task_input, input_edges=edges)
        return self.run(Attempt(task, Counters(), self._attempt.stop))

    def apply_to_chunks(self, node: Operator, rows: Rows, *others: pl.DataFrame) -> Batches:
        for chunk in self.chunks(rows):
            yield from self.apply(node, chunk, *others)

    def chunks(self, batches: Iterable[pl.DataFrame]) -> Batches:
        """Regroup batches, in order, into frames of a quarter of the task's memory."""
        return regrouped(batches, self.task_bytes // 4)

    def keep(self, batches: Iterable[pl.DataFrame], columns: tuple[Column, ...]) -> Rows:
        return self._send(batches, _edge(columns), 1, 0)[0]

    def partition(self, size: int, *sides: tuple[Rows, Sequence[Column]]) -> Iterator[tuple[Rows, ...]]:
        """Hash-partition each side so that parts of `size` bytes in all fit. Yield the matching partitions."""
        parts, seed = min(max(ceil(2 * size / self.task_bytes), 2), self.tuning.spill_max_partitions), next(self._seeds)
        parted = [self._send(rows, _edge(rows.columns, keys), parts, seed) for rows, keys in sides]
        for _ in range(parts):
            yield tuple(side.pop() for side in parted)

    def split_heaviest_key(self, rows: Rows, keys: Sequence[Column]) -> tuple[pl.DataFrame, Rows, Rows]:
        """Return the key that has the most rows, its rows, and all the others."""
        heavy = rows.lazy().group_by(key.key for key in keys).len().top_k(1, by="len").drop("len").collect()
        same = pl.all_horizontal(pl.col(key.name).eq_missing(pl.lit(key).first()) for key in heavy)
        others = self.keep((batch.filter(~same) for batch in rows), rows.columns)
        return heavy, replace(rows, read=lambda: (batch.filter(same) for batch in rows)), others

    def read(self, block: ShuffleBlock) -> Batches:
        for frame in block.frames(self._attempt.counters):
            check_cancelled(self._attempt.stop)
            yield frame

    def _send(self, batches: Iterable[pl.DataFrame], edge: Edge, parts: int, seed: int) -> list[Rows]:
        work = Counters()  # the task's own clock is running in another thread
        writer = ShuffleWriter(edge, parts, self._attempt.task.budget, work, compact=True, seed=seed)
        for batch in batches:
            writer.add(batch)
        blocks = writer.finish()
        self._attempt.counters.scratch_bytes_written += work.scratch_bytes_written
        self._attempt.counters.spills += work.spills
        return [Rows(edge.columns, block.bytes, partial(self.read, block), is_kept=True) for block in blocks]


def _edge(columns: tuple[Column, ...], keys: Sequence[Column] = ()) -> Edge:
    return Edge(0, "", "", Movement.SHUFFLE, columns, tuple(keys))
