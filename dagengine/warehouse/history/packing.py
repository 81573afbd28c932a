"""A run as plain values. `unpacking` makes a diagram of them again."""

from typing import Any

from planner.physical.dag import Vertex
from planner.physical.record import RunRecord, TaskRecord
from planner.plan.operators import Scan, children_first


def pack_run(record: RunRecord) -> dict[str, Any]:
    """The DAG's shape and all that was measured. Of the operators, only their kinds."""
    edges = [(edge, record.edges[edge.number]) for edge in record.dag.edges]
    return {
        "engine": record.dag.engine,
        "parallel_jobs": record.dag.parallel_jobs,
        "totals": [record.planning_seconds, record.seconds, record.peak_edge_bytes],
        "failed": record.failed,
        "vertices": [_vertex(vertex, record) for vertex in record.dag.vertices],
        "edges": [
            [e.number, e.source, e.target, e.movement.value, e.on_disk, run.rows, run.bytes, run.partition_rows]
            for e, run in edges
        ],
    }


def describe_run(record: RunRecord) -> dict[str, Any]:
    """What EXPLAIN and a diagram say of the operators and keys."""
    from planner.explain.diagram import Diagram
    from planner.explain.stages import StagePlan
    from planner.explain.text import tree_lines

    diagram = Diagram(record.dag, record)
    return {
        "plan": "\n".join(tree_lines(StagePlan(diagram.plan, record).tree())),
        "boxes": {box.vertex.name: [box.clauses, box.details] for box in diagram.boxes},
        "labels": {label.edge.number: [label.title, label.keys] for label in diagram.labels},
    }


def _vertex(vertex: Vertex, record: RunRecord) -> list[Any]:
    run, nodes = record.vertices[vertex.name], children_first(vertex.root)
    tables = [node.table.name for node in nodes if isinstance(node, Scan)]
    kinds = [type(node).__name__ for node in nodes]
    tasks = [_task(task) for task in run.tasks]
    return [vertex.name, vertex.job, vertex.estimated_rows, tables, kinds, run.task_count, run.ready, tasks]


def _task(task: TaskRecord) -> list[Any]:
    return [task.index, task.start, task.end, {name: value for name, value in vars(task.counters).items() if value}]
