"""What a diagram says, before any of it has a place or a colour."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from planner.explain import analysis
from planner.explain.clauses import Clause, clauses
from planner.explain.pipelines import Pipelines
from planner.explain.quantities import count, counted, duration, size
from planner.explain.runs import edge_traffic, rows_by_task
from planner.explain.stages import StagePlan
from planner.explain.text import attribute_lines
from planner.physical.dag import Dag, Edge, Vertex
from planner.physical.operators import Movement
from planner.physical.record import RunRecord


@dataclass(frozen=True)
class Box:
    """A vertex."""

    vertex: Vertex
    clauses: list[Clause]
    timing: str
    facts: list[str]
    details: str  # its part of EXPLAIN
    critical: bool
    failed: bool = False
    task_rows: Sequence[int] = ()  # what each task read, if there were several


@dataclass(frozen=True)
class Label:
    """An edge. Its label stands in the middle of its line."""

    edge: Edge
    title: str
    keys: list[str]
    facts: list[str]
    frame: int | None  # the one that holds both its ends
    critical: bool

    @property
    def name(self) -> str:
        return f"edge {self.edge.number}"


@dataclass(frozen=True)
class Diagram:
    dag: Dag
    record: RunRecord | None = None
    name: str = ""  # in place of the engine's, in the title

    @property
    def title(self) -> str:
        if self.dag.engine == "mr":
            return f"{self.name or 'mr'}: {analysis.job_summary(self.dag)}"
        return f"{self.name or 'tez'}: one DAG of {counted(len(self.dag.vertices), 'vertex', 'vertices')}"

    @property
    def subtitle(self) -> str:
        trips = sum(edge.on_disk for edge in self.dag.edges)
        parts = [duration(self.record.seconds or 0)] if self.record else []
        if self.record and self.record.failed:
            parts.insert(0, f"failed in {', '.join(self.record.failed)}")
        if trips:
            written = f" ({size(self.record.counters.scratch_bytes_written)})" if self.record else ""
            parts += [counted(analysis.barriers(self.dag), "barrier"), f"{counted(trips, 'trip')} to disk{written}"]
        elif self.dag.edges:
            parts.append("rows stay in memory")
        return " · ".join(parts)

    @cached_property
    def frames(self) -> list[str]:
        """The titles of the frames round mr's jobs and local tasks, in the order that they run."""
        return [analysis.stage_name(stage) for stage in self.dag.prerequisites] if self.dag.job_count else []

    @cached_property
    def frame_of(self) -> dict[str, int]:
        """The place in `frames` of each vertex that is in one."""
        stages = analysis.stages(self.dag).values() if self.frames else ()
        return {vertex.name: place for place, vertices in enumerate(stages) for vertex in vertices}

    @cached_property
    def plan(self) -> Pipelines:
        return Pipelines(self.dag)

    @cached_property
    def critical_path(self) -> list[str]:
        return analysis.critical_path(self.record) if self.record and not self.record.failed else []

    @cached_property
    def boxes(self) -> list[Box]:
        boxes = [self._box(vertex) for vertex in self.dag.vertices]
        if not (record := self.record):
            return boxes
        return [
            replace(box, failed=name in record.failed, task_rows=analysis.task_rows(record.vertices[name]))
            for box in boxes
            for name in [box.vertex.name]
        ]

    @cached_property
    def labels(self) -> list[Label]:
        return [self._label(edge) for edge in self.dag.edges]

    def _box(self, vertex: Vertex) -> Box:
        details = "\n".join([vertex.name, *attribute_lines(StagePlan(self.plan, self.record).vertex(vertex))])
        critical = vertex.name in self.critical_path
        return Box(vertex, clauses(vertex.root, self.plan), *self._figures(vertex), details, critical)

    def _figures(self, vertex: Vertex) -> tuple[str, list[str]]:
        timing, facts = "", [f"about {counted(vertex.estimated_rows, 'row')}"]
        if self.record:
            run = self.record.vertices[vertex.name]
            counters = run.counters
            timing = f"{counted(len(run.tasks), 'task')} · {duration(analysis.elapsed(run))}"
            rows = f"{counted(counters.input_rows, 'row')} in, {count(counters.output_rows)} out"
            facts = [f"{rows} (estimated {count(vertex.estimated_rows)})"]
            if vertex.name in self.record.failed:
                timing = "FAILED"
            elif self.record.failed and run.end is None:
                timing = "stopped" if run.tasks else "not started"
            if shares := analysis.task_rows(run):
                facts.append(f"by task: {rows_by_task(shares)}")
            if counters.spills:
                facts.append(f"{counted(counters.spills, 'spill')} to disk, {size(counters.scratch_bytes_written)}")
        return timing, facts

    def _label(self, edge: Edge) -> Label:
        facts = [edge_traffic(edge, self.record)] if self.record else []
        source, target = self.frame_of.get(edge.source), self.frame_of.get(edge.target)
        critical = (edge.source, edge.target) in pairwise(self.critical_path)
        return Label(edge, *self._caption(edge), facts, source if source == target else None, critical)

    def _caption(self, edge: Edge) -> tuple[str, list[str]]:
        show = self.plan.show
        keys = self.plan.keys(edge)
        sorted_by_keys = [key.column for key in edge.sort_keys] == keys
        title = edge.movement.value
        if edge.on_disk and edge.movement is Movement.FORWARD:
            title = "job output"
        if edge.sort_keys and sorted_by_keys:
            title += ", sorted"
        lines = [f"{'on' if edge.movement is Movement.BROADCAST else 'by'} {show.listed(keys)}"] if keys else []
        if edge.sort_keys and not sorted_by_keys:
            lines.append(f"sorted by {show.order(edge.sort_keys)}")
        return title, lines
