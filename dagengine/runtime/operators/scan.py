"""Reading a table's splits, with the filters that can skip parts of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import polars as pl

from dagengine.runtime.operators.lookup import is_among
from dagengine.runtime.operators.ranges import Range, is_whole
from dagengine.runtime.task import Share
from formats.read import Condition, read_splits
from formats.splits import Split
from planner.dag.record import Counters
from planner.functions.lowering import lower, lower_all
from planner.plan.expressions import Column, Expr, Literal
from planner.plan.operators import JoinKey, Scan
from planner.plan.resident import ZONE_ROWS, ResidentColumn
from planner.rules.predicates import conjuncts, is_call
from planner.rules.prune_partitions import partition_columns, partition_frame
from planner.rules.selectivity import comparison_with_constant

# A key filter costs about as much as a join's probe, so it must drop most rows to pay.
_MOST_KEPT = 0.6
_SHARP = 0.05  # a filter that keeps less goes before the query's own conditions


@dataclass(frozen=True, eq=False)
class KeyFilter:
    """The only values of a column that a later join can match."""

    column: Column
    edge: int
    keys: pl.Series
    distinct: float  # in the column, by estimate

    @cached_property
    def share(self) -> float:
        """Of the rows, those that it keeps. Keys that repeat make this too high."""
        return len(self.keys) / self.distinct

    def serves(self, edge: int, key: JoinKey) -> bool:
        return (self.edge, self.column, self.keys.name) == (edge, key.left, key.right.key)


def read_scan(
    scan: Scan, share: Share, predicate: Expr | None, filters: Sequence[KeyFilter], work: Counters
) -> pl.LazyFrame:
    splits = share.splits.get(scan, [])
    if (
        splits
        and scan.table.partition_columns
        and (by_partition := [each for each in filters if each.column in partition_columns(scan)])
    ):
        splits = _matching_partitions(scan, splits, by_partition)
        filters = [each for each in filters if each not in by_partition]
    if not (splits or scan in share.in_memory) or any(each.keys.null_count() == len(each.keys) for each in filters):
        return pl.LazyFrame(schema={column.key: column.type.dtype for column in scan.columns})
    if scan.resident:
        cached = _read_cached(scan, scan.resident, [*_conditions(predicate), *_key_ranges(filters)])
        work.input_rows += cached.height
        return _filtered(cached.lazy(), predicate, filters, {})
    work.table_bytes_read += sum(split.length for split in splits)
    names = list(dict.fromkeys(column.name for column in scan.columns))
    frame = read_splits(scan.table, splits, names, [*_key_ranges(filters), *_conditions(predicate)])
    # Only under a column's own name does a reader apply a filter as it decodes.
    stored: dict[Expr, pl.Expr] = {column: _by_name(column.name) for column in scan.columns}
    frame = _filtered(frame, predicate, filters, stored)
    return frame.select(stored[column].alias(column.key) for column in scan.columns) if names else frame


def _by_name(name: str) -> pl.Expr:
    """`pl.col` would take `*` and `^...$` as patterns."""
    return pl.selectors.by_name(name).as_expr() if name.startswith(("*", "^")) else pl.col(name)


def _filtered(
    frame: pl.LazyFrame, predicate: Expr | None, filters: Sequence[KeyFilter], stored: Mapping[Expr, pl.Expr]
) -> pl.LazyFrame:
    conditions = [is_among(lower(each.column, stored), each.keys) for each in filters]
    if filters and filters[0].share < _SHARP:
        frame = frame.filter(conditions.pop(0))
    if predicate is not None:
        frame, own = lower_all(frame, [predicate], stored)
        conditions = own + conditions
    for condition in conditions:
        frame = frame.filter(condition)
    return frame


def _read_cached(scan: Scan, resident: Mapping[str, ResidentColumn], conditions: Sequence[Condition]) -> pl.DataFrame:
    """Return the cached rows, but for the zones that a condition rules out."""
    if not scan.columns:
        return pl.DataFrame(height=scan.resident_rows)
    frame = pl.DataFrame([resident[column.name].values.alias(column.key) for column in scan.columns])
    tests = [
        [_may_hold(each, *zone) for zone in zones] for each in conditions if (zones := resident[each.column].zones)
    ]
    if not tests:
        return frame
    runs, start = [], 0
    for kept, zones_alike in groupby(map(all, zip(*tests, strict=True))):
        rows = len(list(zones_alike)) * ZONE_ROWS
        runs += [frame.slice(start, rows)] if kept else []
        start += rows
    return pl.concat(runs) if runs else frame.clear()


def _may_hold(condition: Condition, low: int, high: int) -> bool:
    values = condition.value if condition.operator == "in" else (condition.value,)
    above, below = condition.operator not in ("<", "<="), condition.operator not in (">", ">=")
    return any((not above or high >= value) and (not below or low <= value) for value in values)


def _key_ranges(filters: Sequence[KeyFilter]) -> Iterator[Condition]:
    for each in filters:
        if is_whole(each.column):
            keys = Range.of(each.keys)
            yield Condition(each.column.name, ">=", keys.low)
            yield Condition(each.column.name, "<=", keys.high)


def _matching_partitions(scan: Scan, splits: Sequence[Split], filters: Sequence[KeyFilter]) -> list[Split]:
    partitions = partition_frame(scan, partition_columns(scan))
    kept = partitions.filter(is_among(lower(each.column), each.keys) for each in filters).collect()["index"]
    values = {scan.partitions[index].values for index in kept}
    return [split for split in splits if split.partition.values in values]


def worthwhile(scan: Scan, filters: Sequence[KeyFilter]) -> list[KeyFilter]:
    """Return the filters that will drop enough rows, the sharpest first."""
    kept = [each for each in filters if each.share <= _MOST_KEPT or each.column in partition_columns(scan)]
    return sorted(kept, key=lambda each: each.share)


def _conditions(predicate: Expr | None) -> Iterator[Condition]:
    for part in conjuncts(predicate):
        if (found := comparison_with_constant(part)) and isinstance(found[0], Column):
            if found[2].value is not None:
                yield Condition(found[0].name, found[1], found[2].value)
        elif is_call(part, "in") and isinstance(column := part.args[0], Column):
            values = [arg.value for arg in part.args[1:] if isinstance(arg, Literal) and arg.value is not None]
            if len(values) == len(part.args) - 1:
                yield Condition(column.name, "in", tuple(values))
