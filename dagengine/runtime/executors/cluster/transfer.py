"""Rows on their way from one process to another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import pyarrow as pa

from dagengine.runtime.edges import ShuffleBlock
from dagengine.runtime.memory import Budget
from dagengine.runtime.spill import as_arrow, keep
from planner.physical.record import Counters

_FLAT = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Float32, pl.Float64, pl.Boolean, pl.Date, pl.Decimal)
_WORTH_OWN_BUFFERS = 1 << 17


@dataclass(frozen=True)
class Transfer:
    """A shuffle block that Dask holds. It is sent as Arrow, and spills if it exceeds the receiver's budget."""

    block: ShuffleBlock
    budget: Budget
    digest: int  # of its rows, in any order

    def __sizeof__(self) -> int:
        return self.block.bytes

    def __reduce__(self) -> tuple[Any, ...]:
        sent = [_serialize(frame) for frame in self.block.frames(Counters()) if frame.width]
        return _deserialize, (sent, self.block.rows, self.block.grouped, self.budget, self.digest)


def digest_of(block: ShuffleBlock) -> int:
    hashes = (frame.hash_rows().sum() for frame in block.frames(Counters()) if frame.width)
    return (block.rows + sum(map(int, hashes))) % 2**64


def _serialize(frame: pl.DataFrame) -> pa.Table | bytes:
    """Dask sends a table's buffers as they are, where it copies a stream's bytes several times."""
    if frame.estimated_size() < _WORTH_OWN_BUFFERS or not all(isinstance(dtype, _FLAT) for dtype in frame.dtypes):
        return as_arrow(frame).getvalue()
    # One copy is still needed: a slice would take along all that it was cut from.
    return pa.table([pa.concat_arrays(column.chunks) for column in frame.clone().to_arrow()], frame.columns)


def _deserialize(sent: Sequence[pa.Table | bytes], rows: int, grouped: bool, budget: Budget, digest: int) -> Transfer:
    frames = (pl.read_ipc_stream(each) if isinstance(each, bytes) else pl.DataFrame(each) for each in sent)
    pieces = [
        piece
        for frame in (frames if sent or not rows else [pl.DataFrame(height=rows)])
        for piece in keep(frame, budget, Counters())
    ]
    return Transfer(ShuffleBlock.of(pieces, rows, grouped), budget, digest)
