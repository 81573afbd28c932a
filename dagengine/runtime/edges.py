"""Moving rows between tasks: partitioning, sorting, and keeping them until they are read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import polars as pl
from polars.functions import _row_encode

from dagengine.runtime.memory import Budget
from dagengine.runtime.spill import MemoryPiece, Piece, keep, slices, spill, write_named
from dagengine.runtime.timing import timed
from formats.values.sizes import size_of
from planner.physical.dag import Edge
from planner.physical.record import Counters
from planner.plan.expressions import Column, SortKey


@dataclass(frozen=True, eq=False)
class ShuffleBlock:
    """The rows that one task sends to one partition of an edge."""

    pieces: Sequence[Piece]
    rows: int
    bytes: int
    held: int = 0  # of those bytes, the ones in memory
    grouped: bool = False  # the output of a single aggregation, so no two rows share their keys
    ordered: bool = False  # in the edge's order already

    @classmethod
    def of(cls, pieces: Sequence[Piece], rows: int, grouped: bool = False, ordered: bool = False) -> "ShuffleBlock":
        held = sum(piece.bytes for piece in pieces if isinstance(piece, MemoryPiece))
        return cls(pieces, rows, sum(piece.bytes for piece in pieces), held, grouped, ordered)

    def frames(self, work: Counters) -> Iterator[pl.DataFrame]:
        return (piece.read(work) for piece in self.pieces)


class ShuffleWriter:
    """Takes a task's rows for one edge, batch by batch, so that they need never be in memory together.

    The files of an edge on disk get names that start with `path`, if there is one. With `compact`, rows that stay
    in memory are copied, so that they do not hold on to the larger input that they came from.
    """

    def __init__(
        self, edge: Edge, partitions: int, budget: Budget, work: Counters, compact: bool, path: str = "", seed: int = 0
    ) -> None:
        self._compact = compact
        self.edge, self._budget, self._work, self._path, self._seed = edge, budget, work, path, seed
        self._pieces: list[list[Piece]] = [[] for _ in range(partitions)]
        self._rows = [0] * partitions
        self._waiting: list[pl.DataFrame] = []
        self._waiting_bytes = 0

    def add(self, batch: pl.DataFrame) -> None:
        if not batch.height:
            return
        batch, most = keep_columns(batch, self.edge.columns), self._budget.task_bytes // 4
        for part, size in slices(batch, size_of(batch), most):
            if self._waiting and self._waiting_bytes + size > most:
                self._flush()
            self._waiting.append(part)
            self._waiting_bytes += size

    def finish(self, grouped: bool = False, order: Sequence[SortKey] = ()) -> list[ShuffleBlock]:
        """Return a block for each of the edge's partitions."""
        if self._waiting:
            self._flush()
        ordered = bool(order) and order == self.edge.sort_keys
        return [ShuffleBlock.of(*each, grouped, ordered) for each in zip(self._pieces, self._rows, strict=True)]

    def _flush(self) -> None:
        with timed(self._work, "shuffle_seconds"):
            parts = _partition(concatenate(self._waiting), self.edge.keys, len(self._pieces), self._seed)
            self._waiting, self._waiting_bytes = [], 0
            for number, part in parts.items():
                self._rows[number] += part.height
                self._pieces[number] += self._store(part, number)

    def _store(self, part: pl.DataFrame, number: int) -> list[Piece]:
        edge = self.edge
        if not edge.on_disk:
            return keep(part, self._budget, self._work, self._compact)
        if edge.sort_keys:
            with timed(self._work, "sort_seconds"):
                part = sort_rows(part.lazy(), edge.sort_keys).collect()
        if not self._path:
            return spill(part, self._budget, self._work)
        name = f"{self._path}-edge{edge.number}-part{number}-spill{len(self._pieces[number])}.arrow"
        return [write_named(part, name, self._work)]


def receive(blocks: Sequence[ShuffleBlock], edge: Edge, work: Counters) -> pl.DataFrame:
    """Return the blocks' rows under the source's column names, in the edge's order."""
    if not edge.columns:
        return pl.DataFrame(height=sum(block.rows for block in blocks))
    with timed(work, "shuffle_seconds"):
        parts = [frame for block in blocks for frame in block.frames(work)]
    if not parts:
        return no_rows(edge.columns)
    if not edge.sort_keys or (edge.on_disk and len(parts) == 1) or (len(blocks) == 1 and blocks[0].ordered):
        return concatenate(parts)
    with timed(work, "sort_seconds"):
        if edge.on_disk:
            return merge_runs(parts, edge.sort_keys)
        return sort_rows(concatenate(parts).lazy(), edge.sort_keys).collect()


def merge_runs(runs: Sequence[pl.DataFrame], keys: Sequence[SortKey]) -> pl.DataFrame:
    """Merge frames that `sort_rows` has sorted. Among equal keys, an earlier run's rows come first."""
    names = [key.column.key for key in keys]
    is_plain = len(keys) == 1 and not keys[0].descending and runs[0][names[0]].dtype.is_integer()
    if is_plain and not any(run[names[0]].has_nulls() for run in runs):
        order = pl.col(names[0])
    else:  # Polars merges only in ascending order, so the keys become bytes that ascend, as in Hadoop
        descending, nulls_last = [key.descending for key in keys], [key.nulls_last for key in keys]
        order = _row_encode(names, descending=descending, nulls_last=nulls_last).cast(pl.Binary)
    rows = concatenate(runs)
    numbered = rows.select(key=order).with_row_index()
    bounds = pairwise(accumulate((run.height for run in runs), initial=0))
    merged = pl.merge_sorted([numbered[start:end].lazy() for start, end in bounds], "key", maintain_order=True)
    return rows[merged.collect(engine="in-memory")["index"]]


def sort_rows(frame: pl.LazyFrame, keys: Sequence[SortKey]) -> pl.LazyFrame:
    """Sort stably, so that ties come out alike on every run."""
    return frame.sort(
        [key.column.key for key in keys],
        descending=[key.descending for key in keys],
        nulls_last=[key.nulls_last for key in keys],
        maintain_order=True,
    )


def keep_columns(frame: pl.DataFrame, columns: Sequence[Column]) -> pl.DataFrame:
    names = [column.key for column in columns]
    return frame if names == frame.columns else frame[names] if names else pl.DataFrame(height=frame.height)


def no_rows(columns: Sequence[Column]) -> pl.DataFrame:
    return pl.DataFrame(schema={column.key: column.type.dtype for column in columns})


def concatenate(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    if len(frames) == 1:
        return frames[0]
    return pl.concat(frames) if frames[0].width else pl.DataFrame(height=sum(frame.height for frame in frames))


def _partition(frame: pl.DataFrame, keys: Sequence[Column], count: int, seed: int) -> dict[int, pl.DataFrame]:
    if count == 1 or not frame.width:
        return {0: frame}
    # Both sides of a join hash alike because the binder gave their keys one type.
    identity = pl.DataFrame({str(place): frame[key.key] for place, key in enumerate(keys)})
    places = identity.hash_rows(seed) if keys else pl.int_range(frame.height, dtype=pl.UInt64, eager=True)
    parts = frame.with_columns(_partition=places % count).partition_by("_partition", as_dict=True, include_key=False)
    return {number: part for (number,), part in parts.items()}
