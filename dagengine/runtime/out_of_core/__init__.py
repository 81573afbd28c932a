"""Running a task whose input does not fit in memory.

Most operators stream, and Polars spills simple groupings. Every other operator is run on parts of its
input that do fit, by the in-memory code, and is replaced in the pipeline by a stream of the results.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate

import polars as pl

from dagengine.runtime.memory import limit_polars_disk
from dagengine.runtime.operators.inputs import InMemory, Streamed
from dagengine.runtime.operators.join import holds_left_side
from dagengine.runtime.operators.streams import Batches, lazy
from dagengine.runtime.out_of_core.aggregates import aggregate_by_key, aggregate_in_parts, is_left_to_polars
from dagengine.runtime.out_of_core.context import Rows, SpillContext
from dagengine.runtime.out_of_core.joins import join_in_parts
from dagengine.runtime.out_of_core.sorts import sort_in_parts
from dagengine.runtime.out_of_core.windows import window_in_parts
from dagengine.runtime.task import Attempt
from planner.physical.operators import EdgeInput, FinalAggregate, RuntimeFilter
from planner.plan.immutable import converted
from planner.plan.operators import Aggregate, Expand, Join, Operator, Sort, Window, map_children


def in_parts(attempt: Attempt, node: Operator, batches: Batches) -> Batches:
    """Run an operator whose first input has outgrown memory on the way to it. A join's other input fits."""
    attempt.outgrown.set()
    limit_polars_disk(attempt.task.budget)
    context = SpillContext(attempt, in_parts)
    assumed_bytes = context.tuning.unknown_input_budgets * context.task_bytes
    rows = Rows(node.children[0].output, assumed_bytes, lambda: batches, is_kept=False)
    match node:
        case Join(right=InMemory(frame=frame) as right):
            return join_in_parts(context, node, rows, context.keep([frame], right.columns))
        case Aggregate():
            return aggregate_in_parts(context, node, rows)
        case Window():
            return window_in_parts(context, node, rows)
        case Sort():
            return sort_in_parts(context, node.keys, rows)
    return context.apply_to_chunks(node, rows)


class OutOfCoreTask:
    def __init__(self, attempt: Attempt) -> None:
        limit_polars_disk(attempt.task.budget)
        self._attempt = attempt
        self._input = task_input = attempt.task.input
        self._context = SpillContext(attempt, in_parts)
        edges = sorted(task_input.blocks, key=task_input.edge_bytes)
        totals = accumulate(map(task_input.edge_bytes, edges))
        self._large = {edge for edge, total in zip(edges, totals, strict=True) if total > self._context.task_bytes}

    def batches(self, node: Operator) -> Iterator[pl.DataFrame]:
        return self._context.run(replace(self._attempt, task=replace(self._attempt.task, root=self._fitted(node))))

    def _fitted(self, node: Operator) -> Operator:
        context = self._context
        most_for_polars = context.tuning.polars_spill_max_budgets * context.task_bytes
        match node:
            case EdgeInput() if node.edge in self._large:
                results = self._rows(node).read
            case RuntimeFilter() if node.edge in self._large:
                return self._fitted(node.child)
            case Join(right=EdgeInput(edge=edge)) if edge in self._large or (
                holds_left_side(node) and self._is_large(node.left)
            ):
                results = partial(join_in_parts, context, node, self._rows(node.left), self._rows(node.right))
            case FinalAggregate(child=EdgeInput(edge=edge)) if (
                node.keys and is_left_to_polars(node) and self._input.edge_bytes(edge) > most_for_polars
            ):
                results = partial(aggregate_by_key, context, converted(node, Aggregate), self._rows(node.child))
            case Aggregate() if context.groups_by_chunk(node) or (
                not is_left_to_polars(node) and self._is_large(node.child)
            ):
                results = partial(aggregate_in_parts, context, node, self._rows(node.child))
            case Window() if self._is_large(node.child):
                results = partial(window_in_parts, context, node, self._rows(node.child))
            case Sort(limit=None) if self._is_large(node.child):
                results = partial(sort_in_parts, context, node.keys, self._rows(node.child))
            case Expand() if self._is_large(node.child):
                results = partial(context.apply_to_chunks, node, self._rows(node.child))
            case _:
                return map_children(node, self._fitted)
        return Streamed(node.output, lazy(results, node.output))

    def _is_large(self, node: Operator) -> bool:
        return self._input.bytes_under(node) > self._context.task_bytes

    def _rows(self, node: Operator) -> Rows:
        if not isinstance(node, EdgeInput):
            return Rows(node.output, self._input.bytes_under(node), partial(self.batches, node), is_kept=False)
        edge, blocks = self._attempt.task.input_edges[node.edge], self._input.blocks.get(node.edge, ())
        self._attempt.counters.input_rows += sum(block.rows for block in blocks)
        names = {old.key: new.key for old, new in zip(edge.columns, node.columns, strict=True)}

        def read() -> Iterator[pl.DataFrame]:
            return (frame.rename(names) for block in blocks for frame in self._context.read(block))

        rows = Rows(node.columns, self._input.edge_bytes(node.edge), read, is_kept=True)
        keys = [replace(key, column=node.columns[edge.columns.index(key.column)]) for key in edge.sort_keys]
        return replace(rows, read=partial(sort_in_parts, self._context, keys, rows)) if keys else rows
