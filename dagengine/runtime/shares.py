"""Dividing a vertex's input among its tasks. Polars spreads one task over the cores, so tasks are few and large."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from dagengine.runtime.cache.column import CachedColumn
from dagengine.runtime.edges import Parcel
from dagengine.runtime.memory import Budget
from dagengine.runtime.task import Share
from formats.layout import DataFile
from formats.splits import Split, make_splits
from formats.table import Partition, Table
from planner.cost.estimates import row_bytes
from planner.physical.dag import Dag, Vertex
from planner.physical.operators import EdgeInput, Movement
from planner.plan.cached import CachedScan, ColumnInfo
from planner.plan.operators import Limit, Scan, Values, walk
from planner.settings import Settings
from planner.settings.execution import BYTES_PER_REDUCER, MAX_REDUCERS, REDUCERS, SPLIT_BYTES

MOST_MAP_TASKS = 256  # for each slot; a smaller split size is raised to keep to about this many
_WORTH_A_TASK = 16 << 20  # neither the memory limit nor a free slot makes a task smaller than this
_WORTH_A_SHARD = 128 << 20  # of files; cached rows are read several times as fast
_WHOLE = 1 << 62

ListFiles = Callable[[Partition], Sequence[DataFile]]
Sent = Mapping[int, Sequence[Sequence[Parcel]]]  # by edge, then by source task, then by partition


@dataclass(frozen=True)
class Dealer:
    dag: Dag
    settings: Settings
    list_files: ListFiles
    cached: Mapping[ColumnInfo, CachedColumn]
    budget: Budget
    slots: int  # how many tasks of one vertex it takes to use all the cores

    def partition_count(self, vertex: Vertex) -> int:
        """Into how many parts the vertex's shuffles are cut. It goes by estimates, as no row has been made yet."""
        shuffles = [edge for edge in self.dag.inputs[vertex.name] if edge.is_shuffle]
        if any(edge.movement is Movement.GATHER for edge in shuffles) or _has_limit(vertex):
            return 1
        if self.settings[REDUCERS] > 0:
            return self.settings[REDUCERS]
        size = sum(self.dag.vertex(edge.source).estimated_rows * row_bytes(edge.columns) for edge in shuffles)
        return max(1, ceil(min(size / self._reducer_bytes(size, margin=0.75), self.settings[MAX_REDUCERS])))

    def shares(self, vertex: Vertex, sent: Sent) -> list[Share]:
        shares = self._reducer_shares(vertex, sent) if vertex.is_reducer else self._map_shares(vertex, sent)
        for edge in self.dag.inputs[vertex.name]:
            if edge.movement is Movement.BROADCAST:
                for share in shares:
                    share.parcels[edge.number] = [parcel for (parcel,) in sent[edge.number]]
        return shares

    def _reducer_bytes(self, total: float, margin: float = 1) -> float:
        return min(self.settings[BYTES_PER_REDUCER], self._task_bytes(total, self.budget.room * margin))

    def _task_bytes(self, total: float, most: float) -> float:
        """The input that fits one task's memory, and leaves work for every slot."""
        return max(min(most, total * 1.05 / self.slots + 1), _WORTH_A_TASK)

    def _reducer_shares(self, vertex: Vertex, sent: Sent) -> list[Share]:
        """Give each task one partition or, where they prove small, several neighbours."""
        edges = [edge.number for edge in self.dag.inputs[vertex.name] if edge.is_shuffle]
        partitions = [
            {edge: [parcels[place] for parcels in sent[edge]] for edge in edges}
            for place in range(len(sent[edges[0]][0]))
        ]
        sizes = [sum(parcel.bytes for parcels in each.values() for parcel in parcels) for each in partitions]
        deck = _Deck(-1 if self.settings[REDUCERS] > 0 else self._reducer_bytes(sum(sizes)))
        for partition, size in zip(partitions, sizes, strict=True):
            share = deck.share_for(size + 1)
            for edge, parcels in partition.items():
                share.parcels.setdefault(edge, []).extend(parcels)
        return deck.shares

    def _map_shares(self, vertex: Vertex, sent: Sent) -> list[Share]:
        """Deal out splits, constant rows and forwarded parcels in order, so that tasks in order give rows in order."""
        leaves = [node for node in walk(vertex.root) if not node.children]
        files = {
            scan: list(self._files(scan))
            for scan in leaves
            if isinstance(scan, Scan) and not isinstance(scan, CachedScan)
        }
        forwarded = {edge.number for edge in self.dag.inputs[vertex.name] if edge.movement is Movement.FORWARD}
        sizes = {scan: sum(file.size for _, group in listed for file in group) for scan, listed in files.items()}
        most = self._split_bytes(vertex, sent, sum(sizes.values()) + sum(_bytes(sent[edge]) for edge in forwarded))
        deck = _Deck(most)
        for leaf in leaves:
            if isinstance(leaf, Scan) and leaf in files:
                rows_per_byte = self.dag.scanned_rows.get(leaf, 0) / max(sizes[leaf], 1)
                for split in _splits(leaf.table, files[leaf], most):
                    share = deck.share_for(split.length)
                    share.splits.setdefault(leaf, []).append(split)
                    share.rows[leaf] = share.rows.get(leaf, 0) + split.length * rows_per_byte
            elif isinstance(leaf, CachedScan):
                columns = {name: self.cached[info] for name, info in leaf.cached.items()}
                for shard in (shards := next(iter(columns.values())).shards):
                    share = deck.new_share() if shard.place else deck.shares[-1]
                    share.shards[leaf] = shard
                    share.in_memory.add(leaf)
                if not shards:
                    deck.shares[-1].cached[leaf] = columns
                    deck.shares[-1].in_memory.add(leaf)
            elif isinstance(leaf, Values):
                deck.shares[-1].in_memory.add(leaf)
            elif isinstance(leaf, EdgeInput) and leaf.edge in forwarded:
                for (parcel,) in sent[leaf.edge]:
                    deck.share_for(parcel.bytes).parcels.setdefault(leaf.edge, []).append(parcel)
        return deck.shares

    def _split_bytes(self, vertex: Vertex, sent: Sent, total: int) -> int:
        if _has_limit(vertex):
            return _WHOLE
        broadcast = sum(
            _bytes(sent[e.number]) for e in self.dag.inputs[vertex.name] if e.movement is Movement.BROADCAST
        )
        # Each task partitions for itself a broadcast that could not become a shuffle, so they should be few.
        fitting = _WHOLE if broadcast > self.budget.room else self.budget.limit // 4
        most = min(self.settings[SPLIT_BYTES], int(self._task_bytes(total, fitting)))
        return max(most, total // (MOST_MAP_TASKS * self.slots))

    def _files(self, scan: Scan) -> Iterator[tuple[Partition, Sequence[DataFile]]]:
        for partition in scan.partitions:
            files = self.list_files(partition)
            if scan.bucket_files is not None:
                files = [files[place] for place in scan.bucket_files if place < len(files)]
            yield partition, files


class _Deck:
    """Fills one share after another up to a size."""

    def __init__(self, most: float) -> None:
        self.shares = [Share()]
        self._most, self._filled = most, 0

    def share_for(self, size: int) -> Share:
        if self._filled and self._filled + size > self._most:
            self.new_share()
        self._filled += size
        return self.shares[-1]

    def new_share(self) -> Share:
        self.shares.append(Share())
        self._filled = 0
        return self.shares[-1]


def deal_shards(
    table: Table, files: Sequence[tuple[Partition, Sequence[DataFile]]], settings: Settings, budget: Budget, slots: int
) -> list[list[Split]]:
    """Cut a table, in order, into the parts that a cluster's workers cache."""
    total = sum(file.size for _, listed in files for file in listed)
    even = int(total * 1.02 / max(1, min(slots, total // _WORTH_A_SHARD))) + 1
    most = min(settings[SPLIT_BYTES], max(min(budget.limit // 4, even), _WORTH_A_SHARD))
    most = max(most, total // (MOST_MAP_TASKS * slots))
    splits = list(_splits(table, files, most))
    # Each split goes to the shard that its middle falls in, so that no small remainder becomes one more.
    count, before, shards = ceil(total / most), 0, defaultdict(list)
    for split in splits:
        shards[(2 * before + split.length) * count // (2 * total)].append(split)
        before += split.length
    return list(shards.values())


def _has_limit(vertex: Vertex) -> bool:
    return any(isinstance(node, Limit) for node in walk(vertex.root))


def _bytes(sent: Sequence[Sequence[Parcel]]) -> int:
    return sum(parcel.bytes for parcels in sent for parcel in parcels)


def _splits(table: Table, files: Sequence[tuple[Partition, Sequence[DataFile]]], most: int) -> Iterator[Split]:
    for partition, group in files:
        yield from make_splits(table, partition, group, most)
