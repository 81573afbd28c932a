"""Which failures deserve another attempt."""

import errno

from dagengine.errors import AttemptError, ExecutionError
from dagengine.runtime.task import Task
from formats.errors import HiveError
from planner.dag.graph import Vertex
from planner.settings import Settings
from planner.settings.capacity import ATTEMPTS

_PASSING = (errno.EIO, errno.ESTALE)


def may_pass(error: BaseException) -> bool:
    """Whether the fault lies with a machine or the network, rather than with the query or its data."""
    cause = error.__cause__
    broken = isinstance(cause, OSError) and cause.errno in _PASSING
    return broken or isinstance(error, AttemptError) or isinstance(cause, ConnectionError | TimeoutError | MemoryError)


def raise_unless_retried(error: HiveError, vertex: Vertex, task: Task, attempt: int, settings: Settings) -> None:
    if not may_pass(error):
        raise error
    if attempt >= settings[ATTEMPTS]:
        raise ExecutionError(f"Task {task.index} of {vertex.name} failed in attempt {attempt}: {error}") from error
