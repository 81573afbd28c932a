"""Dividing a vertex's input among its tasks. Polars spreads one task over the cores, so tasks are few and large."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from dagengine.runtime.cache.column import CachedColumn
from dagengine.runtime.edges import ShuffleBlock
from dagengine.runtime.memory import Budget
from dagengine.runtime.task import TaskInput
from formats.interface import Split
from formats.layout import Listing
from formats.read import make_splits
from formats.table import Partition, Table
from planner.cost.estimates import row_bytes
from planner.physical.dag import Dag, Vertex
from planner.physical.operators import EdgeInput, Movement
from planner.plan.cached import CachedScan, ColumnInfo
from planner.plan.operators import Limit, Scan, Values, walk
from planner.settings import Settings
from planner.settings.execution import BYTES_PER_REDUCER, MAP_TASKS, MAX_REDUCERS, REDUCERS, SPLIT_BYTES

_WHOLE = 1 << 62

ListFiles = Callable[[Table, Sequence[Partition]], Sequence[Listing]]
Sent = Mapping[int, Sequence[Sequence[ShuffleBlock]]]  # by edge, then by source task, then by partition


@dataclass(frozen=True)
class InputSplitter:
    dag: Dag
    settings: Settings
    list_files: ListFiles
    cached: Mapping[ColumnInfo, CachedColumn]
    budget: Budget
    slots: int  # how many tasks of one vertex it takes to use all the cores

    def partition_count(self, vertex: Vertex) -> int:
        """Choose the number of shuffle partitions from estimates, since no input has been produced yet."""
        shuffles = [edge for edge in self.dag.inputs[vertex.name] if edge.is_shuffle]
        if any(edge.movement is Movement.GATHER for edge in shuffles) or _has_limit(vertex):
            return 1
        if self.settings[REDUCERS] > 0:
            return self.settings[REDUCERS]
        size = sum(self.dag.vertex(edge.source).estimated_rows * row_bytes(edge.columns) for edge in shuffles)
        return max(1, ceil(min(size / self._reducer_bytes(size, margin=0.75), self.settings[MAX_REDUCERS])))

    def task_inputs(self, vertex: Vertex, sent: Sent) -> list[TaskInput]:
        is_shuffled = any(edge.is_shuffle for edge in self.dag.inputs[vertex.name])
        task_inputs = self._reducer_inputs(vertex, sent) if is_shuffled else self._map_inputs(vertex, sent)
        for edge in self.dag.inputs[vertex.name]:
            if edge.movement is Movement.BROADCAST:
                for task_input in task_inputs:
                    task_input.blocks[edge.number] = [block for (block,) in sent[edge.number]]
        return task_inputs

    def _reducer_bytes(self, total: float, margin: float = 1) -> float:
        return min(self.settings[BYTES_PER_REDUCER], self._task_bytes(total, self.budget.task_bytes * margin))

    def _task_bytes(self, total: float, most: float) -> float:
        """The input that fits one task's memory, and leaves work for every slot."""
        return max(min(most, total * 1.05 / self.slots + 1), self.budget.tuning.min_task_bytes)

    def _reducer_inputs(self, vertex: Vertex, sent: Sent) -> list[TaskInput]:
        """Give each task one partition or, where they prove small, several neighbours."""
        edges = [edge.number for edge in self.dag.inputs[vertex.name] if edge.is_shuffle]
        partitions = [
            {edge: [blocks[place] for blocks in sent[edge]] for edge in edges}
            for place in range(len(sent[edges[0]][0]))
        ]
        sizes = [sum(block.bytes for blocks in each.values() for block in blocks) for each in partitions]
        grouper = _SplitGrouper(-1 if self.settings[REDUCERS] > 0 else self._reducer_bytes(sum(sizes)))
        for partition, size in zip(partitions, sizes, strict=True):
            task_input = grouper.input_for(size + 1)
            for edge, blocks in partition.items():
                task_input.blocks.setdefault(edge, []).extend(blocks)
        return grouper.task_inputs

    def _map_inputs(self, vertex: Vertex, sent: Sent) -> list[TaskInput]:
        """Assign splits, constant rows and forwarded blocks in order, so that tasks in order give rows in order."""
        leaves = [node for node in walk(vertex.root) if not node.children]
        scans = [leaf for leaf in leaves if isinstance(leaf, Scan) and not isinstance(leaf, CachedScan)]
        files = {scan: list(self._files(scan)) for scan in scans}
        forwarded = {edge.number for edge in self.dag.inputs[vertex.name] if edge.movement is Movement.FORWARD}
        sizes = {scan: sum(file.size for _, group in listed for file in group) for scan, listed in files.items()}
        total = sum(sizes.values()) + sum(_bytes(sent[edge]) for edge in forwarded)
        grouper = _SplitGrouper(most := self._split_bytes(vertex, sent, total))
        wanted = min(self.settings[MAP_TASKS], self.budget.tuning.max_map_tasks * self.slots)
        if wanted > 1 and 0 < total <= wanted * most and not _has_limit(vertex):
            grouper, most = _EvenGrouper(total / wanted), ceil(total / wanted / 8)  # small splits share out evenly
        for leaf in leaves:
            if isinstance(leaf, Scan) and leaf in files:
                rows_per_byte = self.dag.scanned_rows.get(leaf, 0) / max(sizes[leaf], 1)
                for split in _splits(leaf.table, files[leaf], most):
                    task_input = grouper.input_for(split.length)
                    task_input.splits.setdefault(leaf, []).append(split)
                    task_input.rows[leaf] = task_input.rows.get(leaf, 0) + split.length * rows_per_byte
            elif isinstance(leaf, CachedScan):
                columns = {name: self.cached[info] for name, info in leaf.cached.items()}
                for shard in (shards := next(iter(columns.values())).shards):
                    task_input = grouper.new_input() if shard.place else grouper.task_inputs[-1]
                    task_input.shards[leaf] = shard
                    task_input.in_memory.add(leaf)
                if not shards:
                    grouper.task_inputs[-1].cached[leaf] = columns
                    grouper.task_inputs[-1].in_memory.add(leaf)
            elif isinstance(leaf, Values):
                grouper.task_inputs[-1].in_memory.add(leaf)
            elif isinstance(leaf, EdgeInput) and leaf.edge in forwarded:
                for (block,) in sent[leaf.edge]:
                    grouper.input_for(block.bytes).blocks.setdefault(leaf.edge, []).append(block)
        return grouper.task_inputs

    def _split_bytes(self, vertex: Vertex, sent: Sent, total: int) -> int:
        if _has_limit(vertex):
            return _WHOLE
        edges = self.dag.inputs[vertex.name]
        broadcast = sum(_bytes(sent[edge.number]) for edge in edges if edge.movement is Movement.BROADCAST)
        # Each task partitions for itself a broadcast that could not become a shuffle, so they should be few.
        fitting = _WHOLE if broadcast > self.budget.task_bytes else self.budget.limit // 4
        most = min(self.settings[SPLIT_BYTES], int(self._task_bytes(total, fitting)))
        return max(most, total // (self.budget.tuning.max_map_tasks * self.slots))

    def _files(self, scan: Scan) -> Iterator[Listing]:
        for partition, files in self.list_files(scan.table, scan.partitions):
            if scan.bucket_files is not None:
                files = [files[place] for place in scan.bucket_files if place < len(files)]
            yield partition, files


class _SplitGrouper:
    """Fills one task's input after another, each up to a size."""

    def __init__(self, most: float) -> None:
        self.task_inputs = [TaskInput()]
        self._most, self._filled = most, 0

    def input_for(self, size: int) -> TaskInput:
        if self._filled and self._filled + size > self._most:
            self.new_input()
        self._filled += size
        return self.task_inputs[-1]

    def new_input(self) -> TaskInput:
        self.task_inputs.append(TaskInput())
        self._filled = 0
        return self.task_inputs[-1]


class _EvenGrouper(_SplitGrouper):
    """Gives each split to the share of the whole that its middle falls in, so that no remainder becomes a task."""

    _share = 0

    def input_for(self, size: int) -> TaskInput:
        share = int((self._filled + size / 2) // self._most)
        if size and self._filled and share != self._share:
            self.task_inputs.append(TaskInput())
        if size:
            self._share, self._filled = share, self._filled + size
        return self.task_inputs[-1]


def split_into_shards(
    table: Table, files: Sequence[Listing], settings: Settings, budget: Budget, slots: int
) -> list[list[Split]]:
    """Cut a table, in order, into the parts that a cluster's workers cache."""
    total = sum(file.size for _, listed in files for file in listed)
    even = int(total * 1.02 / max(1, min(slots, total // budget.tuning.min_shard_bytes))) + 1
    most = min(settings[SPLIT_BYTES], max(min(budget.limit // 4, even), budget.tuning.min_shard_bytes))
    most = max(most, total // (budget.tuning.max_map_tasks * slots))
    splits = list(_splits(table, files, most))
    # Each split goes to the shard that its middle falls in, so that no small remainder becomes one more.
    count, before, shards = ceil(total / most), 0, defaultdict(list)
    for split in splits:
        shards[(2 * before + split.length) * count // (2 * total)].append(split)
        before += split.length
    return list(shards.values())


def _has_limit(vertex: Vertex) -> bool:
    return any(isinstance(node, Limit) for node in walk(vertex.root))


def _bytes(sent: Sequence[Sequence[ShuffleBlock]]) -> int:
    return sum(block.bytes for blocks in sent for block in blocks)


def _splits(table: Table, files: Sequence[Listing], most: int) -> Iterator[Split]:
    for partition, group in files:
        yield from make_splits(table, partition, group, most)
