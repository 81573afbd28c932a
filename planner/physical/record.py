"""What happened in one run of a DAG. Progress, EXPLAIN ANALYZE, diagrams and comparisons all read it.

The scheduler fills it in as the run goes, and any thread may read it meanwhile. Times are seconds since the run began.
"""

from __future__ import annotations

from dataclasses import dataclass, field, fields

from planner.physical.dag import Dag


@dataclass
class Counters:
    """A task's work. Counters add up."""

    input_rows: int = 0  # from edges and the cache, and from files after the filters pushed into their readers
    output_rows: int = 0
    output_bytes: int = 0  # in memory
    table_bytes_read: int = 0  # the size of the splits scanned
    table_bytes_written: int = 0
    scratch_bytes_read: int = 0  # edges on disk
    scratch_bytes_written: int = 0
    spills: int = 0  # files written for edges
    batches: int = 0  # these three count the batches that scans give, and only under dagengine.batch.count
    batch_rows: int = 0
    largest_batch: int = 0
    scan_seconds: float = 0.0  # in a pipeline that starts at a table: the scan and the operators fused with it
    compute_seconds: float = 0.0  # in any other pipeline
    sort_seconds: float = 0.0  # sorting and merging rows for an edge
    shuffle_seconds: float = 0.0  # partitioning rows, and writing and reading edges

    def __add__(self, other: Counters) -> Counters:
        total = Counters(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))
        total.largest_batch = max(self.largest_batch, other.largest_batch)
        return total


@dataclass
class TaskRecord:
    index: int
    start: float
    end: float | None = None
    worker: str = ""
    attempt: int = 1
    counters: Counters = field(default_factory=Counters)


@dataclass
class VertexRecord:
    task_count: int | None = None  # known once the vertex starts
    ready: float | None = None  # when its inputs were complete; on mr it may then wait for earlier jobs
    tasks: list[TaskRecord] = field(default_factory=list)  # those that have started

    def add(self, task: TaskRecord) -> None:
        """Only a task's last attempt counts."""
        if task.attempt > 1:
            for failed in [each for each in self.tasks if each.index == task.index]:
                self.tasks.remove(failed)
        self.tasks.append(task)

    @property
    def finished_tasks(self) -> int:
        return sum(task.end is not None for task in self.tasks)

    @property
    def start(self) -> float | None:
        return min((task.start for task in self.tasks), default=None)

    @property
    def end(self) -> float | None:
        if self.finished_tasks != self.task_count:
            return None
        return max(task.end or 0.0 for task in self.tasks)

    @property
    def counters(self) -> Counters:
        return sum((task.counters for task in self.tasks), Counters())


@dataclass
class EdgeRecord:
    rows: int = 0
    bytes: int = 0  # on disk for an edge on disk, else in memory
    partition_rows: list[int] = field(default_factory=list)  # of a shuffle, per target task
    files: list[str] = field(default_factory=list)  # removed after the run, unless keep.failed.task.files is set


@dataclass
class RunRecord:
    dag: Dag
    planning_seconds: float = 0.0
    seconds: float | None = None  # set when the run ends
    peak_edge_bytes: int = 0  # the most that edges held in memory at once
    on_cluster: bool = False
    starts: int = 0  # more than one if lost rows could not be made again as they were
    reshuffled: list[int] = field(default_factory=list)  # edges that proved too large to broadcast
    failed: list[str] = field(default_factory=list)  # the vertex whose task ended the run, with any chained to it
    vertices: dict[str, VertexRecord] = field(init=False)
    edges: dict[int, EdgeRecord] = field(init=False)

    def __post_init__(self) -> None:
        self.start_again()

    def start_again(self) -> None:
        self.starts, self.failed = self.starts + 1, []
        self.vertices = {vertex.name: VertexRecord() for vertex in self.dag.vertices}
        self.edges = {edge.number: EdgeRecord() for edge in self.dag.edges}

    def grow(self, dag: Dag) -> None:
        """Go on with a DAG that has more vertices and edges. Their records come first, as other threads read on."""
        self.vertices = {vertex.name: self.vertices.get(vertex.name) or VertexRecord() for vertex in dag.vertices}
        self.edges = {edge.number: self.edges.get(edge.number) or EdgeRecord() for edge in dag.edges}
        self.dag = dag

    @property
    def counters(self) -> Counters:
        return sum((vertex.counters for vertex in self.vertices.values()), Counters())
