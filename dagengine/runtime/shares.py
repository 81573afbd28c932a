"""Dividing a vertex's input among its tasks. Polars spreads one task over the cores, so tasks are few and large."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from math import ceil

from dagengine.runtime.edges import Parcel
from dagengine.runtime.task import Share
from formats.layout import DataFile
from formats.splits import Split, make_splits
from formats.table import Partition
from planner.dag.graph import Dag, Vertex
from planner.plan.operators import Limit, Scan, Values, walk
from planner.plan.physical import EdgeInput, Movement
from planner.rules.estimates import row_bytes
from planner.settings import Settings
from planner.settings.execution import BYTES_PER_REDUCER, MAX_REDUCERS, REDUCERS, SPLIT_BYTES

MOST_MAP_TASKS = 256  # a smaller split size is raised to keep to about this many

ListFiles = Callable[[Partition], Sequence[DataFile]]
Sent = Mapping[int, Sequence[Sequence[Parcel]]]  # by edge, then by source task, then by partition


def reducer_count(dag: Dag, vertex: Vertex, settings: Settings) -> int:
    shuffles = [edge for edge in dag.inputs[vertex.name] if edge.is_shuffle]
    if any(edge.movement is Movement.GATHER for edge in shuffles) or _has_limit(vertex):
        return 1
    if settings[REDUCERS] > 0:
        return settings[REDUCERS]
    size = sum(dag.vertex(edge.source).estimated_rows * row_bytes(edge.columns) for edge in shuffles)
    return max(1, ceil(min(size / settings[BYTES_PER_REDUCER], settings[MAX_REDUCERS])))


def make_shares(dag: Dag, vertex: Vertex, sent: Sent, list_files: ListFiles, settings: Settings) -> list[Share]:
    if vertex.is_reducer:
        shares = [Share() for _ in range(reducer_count(dag, vertex, settings))]
    else:
        shares = _map_shares(dag, vertex, sent, list_files, settings)
    for edge in dag.inputs[vertex.name]:
        if edge.movement is not Movement.FORWARD:
            for place, share in enumerate(shares):
                share.parcels[edge.number] = [parcels[place if edge.is_shuffle else 0] for parcels in sent[edge.number]]
    return shares


def _has_limit(vertex: Vertex) -> bool:
    return any(isinstance(node, Limit) for node in walk(vertex.root))


def _map_shares(dag: Dag, vertex: Vertex, sent: Sent, list_files: ListFiles, settings: Settings) -> list[Share]:
    """Deal out splits, constant rows and forwarded parcels in order, so that tasks in order give rows in order."""
    leaves = [node for node in walk(vertex.root) if not node.children]
    files = {scan: list(_files(scan, list_files)) for scan in leaves if isinstance(scan, Scan) and not scan.resident}
    total = sum(file.size for listed in files.values() for _, group in listed for file in group)
    most = 1 << 62 if _has_limit(vertex) else max(settings[SPLIT_BYTES], total // MOST_MAP_TASKS)
    shares, filled = [Share()], 0

    def share_for(size: int) -> Share:
        nonlocal filled
        if filled and filled + size > most:
            shares.append(Share())
            filled = 0
        filled += size
        return shares[-1]

    forwarded = {edge.number for edge in dag.inputs[vertex.name] if edge.movement is Movement.FORWARD}
    for leaf in leaves:
        if isinstance(leaf, Scan) and leaf in files:
            for split in _splits(leaf, files[leaf], most):
                share_for(split.length).splits.setdefault(leaf, []).append(split)
        elif isinstance(leaf, Values | Scan):
            shares[-1].in_memory.add(leaf)
        elif isinstance(leaf, EdgeInput) and leaf.edge in forwarded:
            for (parcel,) in sent[leaf.edge]:
                share_for(parcel.bytes).parcels.setdefault(leaf.edge, []).append(parcel)
    return shares


def _files(scan: Scan, list_files: ListFiles) -> Iterator[tuple[Partition, Sequence[DataFile]]]:
    for partition in scan.partitions:
        files = list_files(partition)
        if scan.bucket_files is not None:
            files = [files[place] for place in scan.bucket_files if place < len(files)]
        yield partition, files


def _splits(scan: Scan, files: Sequence[tuple[Partition, Sequence[DataFile]]], most: int) -> Iterator[Split]:
    for partition, group in files:
        yield from make_splits(scan.table, partition, group, most)
