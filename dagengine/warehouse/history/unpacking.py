"""The diagram of a run in the history."""

from dataclasses import dataclass, field, fields
from typing import Any

from formats.table import Table
from planner.explain.diagram import Box, Diagram
from planner.explain.runs import vertex_facts
from planner.physical.dag import Dag, Edge, Vertex, VertexKind
from planner.physical.operators import Movement
from planner.physical.record import Counters, EdgeRecord, RunRecord, TaskRecord, VertexRecord
from planner.plan.operators import Scan, Union

_COUNTERS = {counter.name for counter in fields(Counters)}


@dataclass(frozen=True)
class StoredDiagram(Diagram):
    """Its DAG has no operators, so the words for them come from the history."""

    words: dict[str, Any] = field(default_factory=dict)

    def _box(self, vertex: Vertex) -> Box:
        clauses, details = self.words["boxes"][vertex.name]
        return Box(vertex, clauses, *self._figures(vertex), details, vertex.name in self.critical_path)

    def _caption(self, edge: Edge) -> tuple[str, list[str]]:
        title, keys = self.words["labels"].get(str(edge.number), (edge.movement.value, []))
        return title, keys


def unpack_record(run: dict[str, Any]) -> RunRecord:
    vertices, runs = [], {}
    for name, job, estimate, tables, _, task_count, ready, tasks in run["vertices"]:
        scans = tuple(Scan(Table("", table, ()), table, (), ()) for table in tables)
        vertices.append(Vertex(name, VertexKind(name.split()[0]), Union(scans, ()), estimate, job))
        runs[name] = VertexRecord(task_count, ready, [_task(*task) for task in tasks])
    edges, traffic = [], {}
    for number, source, target, movement, on_disk, *measured in run["edges"]:
        edges.append(Edge(number, source, target, Movement(movement), (), on_disk=on_disk))
        traffic[number] = EdgeRecord(*measured)
    dag = Dag(run["engine"], tuple(vertices), tuple(edges), parallel_jobs=run.get("parallel_jobs", False))
    record = RunRecord(dag, *run["totals"])
    record.vertices, record.edges, record.failed = runs, traffic, run.get("failed", [])
    return record


def unpack_diagram(run: dict[str, Any], name: str = "") -> StoredDiagram:
    record = unpack_record(run)
    return StoredDiagram(record.dag, record, name, run.get("words") or _outline(run, record))


def _task(index: int, start: float, end: float | None, counters: dict[str, Any]) -> TaskRecord:
    return TaskRecord(index, start, end, counters=Counters(**{n: v for n, v in counters.items() if n in _COUNTERS}))


def _outline(run: dict[str, Any], record: RunRecord) -> dict[str, Any]:
    """Words for a run that was stored without any."""
    boxes: dict[str, Any] = {}
    for name, _, _, tables, kinds, *_ in run["vertices"]:
        sources = [("FROM", source) for source in (*tables, *(edge.source for edge in record.dag.inputs[name]))]
        steps = ", ".join(kind for kind in kinds if kind not in ("Scan", "EdgeInput"))
        facts = [f"{title} {value}" for title, value in vertex_facts(record.dag.vertex(name), record).items() if value]
        boxes[name] = [[*sources, ("THEN", steps or "send on")], "\n".join([name, *facts, f"operators: {steps}"])]
    return {"plan": "\n\n".join(details for _, details in boxes.values()), "boxes": boxes, "labels": {}}
