"""Finds the varied settings that make no difference to a statement, whose times would differ only by noise."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum
from itertools import combinations
from typing import NamedTuple

from formats.table import Partition, Table
from planner.physical.dag import Dag
from planner.physical.record import RunRecord
from planner.plan.expressions import Column, Expr
from planner.plan.operators import Operator
from planner.settings import Setting, execution, optimizer

# These act only through the plan and the way that it is cut into tasks. Any other setting that is read may matter.
_SHAPING = {each.name for each in vars(optimizer).values() if isinstance(each, Setting)} - {optimizer.CHECK_PLANS.name}
_SHAPING |= {
    each.name
    for each in (
        execution.REDUCERS,
        execution.MAP_TASKS,
        execution.BYTES_PER_REDUCER,
        execution.MAX_REDUCERS,
        execution.SPLIT_BYTES,
    )
}


class Trace(NamedTuple):
    """One side's run."""

    settings: Mapping[str, str]
    names_read: frozenset[str]  # of the settings that the statement looked at
    record: RunRecord


def settings_without_effect(traces: Sequence[Trace]) -> list[str]:
    shapes = [_run_shape(trace.record) for trace in traces]

    def matters(name: str) -> bool:
        if name not in _SHAPING and any(name in trace.names_read for trace in traces):
            return True
        return any(
            first_shape != second_shape and {**first.settings, name: ""} == {**second.settings, name: ""}
            for (first, first_shape), (second, second_shape) in combinations(zip(traces, shapes, strict=True), 2)
        )

    varied = [name for name in traces[0].settings if len({trace.settings[name] for trace in traces}) > 1]
    return [name for name in varied if not matters(name)]


def plan_shape(dag: Dag) -> object:
    """Equal for two DAGs that do the same. EXPLAIN will not do, as it hides some rewrites."""
    return _shape(dag, {})


def _run_shape(record: RunRecord) -> object:
    """Equal for two runs of the same plan in the same tasks."""
    tasks = [
        sorted((task.index, task.counters.table_bytes_read) for task in vertex.tasks)
        for vertex in record.vertices.values()
    ]
    return plan_shape(record.dag), tasks, [len(edge.partition_rows) for edge in record.edges.values()]


def _shape(value: object, numbers: dict[int, int]) -> object:
    """Spell a plan out as plain values. Each plan has its own columns, so they are numbered as they are met."""
    if isinstance(value, Expr | Operator):
        if id(value) in numbers:
            return numbers[id(value)]
        numbers[id(value)] = len(numbers)
    match value:
        case None | str() | bytes() | int() | float() | Enum():
            return repr(value)
        case Column():
            return value.type
        case Table():
            return value.full_name
        case Partition():
            return value.values
        case Mapping():
            return _shape(list(value.items()), numbers)
        case tuple() | list():
            return [_shape(item, numbers) for item in value]
        case frozenset():
            return sorted(str(_shape(item, numbers)) for item in value)
    parts = [getattr(value, field.name) for field in fields(value)] if is_dataclass(value) else []
    return type(value), _shape(parts, numbers)
