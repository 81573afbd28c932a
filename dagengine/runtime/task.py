"""A task is a value: an operator tree, its splits and handles to its inputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import TYPE_CHECKING

from dagengine.runtime.cache.column import Columns, Shard
from dagengine.runtime.edges import ShuffleBlock
from dagengine.runtime.memory import Budget
from formats.interface import Demand, Split
from formats.read import decoded_bytes
from formats.types import is_complex
from planner.cost.estimates import row_bytes
from planner.physical.dag import Edge
from planner.physical.operators import EdgeInput, PartialAggregate
from planner.physical.record import Counters, TaskRecord
from planner.plan.cached import CachedScan
from planner.plan.immutable import cached_property
from planner.plan.operators import Aggregate, Fetch, Limit, Operator, Scan, Sort, Values, Window, walk

if TYPE_CHECKING:
    from dagengine.warehouse.writer import Staging, WrittenFile

_DECODED_PER_FILE_BYTE = 8  # on the safe side, for most compressed columns
_VALUE_BYTES = 8  # the least per value, since repeated values take almost no space in a file
_LONG_ROW_BYTES = 500


@dataclass(frozen=True)
class TaskInput:
    """One task's part of its vertex's input. A leaf that it does not list gives that task no rows."""

    splits: dict[Scan, list[Split]] = field(default_factory=dict)
    rows: dict[Scan, float] = field(default_factory=dict)  # a guess at how many those hold
    in_memory: set[Values | Scan] = field(default_factory=set)  # constant rows, and scans of the cache
    blocks: dict[int, list[ShuffleBlock]] = field(default_factory=dict)  # by edge
    cached: dict[Scan, Columns] = field(default_factory=dict)  # on a cluster, the worker fills this from `shards`
    shards: dict[Scan, Shard] = field(default_factory=dict)  # on a cluster, its part of each scan of the cache

    @property
    def all_splits(self) -> list[Split]:
        return [split for splits in self.splits.values() for split in splits]

    def edge_bytes(self, edge: int) -> int:
        return sum(block.bytes for block in self.blocks.get(edge, ()))

    def scan_bytes(self, scan: Scan) -> int:
        """Guess the memory that the scan's rows would take."""
        if isinstance(scan, CachedScan) and scan in self.in_memory:
            return scan.rows * row_bytes(scan.columns)
        stored = sum(split.length for split in self.splits.get(scan, ()))
        by_size = stored * _DECODED_PER_FILE_BYTE // max(len(scan.table.columns), 1)
        guess = max(by_size, int(self.rows.get(scan, 0)) * _VALUE_BYTES) * len(scan.columns)
        return max(guess, decoded_bytes(scan.table, self.splits.get(scan, ()), [each.name for each in scan.columns]))

    def bytes_under(self, node: Operator) -> int:
        return sum(
            self.edge_bytes(leaf.edge) if isinstance(leaf, EdgeInput) else self.scan_bytes(leaf)
            for leaf in walk(node)
            if isinstance(leaf, EdgeInput | Scan)
        )

    @cached_property
    def bytes(self) -> int:
        scans = [leaf for leaf in (*self.splits, *self.in_memory) if isinstance(leaf, Scan)]
        return sum(map(self.edge_bytes, self.blocks)) + sum(map(self.scan_bytes, scans))


@dataclass(frozen=True)
class Task:
    root: Operator
    index: int
    input: TaskInput
    input_edges: Mapping[int, Edge]
    outputs: Sequence[tuple[Edge, int]]  # each with its number of partitions
    budget: Budget
    scratch: str = ""  # how the paths of its named files start
    staging: Staging | None = None
    batch_size: int | None = None
    count_batches: bool = False
    chained: Mapping[str, Task] = field(default_factory=dict)  # by vertex: what its worker runs next, in order

    @property
    def is_out_of_core(self) -> bool:
        """Whether it runs in parts. Lists cannot be cut once made, so for them any column may be most of its file."""
        stored = sum(split.length for split in self.input.all_splits)
        at_worst = stored * _DECODED_PER_FILE_BYTE if makes_partial_lists(self.root) else 0
        return max(self.input.bytes, at_worst) > self.budget.task_bytes

    def groups_by_chunk(self, node: Operator) -> bool:
        """Whether, in parts, an aggregate leaves all merging to its reducer. Polars spills long keys too late."""
        if not (isinstance(node, PartialAggregate) and node.keys) or makes_partial_lists(node):
            return makes_partial_lists(node)
        rows = sum(self.input.rows.values()) + sum(each.rows for sent in self.input.blocks.values() for each in sent)
        return 0 < rows * _LONG_ROW_BYTES < self.input.bytes

    def demand_on(self, scan: Scan) -> Demand:
        if scan in self._early_exit:
            return Demand.FIRST_ROWS
        return Demand.ALONE if len(self.input.splits) == 1 else Demand.STREAM

    @cached_property
    def _early_exit(self) -> set[Scan]:
        """The scans whose rows flow on to a LIMIT or to the client, which may need no more than the first."""
        return set(_early_exit_scans(self.root, False))


def _early_exit_scans(node: Operator, awaited: bool) -> Iterator[Scan]:
    if isinstance(node, Scan) and awaited:
        yield node
    awaited = isinstance(node, Limit | Fetch) or (awaited and not isinstance(node, Aggregate | Sort | Window))
    for child in node.children:
        yield from _early_exit_scans(child, awaited)


def makes_partial_lists(node: Operator) -> bool:
    """In parts, such an aggregate leaves all merging to its reducer: a group's merged lists would be one huge row."""
    return isinstance(node, PartialAggregate) and any(is_complex(call.type) for call in node.aggregates.values())


@dataclass(frozen=True)
class Attempt:
    """A task as it runs."""

    task: Task
    counters: Counters
    stop: Event
    outgrown: Event = field(default_factory=Event)  # set once rows that it has multiplied no longer fit in memory


@dataclass
class Output:
    """What an attempt made. It has no effect until the scheduler accepts it."""

    blocks: dict[int, list[ShuffleBlock]] = field(default_factory=dict)  # by edge, one for each partition
    files: list[WrittenFile] = field(default_factory=list)
    result: ShuffleBlock | None = None  # rows for the client, when they are made in another process
    chained: list[tuple[TaskRecord, Output]] = field(default_factory=list)
