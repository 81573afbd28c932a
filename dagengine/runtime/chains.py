"""Sending several one-task vertices to a cluster together, since a round trip costs more than a small task does."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from dagengine.runtime.edges import ShuffleBlock
from dagengine.runtime.splitting import InputSplitter, Sent
from dagengine.runtime.task import Task
from planner.physical.dag import Vertex
from planner.plan.cached import CachedScan
from planner.plan.operators import Scan, walk
from planner.tuning import Tuning

_NOT_YET_MADE = [[ShuffleBlock((), 0, 0)]]


def chain(
    first: Vertex,
    task: Task,
    waiting: Iterable[Vertex],
    sent: Sent,
    splitter: InputSplitter,
    tasks_of: Callable[[Vertex, Sent], list[Task]],
) -> Task:
    """Return a vertex's only task, followed by those of the waiting vertices that need no other task to end first."""
    dag, tuning, chained = splitter.dag, task.budget.tuning, dict[str, Task]()
    inputs, homes = dict(sent), set(_large_tables(first, tuning))
    leaving = {edge.number for edge in dag.outputs[first.name]}
    inputs |= dict.fromkeys(leaving, _NOT_YET_MADE)
    for vertex in waiting:
        edges = {edge.number for edge in dag.inputs[vertex.name]}
        if not leaving or len(chained) == tuning.max_chained_tasks:
            break
        if vertex.stage != first.stage or not edges <= inputs.keys():
            continue
        tables = set(_large_tables(vertex, tuning))
        if len(homes | tables) > 1 or (vertex.is_reducer and splitter.partition_count(vertex) > 1):
            continue
        if not dag.outputs[vertex.name] and leaving - edges:
            continue  # the driver fetches all that a last task has made, and a write must not be made again
        tasks = tasks_of(vertex, inputs)
        is_light = not tables and tasks[0].input.bytes < tuning.replicated_table_bytes
        if len(tasks) == 1 and (is_light or (edges & leaving and tasks[0].input.bytes <= task.budget.task_bytes)):
            chained[vertex.name] = tasks[0]
            homes |= tables
            made = {edge.number for edge in dag.outputs[vertex.name]}
            leaving, inputs = leaving - edges | made, inputs | dict.fromkeys(made, _NOT_YET_MADE)
    return replace(task, chained=chained)


def is_tiny(scan: Scan, tuning: Tuning) -> bool:
    columns = scan.cached.values() if isinstance(scan, CachedScan) else ()
    return all(column.file_bytes < tuning.replicated_table_bytes for column in columns)


def _large_tables(vertex: Vertex, tuning: Tuning) -> Iterator[str]:
    """Yield the cached tables that are too large to copy to a second worker."""
    return (node.table.full_name for node in walk(vertex.root) if isinstance(node, Scan) and not is_tiny(node, tuning))
