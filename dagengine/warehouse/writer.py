"""Writes one task's rows of an INSERT to staged files, one for each partition and bucket."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, NamedTuple

import polars as pl

from dagengine.warehouse.errors import WarehouseError
from formats import filesystem
from formats.errors import DataError
from formats.interface import WriteOptions
from formats.layout import task_file_name
from formats.stores.store import Store, reporting
from formats.table import Table
from formats.types import Field, is_text
from formats.values.text import to_text
from formats.write import file_suffix, write_file

_BUCKET = "bucket"


class Upload(NamedTuple):
    store: Store
    directory: str


@dataclass(frozen=True)
class Staging:
    """All that a task needs in order to write. It can be pickled."""

    directory: str
    table: Table
    static_partition: tuple[str, ...]
    options: WriteOptions
    max_partitions: int
    limiting_setting: str
    null_partition: str
    upload: Upload | None = None  # where finished files go. With one, `directory` need not be shared with the driver
    lossless: bool = False

    @property
    def dynamic_columns(self) -> tuple[Field, ...]:
        return self.table.partition_columns[len(self.static_partition) :]


@dataclass(frozen=True)
class WrittenFile:
    path: str
    name: str  # Hive's name for it
    partition: tuple[str, ...]
    number: int  # of its bucket, or else of its task
    rows: int
    size: int


def write_rows(batches: Iterable[pl.DataFrame], staging: Staging, task: int, memory: int = 0) -> list[WrittenFile]:
    """Stage rows in the order given. A batch holds the table's columns, its dynamic partition columns, and the bucket.

    No call disturbs another's files, so a task can be run again. Partitioned rows may wait in `memory` bytes.
    """
    filled: Iterator[pl.DataFrame] = (batch for batch in batches if batch.height)
    if staging.lossless:
        filled = (_checked(batch, staging) for batch in filled)
    if (first := next(filled, None)) is None:
        return []
    filled = chain([first], filled)
    if memory:
        staging = replace(staging, options=replace(staging.options, room=memory))
    if not staging.dynamic_columns and not staging.table.buckets:
        files = [stage_file(filled, staging, staging.static_partition, task)]
    else:
        writer = _PartitionedWriter(staging, task, max(memory, staging.options.tuning.write_buffer_bytes))
        for batch in filled:
            writer.add(batch)
        files = writer.write()
    filesystem.sync(*[file.path for file in files])
    return files


def _checked(batch: pl.DataFrame, staging: Staging) -> pl.DataFrame:
    """Refuse a value that would not read back from the table's files or from a partition's name."""
    from formats.read_back import check_reads_back

    check_reads_back(batch, staging.table, staging.directory)
    for place, column in enumerate(staging.dynamic_columns, len(staging.table.columns)):
        if is_text(column.type) and batch.to_series(place).is_in(["", staging.null_partition]).any():
            raise DataError(
                f"Cannot store the partition column {column.name}: '' and '{staging.null_partition}' name the "
                "partition of NULLs. Give NULL, or another value."
            )
    return batch


def stage_file(
    batches: Iterable[pl.DataFrame], staging: Staging, partition: tuple[str, ...], number: int
) -> WrittenFile:
    table = staging.table
    name = task_file_name(number, file_suffix(table.storage, table.properties, staging.options))
    path = os.path.join(staging.directory, f"{os.urandom(8).hex()}-{name}")
    rows = write_file(batches, path, table.columns, table.storage, table.properties, staging.options)
    size = filesystem.entry(path).size
    if upload := staging.upload:
        local, path = path, os.path.join(upload.directory, os.path.basename(path))
        upload.store.upload(local, path)
        filesystem.remove(local)
    return WrittenFile(path, name, partition, number, rows, size)


_Key = tuple[tuple[str, ...], int]


class _PartitionedWriter:
    """Groups rows by partition and file number. Rows past the buffer spill to disk, so few files are open at once."""

    def __init__(self, staging: Staging, task: int, buffer_bytes: int) -> None:
        self._buffer_bytes = buffer_bytes
        self._held_bytes = 0
        self._staging, self._tuning = staging, staging.options.tuning
        self._task = task
        self._unsorted: list[pl.DataFrame] = []
        self._unsorted_bytes = 0
        self._pieces: dict[_Key, list[pl.DataFrame | tuple[str, int, int]]] = {}
        self._spills: list[str] = []

    def add(self, batch: pl.DataFrame) -> None:
        self._unsorted.append(batch)
        self._unsorted_bytes += int(batch.estimated_size())
        enough = self._tuning.write_piece_bytes * (len(self._pieces) + 1)
        if self._unsorted_bytes > min(enough, self._tuning.write_buffer_bytes):
            self._split()
        if self._held_bytes > self._buffer_bytes:
            self._spill()

    def write(self) -> list[WrittenFile]:
        def stage(key: _Key) -> WrittenFile:
            return stage_file(map(_loaded, self._pieces.pop(key)), staging, *key)

        self._split()
        threads = max(1, pl.thread_pool_size() // len(self._pieces))  # the files share the cores
        staging = replace(self._staging, options=replace(self._staging.options, threads=threads))
        context = copy_context()  # which says how to reach object stores
        with ThreadPoolExecutor(pl.thread_pool_size(), "write") as pool:
            files = list(pool.map(lambda key: context.copy().run(stage, key), sorted(self._pieces)))
        for path in self._spills:
            filesystem.remove(path)
        return files

    def _split(self) -> None:
        if not self._unsorted:
            return
        self._held_bytes += self._unsorted_bytes
        staging = self._staging
        frame = pl.concat(self._unsorted)
        self._unsorted, self._unsorted_bytes = [], 0
        frame.columns = [str(position) for position in range(frame.width)]
        width = len(staging.table.columns)
        keys = {
            f"key{index}": to_text(pl.nth(width + index), column.type).fill_null("").replace("", staging.null_partition)
            for index, column in enumerate(staging.dynamic_columns)
        }
        bucket = pl.last() if staging.table.buckets else pl.lit(self._task)
        frame, places = frame[:, :width], frame.select(**keys, **{_BUCKET: bucket})
        starts = places.select(pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))).to_series().arg_true()
        is_clustered = len(starts) <= places.height // self._tuning.write_run_rows + 1  # usual for rows in time order
        if keys:
            values = (places[starts] if is_clustered else places).drop(_BUCKET)
            self._check_limit(values.unique().head(staging.max_partitions + 1).rows())
        groups: Iterable[tuple[tuple[Any, ...], pl.DataFrame]]
        if is_clustered:
            slices = (frame[start:end] for start, end in pairwise([*starts, frame.height]))
            groups = zip(places[starts].rows(), slices, strict=True)
        else:
            groups = frame.hstack(places).partition_by(places.columns, include_key=False, as_dict=True).items()
        for key, rows in groups:
            self._pieces.setdefault(((*staging.static_partition, *key[:-1]), key[-1]), []).append(rows)

    def _check_limit(self, dynamic_values: Iterable[tuple[str, ...]]) -> None:
        staging = self._staging
        partitions = {partition for partition, _ in self._pieces}
        partitions.update(staging.static_partition + values for values in dynamic_values)
        if len(partitions) > staging.max_partitions:
            raise WarehouseError(
                f"[Error 20004]: A task tried to create more than {staging.max_partitions} dynamic partitions of table "
                f"{staging.table.full_name}. Raise {staging.limiting_setting} if that is meant."
            )

    def _spill(self) -> None:
        path = os.path.join(self._staging.directory, f"{os.urandom(8).hex()}.spill")
        self._spills.append(path)
        with reporting("write", path), filesystem.open_output(path) as file:
            for pieces in self._pieces.values():
                if not (held := [piece for piece in pieces if isinstance(piece, pl.DataFrame)]):
                    continue
                rows, start = pl.concat(held), file.tell()
                # Arrow's newer string layout would write a nested string's whole shared buffer.
                length = file.write(rows.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getbuffer())
                pieces[-len(held) :] = [(path, start, length)]
        self._held_bytes = 0


def _loaded(piece: pl.DataFrame | tuple[str, int, int]) -> pl.DataFrame:
    return piece if isinstance(piece, pl.DataFrame) else pl.read_ipc_stream(filesystem.read_bytes(*piece))
