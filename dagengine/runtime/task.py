"""A task is a value: an operator tree, its splits and handles to its inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import TYPE_CHECKING

from dagengine.runtime.edges import Parcel
from formats.splits import Split
from planner.dag.graph import Edge
from planner.dag.record import Counters
from planner.plan.operators import Operator, Scan, Values

if TYPE_CHECKING:
    from dagengine.warehouse.writer import Staging, WrittenFile


@dataclass(frozen=True)
class Share:
    """One task's part of its vertex's input. A leaf that it does not list gives that task no rows."""

    splits: dict[Scan, list[Split]] = field(default_factory=dict)
    in_memory: set[Values | Scan] = field(default_factory=set)  # constant rows, and scans of the cache
    parcels: dict[int, list[Parcel]] = field(default_factory=dict)  # by edge


@dataclass(frozen=True)
class Task:
    root: Operator
    index: int
    share: Share
    inputs: Mapping[int, Edge]
    outputs: Sequence[tuple[Edge, int]]  # each with its number of partitions
    scratch: str = ""  # how the paths of its files start
    staging: Staging | None = None
    batch_size: int | None = None
    count_batches: bool = False


@dataclass(frozen=True)
class Attempt:
    """A task as it runs."""

    task: Task
    counters: Counters
    stop: Event


@dataclass
class Output:
    """What an attempt made. It has no effect until the scheduler accepts it."""

    parcels: dict[int, list[Parcel]] = field(default_factory=dict)  # by edge, one for each partition
    files: list[WrittenFile] = field(default_factory=list)
