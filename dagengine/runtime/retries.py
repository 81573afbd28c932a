"""Which failures deserve another attempt."""

from dagengine.errors import AttemptError, ExecutionError
from dagengine.runtime.task import Task
from formats.errors import HiveError, OutageError
from planner.physical.dag import Vertex
from planner.settings import Settings
from planner.settings.capacity import ATTEMPTS


def raise_unless_retried(error: HiveError, vertex: Vertex, task: Task, attempt: int, settings: Settings) -> None:
    if not isinstance(error, AttemptError | OutageError):  # by type, as Polars drops an error's cause
        raise error
    if attempt >= settings[ATTEMPTS]:
        raise ExecutionError(f"Task {task.index} of {vertex.name} failed in attempt {attempt}: {error}") from error
