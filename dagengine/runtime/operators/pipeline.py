"""A task's operator tree as one lazy Polars frame. It is built once the inputs exist, so it knows their sizes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from threading import Event

import polars as pl

from dagengine.runtime.cancellation import check_cancelled
from dagengine.runtime.edges import concatenate, no_rows, receive, sort_rows
from dagengine.runtime.exiting import stop_at_exit
from dagengine.runtime.operators.aggregate import apply_aggregate
from dagengine.runtime.operators.dimensions import number_dimensions
from dagengine.runtime.operators.generate import apply_generate
from dagengine.runtime.operators.grouping_sets import apply_expand, can_roll_up, roll_up
from dagengine.runtime.operators.inputs import InMemory, Streamed
from dagengine.runtime.operators.join import apply_join, holds_left_side
from dagengine.runtime.operators.key_filters import KeyFilter, worthwhile
from dagengine.runtime.operators.lookup import Probe
from dagengine.runtime.operators.project import apply_filter, apply_project, null_of
from dagengine.runtime.operators.ranges import Ranges
from dagengine.runtime.operators.ranking import prefilter_by_rank
from dagengine.runtime.operators.scan import read_scan
from dagengine.runtime.operators.streams import BATCH_ROWS, Batches, batch_bytes, lazy, whole_if_fits
from dagengine.runtime.operators.top_n import first_keys, up_to_threshold
from dagengine.runtime.task import Attempt
from formats.read import decoded_bytes
from formats.types import ArrayType
from planner.algebra.partitions import partition_columns
from planner.algebra.projections import select
from planner.cost.estimates import row_bytes
from planner.functions.lowering import lower_all
from planner.physical.operators import EdgeInput, FinalAggregate, HashJoin, KeyOrder, RuntimeFilter, TwoPassTopN
from planner.plan.cached import CachedScan
from planner.plan.expressions import Column, Expr
from planner.plan.operators import (
    Aggregate,
    Expand,
    Fetch,
    Filter,
    Generate,
    Join,
    Limit,
    Operator,
    Process,
    Project,
    Scan,
    Sort,
    Transform,
    Unary,
    Union,
    Values,
    Window,
    Write,
    walk,
)

_FILE_BYTES_PER_ROW = 50
_WIDE_ROW_BYTES = 2000
_BATCHES_PER_CHECK = 10_000
_MOST_CHECKS = 500
# Filters are pushed and joins are ordered already. Only a file's reader still gains from being handed a filter.
_FROM_FILES = pl.QueryOptFlags(join_order=False)
_FROM_MEMORY = pl.QueryOptFlags(join_order=False, predicate_pushdown=False)

# Runs an operator part by part, given its first input's rows.
InParts = Callable[[Attempt, Operator, Batches], Batches]


class Pipeline:
    def __init__(self, attempt: Attempt, in_parts: InParts) -> None:
        self._attempt, self._in_parts = attempt, in_parts
        self._task, self._tuning = attempt.task, attempt.task.budget.tuning
        self.optimizations = _FROM_FILES if self._task.input.splits else _FROM_MEMORY
        self._received: dict[int, pl.DataFrame] = {}
        self._ranges = Ranges(self._input)
        self._built_filters: dict[RuntimeFilter, KeyFilter] = {}
        self._key_filters: list[KeyFilter] = []  # those that scans apply
        self.multipliers = 0  # how many of its operators may give more rows than they read

    @property
    def is_small(self) -> bool:
        """Whether the built frame can be collected whole at no cost in memory or in time to the first row."""
        if self.multipliers or any(isinstance(leaf, Scan) for leaf in self._task.input.in_memory):
            return False
        scanned = sum(split.length for split in self._task.input.all_splits)
        decoded = (
            decoded_bytes(scan.table, splits, [column.name for column in scan.columns])
            for scan, splits in self._task.input.splits.items()
        )
        return scanned < self._tuning.unstreamed_file_bytes and sum(decoded) < self._tuning.unstreamed_decoded_bytes

    def build(self) -> pl.LazyFrame:
        frame = self._lower(self._task.root)
        del self._ranges  # it refers back to this, and the cycle would keep the task's input in memory
        return frame

    def _lower(self, node: Operator) -> pl.LazyFrame:
        match node:
            case EdgeInput():
                return self._input(node).lazy()
            case Streamed():
                return node.frame
            case Scan() | RuntimeFilter() | Filter(child=Scan() | RuntimeFilter()):
                return self._scan(node)
            case Values():
                rows = node.rows if node in self._task.input.in_memory else ()
                columns = [pl.Series(c.key, [row[i] for row in rows], c.type.dtype) for i, c in enumerate(node.columns)]
                return (pl.DataFrame(columns) if columns else pl.DataFrame(height=len(rows))).lazy()
            case Union():
                branches = [(self._lower(b), dict(zip(node.columns, b.output, strict=True))) for b in node.inputs]
                return pl.concat([apply_project(frame, items) for frame, items in branches])
            case Process():
                from dagengine.runtime.operators.process import apply_process

                self.multipliers += 1
                return apply_process([self._lower(child) for child in node.inputs], node, self._attempt.stop)
            case HashJoin():
                return self._join(node)
            case Aggregate():
                return self._aggregate(node)
            case TwoPassTopN() if not self._task.batch_size:
                firsts = first_keys(self._lower(node.child), node).collect(optimizations=self.optimizations)
                return self._unary(node, self._lower(up_to_threshold(node, firsts.to_series())))
            case Window() | Expand() | Sort(limit=None):
                held = self._held(node.child)
                return self._unary(node, held) if isinstance(held, pl.LazyFrame) else self._outgrown(node, held)
            case KeyOrder():
                return self._key_order(node)
        assert isinstance(node, Unary), node
        return self._unary(node, self._lower(node.child))

    def _held(self, node: Operator, least_rows: int = 0) -> pl.LazyFrame | Batches:
        """Lower the input of an operator that holds all of it. Give batches if it proves too large for that.

        The size of the task's input is known to fit, but says nothing of what a join or an explode makes of it.
        """
        before = self.multipliers
        frame = self._lower(node)
        if self.multipliers == before or self._task.batch_size:
            return frame
        stop_at_exit(self._attempt.stop)
        frame = apply_project(frame, {column: column for column in node.output})
        batches = chain([no_rows(node.output)], frame.collect_batches(optimizations=self.optimizations))
        rows = whole_if_fits(batches, self._task.budget.task_bytes, least_rows)
        return rows.lazy() if isinstance(rows, pl.DataFrame) else rows

    def _outgrown(self, node: Operator, rows: Batches) -> pl.LazyFrame:
        return lazy(partial(self._in_parts, self._attempt, node, rows), node.output)

    def _generate(self, frame: pl.LazyFrame, node: Generate) -> pl.LazyFrame:
        read = _columns_read_above(node, self._task.root)
        used = [column for column in node.child.output if column in read]
        most = None if self._task.batch_size else batch_bytes(self._task.budget.task_bytes)
        frame = self._multiplied(apply_generate(frame, node, used, most))
        return frame.with_columns(null_of(column) for column in node.child.output if column not in read)

    def _window(self, frame: pl.LazyFrame, node: Window) -> pl.LazyFrame:
        from dagengine.runtime.operators.window import apply_window, window_batches
        from dagengine.runtime.operators.window.lists import makes_lists

        frame = prefilter_by_rank(frame, node, self._tuning) if node.limit else frame
        rows = frame.collect(optimizations=self.optimizations)
        if not (rows.height and any(map(makes_lists, node.calls.values()))):
            return apply_window(rows, node, self._tuning).lazy()
        max_bytes = self._task.budget.task_bytes
        results = whole_if_fits(window_batches(rows, node, max_bytes, self._tuning), batch_bytes(max_bytes))
        if isinstance(results, pl.DataFrame):
            return results.lazy()
        return self._multiplied(lazy(lambda: results, node.output))

    def _cut_for(self, node: Project, frame: pl.LazyFrame) -> pl.LazyFrame:
        """Shorten the batches of a projection that makes far wider rows, where a usual batch of them would not fit."""
        width, most = row_bytes(node.output), self._task.budget.task_bytes
        if width < max(_WIDE_ROW_BYTES, 2 * row_bytes(node.child.output)) or width * BATCH_ROWS <= most:
            return frame
        stop_at_exit(self._attempt.stop)
        rows, narrow = batch_bytes(most) // width + 1, apply_project(frame, {each: each for each in node.child.output})
        batches = partial(narrow.collect_batches, chunk_size=rows, optimizations=self.optimizations)
        return self._multiplied(lazy(batches, node.child.output))

    def _unary(self, node: Unary, frame: pl.LazyFrame) -> pl.LazyFrame:
        match node:
            case Filter():
                return apply_filter(frame, node.predicate)
            case Project():
                return apply_project(self._cut_for(node, frame), node.items)
            case Expand():
                return apply_expand(frame, node)
            case Sort():
                frame = sort_rows(frame, node.keys)
                return frame if node.limit is None else frame.head(node.limit)
            case Limit():
                return frame.slice(node.offset, node.count)
            case Generate():
                return self._generate(frame, node)
            case Window():
                return self._window(frame, node)
            case Transform():
                from dagengine.runtime.operators.transform import apply_transform

                self.multipliers += 1
                return apply_transform(frame, node, self._attempt.stop)
            case Fetch() | Write():
                return frame.select(pl.col(c.key).alias(f"_{i}") for i, c in enumerate(node.child.output))
        raise AssertionError(f"{type(node).__name__} is not a physical operator")

    def _edge(self, number: int) -> pl.DataFrame:
        if number not in self._received:
            blocks = self._task.input.blocks.get(number, ())
            self._received[number] = receive(blocks, self._task.input_edges[number], self._attempt.counters)
            self._attempt.counters.input_rows += self._received[number].height
        return self._received[number]

    def _input(self, node: EdgeInput) -> pl.DataFrame:
        if isinstance(node, InMemory):
            return node.frame
        frame, edge = self._edge(node.edge), self._task.input_edges[node.edge]
        if edge.columns == node.columns:
            return frame
        return frame.rename({old.key: new.key for old, new in zip(edge.columns, node.columns, strict=True)})

    def _scan(self, node: Operator) -> pl.LazyFrame:
        predicate: Expr | None = None
        if isinstance(node, Filter):
            predicate, node = node.predicate, node.child
        filters = []
        while isinstance(node, RuntimeFilter):
            filters.append(self._key_filter(node))
            node = node.child
        if not isinstance(node, Scan):  # rows that another vertex has scanned
            frame = self._lower(node)
            self._key_filters += (filters := worthwhile(filters, self._tuning))
            for each in filters:
                frame = frame.filter(each.test(pl.col(each.column.key)))
            return frame if predicate is None else apply_filter(frame, predicate)
        counters = self._attempt.counters
        if self._task.batch_size:
            # Readers choose their own batches, so the rows are decoded first and then cut to size.
            decoded = read_scan(node, self._task, None, (), counters).collect()
            counters.input_rows += 0 if isinstance(node, CachedScan) else decoded.height
            frame = self._rebatched(decoded, self._task.batch_size)
            return frame if predicate is None else apply_filter(frame, predicate)
        filters = worthwhile(filters, self._tuning, partition_columns(node))
        self._key_filters += filters
        pushed = predicate if predicate is not None and predicate.deterministic else None
        frame = read_scan(node, self._task, pushed, filters, counters)
        if not isinstance(node, CachedScan):
            frame = self._watched(frame, counts=True)
        elif self._task.count_batches or node.rows >= self._tuning.cancellable_cached_rows:
            frame = self._watched(frame, force=True)
        return frame if predicate is None or pushed is not None else apply_filter(frame, predicate)

    def _rebatched(self, decoded: pl.DataFrame, size: int) -> pl.LazyFrame:
        """Check for cancellation between stretches of batches, since a check of each would be most of its cost."""
        stretch = size * max(_BATCHES_PER_CHECK, decoded.height // (size * _MOST_CHECKS))
        frame = decoded.lazy()
        if decoded.width and decoded.height > stretch:
            stretches = decoded.iter_slices(stretch)
            frame = pl.concat(part for rows in stretches for part in (_check(rows, self._attempt.stop), rows.lazy()))
        return self._watched(frame, force=True) if self._task.count_batches else frame

    def _watched(
        self, frame: pl.LazyFrame, counts: bool = False, force: bool = False, passes_filters: bool = True
    ) -> pl.LazyFrame:
        """Check for cancellation at each batch, which is the only way to stop Polars."""
        stop, counters = self._attempt.stop, self._attempt.counters
        count_batches = self._task.count_batches and (counts or force)

        def watch(batch: pl.DataFrame) -> pl.DataFrame:
            check_cancelled(stop)
            if counts:
                counters.input_rows += batch.height
            if count_batches and batch.height:
                counters.batches += 1
                counters.batch_rows += batch.height
                counters.largest_batch = max(counters.largest_batch, batch.height)
            return batch

        return frame.map_batches(
            watch,
            streamable=True,
            projection_pushdown=True,
            predicate_pushdown=passes_filters and not count_batches,
            slice_pushdown=True,
            validate_output_schema=False,
        )

    def _join(self, join: HashJoin) -> pl.LazyFrame:
        assert isinstance(join.right, EdgeInput)
        left: pl.DataFrame | pl.LazyFrame | Batches
        if isinstance(join.left, EdgeInput):
            left = self._input(join.left)
        else:
            left = self._held(join.left) if holds_left_side(join) else self._lower(join.left)
        if not isinstance(left, pl.DataFrame | pl.LazyFrame):
            right = InMemory(join.right.edge, join.right.columns, self._input(join.right))
            return self._outgrown(replace(join, right=right), left)
        edge, probed = join.right.edge, self._ranges.of_all(join.left, [key.left for key in join.keys])
        filtered = len(join.keys) == 1 and any(each.serves(edge, join.keys[0]) for each in self._key_filters)
        watch = partial(self._multiplied, greatly=not join.keys)
        probe = Probe(probed, self._streamed_rows(join.left), filtered, self._task.input.all_splits)
        return apply_join(left, self._input(join.right), join, probe, watch, self._task.budget)

    def _multiplied(self, frame: pl.LazyFrame, greatly: bool = False) -> pl.LazyFrame:
        self.multipliers += 1
        return frame if self._task.batch_size and not greatly else self._watched(frame, passes_filters=False)

    def _aggregate(self, node: Aggregate) -> pl.LazyFrame:
        blocks = self._task.input.blocks.get(node.child.edge, ()) if isinstance(node.child, EdgeInput) else ()
        if isinstance(node, FinalAggregate) and len(blocks) == 1 and blocks[0].grouped:
            partials = {column: next(iter(call.columns)) for column, call in node.aggregates.items()}
            return apply_project(self._lower(node.child), {**{key: key for key in node.keys}, **partials})
        expand, least_rows = node.child, self._tuning.rollup_min_rows
        if isinstance(expand, Expand) and self._streamed_rows(expand) >= least_rows and can_roll_up(node, expand):
            if not isinstance(rows := self._held(expand.child), pl.LazyFrame):
                expanded = Streamed(expand.output, self._outgrown(expand, rows))
                return self._aggregate(node.with_children(expanded))
            if (finest := rows.collect(optimizations=self.optimizations)).height:
                return roll_up(finest, node, expand, self._tuning)
        grouping, numbered = number_dimensions(node, self._input, self._streamed_rows(node), self._tuning)
        keeps_values = any(call.distinct or isinstance(call.type, ArrayType) for call in node.aggregates.values())
        if keeps_values and not isinstance(grouping.child, EdgeInput):
            read = frozenset().union(*(expr.columns for expr in grouping.expressions))
            grouping = grouping.with_children(select(grouping.child, [c for c in grouping.child.output if c in read]))
        rows = self._held(grouping.child) if keeps_values else self._lower(grouping.child)
        frame = self._grouped(rows, grouping) if isinstance(rows, pl.LazyFrame) else self._outgrown(grouping, rows)
        if not numbered:
            return frame
        frame = frame.with_columns(key for each in numbered for key in each.restored())
        return frame.select(column.key for column in node.output)

    def _grouped(self, rows: pl.LazyFrame, node: Aggregate) -> pl.LazyFrame:
        count = max(self._streamed_rows(node), int(sum(self._task.input.rows.values())))
        if count >= self._tuning.dense_min_rows and not self._task.batch_size:
            from dagengine.runtime.operators.dense_aggregate import can_be_dense, dense_aggregate

            if can_be_dense(node, self._ranges, self._tuning):
                stop_at_exit(self._attempt.stop)
                groups = partial(
                    dense_aggregate, rows, count, node, self._ranges, self._task.budget, self.optimizations
                )
                if self.multipliers or self._task.is_out_of_core:
                    return lazy(groups, node.output)
                return concatenate(list(groups()) or [no_rows(node.output)]).lazy()
        return apply_aggregate(rows, node, self._ranges, self._tuning)

    def _streamed_rows(self, node: Operator) -> int:
        """Guess how many rows stream through the operator, from the sizes of its inputs and key filters."""
        if isinstance(node, CachedScan):
            return node.rows
        if isinstance(node, Scan):
            return sum(split.length for split in self._task.input.splits.get(node, ())) // _FILE_BYTES_PER_ROW
        if isinstance(node, EdgeInput):
            return self._edge(node.edge).height
        rows = sum(map(self._streamed_rows, node.children[:1] if isinstance(node, Join) else node.children))
        return int(rows * min(1, self._key_filter(node).share)) if isinstance(node, RuntimeFilter) else rows

    def _key_filter(self, node: RuntimeFilter) -> KeyFilter:
        if node not in self._built_filters:
            keys = self._edge(node.edge)[node.source.key]
            self._built_filters[node] = KeyFilter(node.column, node.edge, keys, node.values)
        return self._built_filters[node]

    def _key_order(self, node: KeyOrder) -> pl.LazyFrame:
        rows = sum(block.rows for blocks in self._task.input.blocks.values() for block in blocks)
        if node.most_rows is not None and rows > node.most_rows:
            return self._lower(node.child)
        frame = self._lower(node.child) if node.most_rows is None else self._held(node.child, node.most_rows)
        if not isinstance(frame, pl.LazyFrame):
            batches = frame
            return lazy(lambda: batches, node.output)
        frame, keys = lower_all(frame, node.keys)
        return frame.sort(keys, maintain_order=True)


def _columns_read_above(node: Operator, root: Operator) -> set[Column]:
    below, read = set(walk(node)), set(root.output)
    for each in walk(root):
        if each not in below:
            read.update(*(expr.columns for expr in each.expressions))
            read.update(*(branch.output for branch in each.children if isinstance(each, Union)))
    return read


def _check(rows: pl.DataFrame, stop: Event) -> pl.LazyFrame:
    """Return a frame of none of the rows, which fails if it is read after the task was cancelled."""

    def check(batch: pl.DataFrame) -> pl.DataFrame:
        check_cancelled(stop)
        return batch.clear()

    return rows.head(1).lazy().map_batches(check, streamable=True, predicate_pushdown=False, slice_pushdown=False)
