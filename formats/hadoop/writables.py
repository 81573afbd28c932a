"""Hadoop's variable-length numbers and strings, one at a time and by the column."""

from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import polars as pl
import pyarrow as pa

from formats.binary import cells
from formats.binary.cells import Cells
from formats.binary.compression import read_exactly
from formats.conversion.arrow import Numbers

_PADDING = bytes(32)


class Buffer:
    """Bytes from which values are gathered at many positions at once."""

    def __init__(self, data: bytes) -> None:
        self.size = len(data)
        self.data = data + _PADDING
        self.signed = np.frombuffer(self.data, np.int8)

    def numbers(self, positions: Numbers, dtype: str) -> Any:
        """Read a big-endian number at each position."""
        stored = np.dtype(dtype).newbyteorder(">")
        return np.ndarray((self.size + 16,), stored, self.data, strides=(1,))[positions].astype(dtype)

    def vint_sizes(self, positions: Numbers) -> Numbers:
        sizes: Numbers = _VINT_SIZES[self.signed[positions]]
        return sizes

    def vints(self, positions: Numbers) -> tuple[Numbers, Numbers]:
        """Read a variable-length number at each position, and give the positions after them."""
        first = self.signed[positions]
        sizes = _VINT_SIZES[first]
        if not len(positions) or first.min() >= -112:
            return first.astype(np.int64), positions + 1
        rest = (self.numbers(positions + 1, "u8") >> (72 - 8 * sizes).astype(np.uint64)).view(np.int64)
        return np.where(sizes == 1, first, np.where(first < -120, ~rest, rest)), positions + sizes

    def all_vints(self) -> Numbers:
        """Read the whole buffer as variable-length numbers."""
        starts = np.ones(self.size + 9, np.bool_)
        leaders = np.flatnonzero(self.signed < -112)
        ends = leaders + self.vint_sizes(leaders)
        if (leaders[1:] < ends[:-1]).any():  # some are not the first byte of their number
            real, end = [], 0
            for place, (leader, after) in enumerate(zip(leaders.tolist(), ends.tolist(), strict=True)):
                if leader >= end:
                    real.append(place)
                    end = after
            leaders, ends = leaders[real], ends[real]
        for step in range(1, 9):
            starts[leaders[leaders + step < ends] + step] = False
        return self.vints(np.flatnonzero(starts[: self.size]))[0]

    def slices(self, starts: Numbers, ends: Numbers) -> pl.Series:
        """Give ranges, which are in order and do not overlap, as a Binary column."""
        bounds = np.append(np.column_stack([starts, ends]).ravel(), self.size).astype(np.int64)
        if bounds[0] < 0 or (np.diff(bounds) < 0).any():
            raise ValueError("a value reaches outside its record")
        buffers = [None, pa.py_buffer(bounds), pa.py_buffer(self.data)]
        return pl.Series(pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers)).gather_every(2)


@dataclass(frozen=True)
class FileHeader:
    marker: bytes
    codec: str | None
    value_class: str
    in_blocks: bool
    metadata: dict[str, str]


def read_file_header(source: BinaryIO) -> FileHeader:
    """Read the header of a SequenceFile or an RCFile, which early on took the same form."""
    magic = source.read(4)
    if magic not in (b"SEQ\x06", b"RCF\x01"):
        raise ValueError("it does not start as a SequenceFile or RCFile does")
    classes = [read_text(source), read_text(source)] if magic == b"SEQ\x06" else ["", "RCFile$ValueBuffer"]
    compressed = read_exactly(source, 1) != b"\0"
    in_blocks = magic == b"SEQ\x06" and read_exactly(source, 1) != b"\0"
    codec = read_text(source) if compressed else None
    metadata = {read_text(source): read_text(source) for _ in range(read_int(source))}
    return FileHeader(read_exactly(source, 16), codec, classes[1], in_blocks, metadata)


def read_int(source: BinaryIO) -> int:
    return int.from_bytes(read_exactly(source, 4), signed=True)


def read_vint(source: BinaryIO) -> int:
    first = int.from_bytes(read_exactly(source, 1), signed=True)
    if first >= -112:
        return first
    rest = int.from_bytes(read_exactly(source, int(_VINT_SIZES[first]) - 1))
    return ~rest if first < -120 else rest


def read_sized(source: BinaryIO) -> bytes:
    return read_exactly(source, read_vint(source))


def read_text(source: BinaryIO) -> str:
    return read_sized(source).decode(errors="replace")


def vint(number: int) -> bytes:
    """Spell a number that is not negative."""
    size = (number.bit_length() + 7) // 8
    return bytes([number]) if number < 128 else bytes([144 - size]) + number.to_bytes(size)


def sized(data: bytes) -> bytes:
    return vint(len(data)) + data


def vint_cells(numbers: Numbers) -> Cells:
    small = (numbers >= -112) & (numbers <= 127)
    if small.all():
        return cells.fixed(numbers, "i1")
    magnitudes = np.where(small | (numbers >= 0), numbers, ~numbers)
    sizes = np.where(small, 0, np.searchsorted(1 << np.arange(0, 64, 8), magnitudes, "right"))
    matrix = np.empty((len(numbers), 9), np.uint8)
    matrix[:, 1:] = magnitudes.astype(">i8").view(np.uint8).reshape(-1, 8)
    matrix[np.arange(len(numbers)), 8 - sizes] = np.where(small, numbers, np.where(numbers < 0, -120, -112) - sizes)
    return cells.tails(matrix[:, 8 - sizes.max() :], sizes + 1)


def sized_cells(values: Cells) -> Cells:
    return cells.join(vint_cells(cells.sizes(values)), values)


# By first byte, which may index as signed or unsigned.
_VINT_SIZES = np.array([1] * 128 + [*range(9, 1, -1)] * 2 + [1] * 112)
