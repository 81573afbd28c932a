"""SequenceFile, RCFile and Avro end their headers with a random marker, and repeat it so that readers can split."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import BinaryIO, Generic, Protocol, TypeVar

import polars as pl

from formats.interface import Encoding, Request, Split
from formats.layout import DataFile
from formats.scanning.sampling import summarize_sample
from formats.scanning.streaming import Piece, stream_splits
from formats.statistics import Statistics

MARKER_BYTES = 16
_FIRST_BYTES = 1 << 16  # runs start small, so that the first rows come at once
_RUN_BYTES = 1 << 22


class Header(Protocol):
    @property
    def marker(self) -> bytes: ...


H = TypeVar("H", bound=Header)


@dataclass(frozen=True)
class SyncedReader(Generic[H]):
    """`decode` gets a run: the bytes from just after one marker to just after a later one, and their offset."""

    read_header: Callable[[BinaryIO], H]
    decode: Callable[[Request, H, bytes, int], Piece]

    def split_points(self, file: DataFile, encoding: Encoding, max_bytes: int) -> Iterable[int]:
        points = [0]
        with file.open() as source:
            marker = self.read_header(source).marker
            position = source.tell()
            while (position := _after_marker(source, marker, position + max_bytes, file.size)) < file.size:
                points.append(position)
        return points

    def scan(self, request: Request) -> pl.LazyFrame:
        return stream_splits(request, self._pieces)

    def summarize(self, request: Request) -> Statistics:
        return summarize_sample(request, self._sample)

    def _pieces(self, request: Request, split: Split) -> Iterator[Piece]:
        return (self.decode(request, header, data, offset) for header, data, offset in self._runs(split))

    def _sample(self, request: Request, split: Split) -> tuple[pl.DataFrame, float]:
        for header, data, offset in self._runs(split):
            if batches := list(self.decode(request, header, data, offset)):
                return pl.concat(batches), offset + len(data)
        return pl.DataFrame(), split.length

    def _runs(self, split: Split) -> Iterator[tuple[H, bytes, int]]:
        with split.file.open() as source:
            header = self.read_header(source)
            position = _after_marker(source, header.marker, max(split.start, source.tell()), split.file.size)
            size = _FIRST_BYTES
            while position < split.end:
                stop = _after_marker(source, header.marker, min(position + size, split.end), split.file.size)
                source.seek(position)
                yield header, source.read(stop - position), position
                position, size = stop, min(size * 4, _RUN_BYTES)


def _after_marker(source: BinaryIO, marker: bytes, position: int, size: int) -> int:
    """Find the first end of a marker at or after a position, or else the end of the file."""
    window = 1 << 12
    while position < size:
        source.seek(position - MARKER_BYTES)
        if (found := source.read(window + MARKER_BYTES).find(marker)) >= 0:
            return position + found
        position, window = position + window, min(window * 2, 1 << 20)
    return size
