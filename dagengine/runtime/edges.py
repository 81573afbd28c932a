"""Moving rows between tasks: partitioning, sorting, and files for edges on disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from dagengine.runtime.timing import timed
from planner.dag.graph import Edge
from planner.dag.record import Counters
from planner.plan.expressions import Column, SortKey


@dataclass(frozen=True, eq=False)
class Parcel:
    """The rows that one task sends to one partition of an edge: a frame in memory, or the path of a file."""

    content: pl.DataFrame | str
    rows: int
    bytes: int
    grouped: bool = False  # the output of a single aggregation, so no two rows share their keys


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


def send(frame: pl.DataFrame, edge: Edge, partitions: int, path: str, grouped: bool, work: Counters) -> list[Parcel]:
    """Return a parcel for each of the edge's partitions. Files, if it is on disk, get names that start with `path`."""
    frame = keep_columns(frame, edge.columns)
    with timed(work, "shuffle_seconds"):
        parts = _partition(frame, edge.keys, partitions)
    if not edge.on_disk:
        return [Parcel(part, part.height, int(part.estimated_size()), grouped) for part in parts]
    parcels = []
    for number, part in enumerate(parts):
        if edge.sort_keys:
            with timed(work, "sort_seconds"):
                part = sort_rows(part.lazy(), edge.sort_keys).collect()
        with timed(work, "shuffle_seconds"):
            file = Path(f"{path}-edge{edge.number}-part{number}.arrow")
            part.write_ipc(file)
        parcels.append(Parcel(str(file), part.height, file.stat().st_size, grouped))
        work.scratch_bytes_written += parcels[-1].bytes
        work.spills += 1
    return parcels


def receive(parcels: Sequence[Parcel], edge: Edge, work: Counters) -> pl.DataFrame:
    """Return the parcels' rows under the source's column names, in the edge's order."""
    if not edge.columns:
        return pl.DataFrame(height=sum(parcel.rows for parcel in parcels))
    with timed(work, "shuffle_seconds"):
        parts = [_open(parcel, work) for parcel in parcels if parcel.rows]
    if not parts:
        return pl.DataFrame(schema={column.key: column.type.dtype for column in edge.columns})
    frame = parts[0] if len(parts) == 1 else pl.concat(parts)
    if not edge.sort_keys or (edge.on_disk and len(parts) == 1):
        return frame
    with timed(work, "sort_seconds"):
        return sort_rows(frame.lazy(), edge.sort_keys).collect()


def _open(parcel: Parcel, work: Counters) -> pl.DataFrame:
    if isinstance(parcel.content, pl.DataFrame):
        return parcel.content
    work.scratch_bytes_read += parcel.bytes
    return pl.scan_ipc(parcel.content, glob=False, hive_partitioning=False).collect()


def _partition(frame: pl.DataFrame, keys: Sequence[Column], count: int) -> list[pl.DataFrame]:
    if count == 1:
        return [frame]
    # Both sides of a join hash alike because the binder gave their keys one type.
    identity = pl.DataFrame({str(place): frame[key.key] for place, key in enumerate(keys)})
    places = identity.hash_rows() if keys else pl.int_range(frame.height, dtype=pl.UInt64, eager=True)
    parts = frame.with_columns(_partition=places % count).partition_by("_partition", as_dict=True, include_key=False)
    return [parts.get((number,), frame.clear()) for number in range(count)]
