"""Builds binary records a column at a time. Cells are an Arrow array of byte strings, one for each value."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from formats.conversion.arrow import Numbers, plain_array
from formats.values import utf8

Cells = Any
_EMPTY = pa.scalar(b"", pa.large_binary())


def from_sizes(data: Any, sizes: Numbers) -> Cells:
    return _from_offsets(pa.py_buffer(data), np.concatenate([[0], np.cumsum(sizes)]))


def from_series(values: pl.Series) -> Cells:
    """Take strings or binaries. NULL becomes empty."""
    if values.dtype == pl.String:
        values = values.to_frame().select(utf8.encode_column(pl.nth(0))).to_series()
    return plain_array(values.alias("").fill_null(b""))


def fixed(values: NDArray[Any], dtype: str) -> Cells:
    packed = values.astype(dtype)
    return _from_offsets(pa.py_buffer(packed.view(np.uint8)), np.arange(len(values) + 1) * packed.itemsize)


def tails(matrix: NDArray[np.uint8], sizes: Numbers) -> Cells:
    """Take the last bytes of each row."""
    width = matrix.shape[1]
    return from_sizes(matrix[np.arange(width, 0, -1, dtype=np.int8) <= sizes.astype(np.int8)[:, None]], sizes)


def twos_complement(decimals: pl.Series) -> Cells:
    """Give unscaled values as Java's BigInteger does: big-endian, in the fewest bytes."""
    array = plain_array(decimals.fill_null(0))
    words = np.frombuffer(array.buffers()[1], np.int64, 2 * len(array), 16 * array.offset).reshape(-1, 2)
    sign = words[:, 1] >> 63
    low, high = (words[:, 0] ^ sign).view(np.uint64), (words[:, 1] ^ sign).view(np.uint64)
    limits = np.uint64(1) << np.arange(7, 64, 8, dtype=np.uint64)
    size = np.where(high > 0, 8 + np.searchsorted(limits, high, "right"), np.searchsorted(limits, low, "right")) + 1
    return tails(words.view(np.uint8)[:, ::-1], size)


def join(*parts: Cells | bytes) -> Cells:
    scalars = (pa.scalar(part, pa.large_binary()) if isinstance(part, bytes) else part for part in parts)
    return pc.binary_join_element_wise(*scalars, _EMPTY)


def join_groups(cells: Cells, counts: Numbers) -> Cells:
    """Join each run of `counts` neighbours."""
    return _from_offsets(cells.buffers()[2], offsets(cells)[np.concatenate([[0], np.cumsum(counts)])])


def spread(cells: Cells, present: NDArray[np.bool_]) -> Cells:
    """Put empty cells between these, wherever `present` is false."""
    return cells if len(cells) == len(present) else join_groups(cells, present.astype(np.int64))


def sizes(cells: Cells) -> Numbers:
    return np.diff(offsets(cells))


def offsets(cells: Cells) -> Numbers:
    return np.frombuffer(cells.buffers()[1], np.int64, len(cells) + 1, 8 * cells.offset)


def to_bytes(cells: Cells) -> bytes:
    bounds = offsets(cells)
    return bytes(cells.buffers()[2][bounds[0] : bounds[-1]].to_pybytes())


def _from_offsets(data: Any, bounds: NDArray[Any]) -> Cells:
    return pa.Array.from_buffers(
        pa.large_binary(), len(bounds) - 1, [None, pa.py_buffer(bounds.astype(np.int64)), data]
    )


def in_blocks(cells: Cells, block_bytes: int) -> Iterator[Cells]:
    """Cut cells into runs of about so many bytes."""
    bounds = offsets(cells)
    cuts = np.searchsorted(bounds, np.arange(bounds[0] + block_bytes, bounds[-1], block_bytes))
    return (cells[start:end] for start, end in pairwise([0, *cuts.tolist(), len(cells)]) if start < end)
