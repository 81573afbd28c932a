"""What a run record says beyond its counters: critical path, skew, overlap and waiting."""

from collections.abc import Sequence

from planner.explain.quantities import counted
from planner.physical.dag import Dag, Stage, Vertex
from planner.physical.record import RunRecord, VertexRecord


def stages(dag: Dag) -> dict[Stage, list[Vertex]]:
    """The vertices of each stage, in the order in which the stages run."""
    grouped: dict[Stage, list[Vertex]] = {stage: [] for stage in dag.prerequisites}
    for vertex in dag.vertices:
        grouped[vertex.stage].append(vertex)
    return grouped


def stage_name(stage: Stage) -> str:
    return f"Job {stage.job}" if stage.after_local_tasks else "Local task"


def local_tasks(dag: Dag) -> int:
    """Hive prepares all the small sides of one job's map joins in one local task."""
    return len({vertex.job for vertex in dag.vertices if vertex.is_local})


def job_summary(dag: Dag) -> str:
    if not dag.job_count:
        return "no job, only a fetch"
    local = local_tasks(dag)
    return counted(dag.job_count, "job") + (f" and {counted(local, 'local task')}" if local else "")


def barriers(dag: Dag) -> int:
    """How often all work must stop before any more starts: between mr's stages, and between a job's phases."""
    return len({(vertex.stage, vertex.is_reducer) for vertex in dag.vertices}) - 1 if dag.engine == "mr" else 0


def elapsed(vertex: VertexRecord) -> float:
    """A vertex that a LIMIT cut short has no `end`, so go by the tasks that finished."""
    return max((task.end for task in vertex.tasks if task.end is not None), default=_start(vertex)) - _start(vertex)


def critical_path(record: RunRecord) -> list[str]:
    """The chain of vertices, each the last that the next had to wait for, that ends when the run does."""
    candidates = [vertex for vertex in record.dag.vertices if record.vertices[vertex.name].tasks]
    path: list[str] = []
    while candidates:
        last = max(reversed(candidates), key=lambda vertex: _end(record.vertices[vertex.name]))
        path.insert(0, last.name)
        sources = {edge.source for edge in record.dag.inputs[last.name]}
        awaited = record.dag.prerequisites[last.stage]
        candidates = [
            vertex
            for vertex in record.dag.vertices
            if record.vertices[vertex.name].tasks and (vertex.name in sources or vertex.stage in awaited)
        ]
    return path


def task_rows(vertex: VertexRecord) -> list[int]:
    """The rows that each task read, where there are several."""
    tasks = sorted(vertex.tasks, key=lambda task: task.index)
    return [task.counters.input_rows for task in tasks] if len(tasks) > 1 else []


def skew(rows: Sequence[int]) -> float | None:
    """The largest share over the mean share, where there are several."""
    return max(rows) * len(rows) / sum(rows) if len(rows) > 1 and any(rows) else None


def overlap_seconds(record: RunRecord) -> float:
    """How long two or more vertices were running at once."""
    started = [vertex for vertex in record.vertices.values() if vertex.tasks]
    events = sorted([(_start(vertex), 1) for vertex in started] + [(_end(vertex), -1) for vertex in started])
    total, running, previous = 0.0, 0, 0.0
    for time, change in events:
        total += (time - previous) * (running > 1)
        running, previous = running + change, time
    return total


def waiting_seconds(record: RunRecord) -> float:
    """How long vertices whose inputs were complete waited to start, summed."""
    ready = [(run.start, run.ready) for run in record.vertices.values()]
    return sum(max(start - since, 0) for start, since in ready if start is not None and since is not None)


def _start(vertex: VertexRecord) -> float:
    return vertex.start or 0.0


def _end(vertex: VertexRecord) -> float:
    return _start(vertex) + elapsed(vertex)
