"""Reading cached columns: zones and indexes skip rows, and a column is fetched only for the rows that get to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import polars as pl

from dagengine.runtime.cache.column import ZONE_ROWS, Columns
from dagengine.runtime.cache.index import INDEXES
from dagengine.runtime.memory import Budget
from dagengine.runtime.operators.key_filters import KeyFilter
from dagengine.runtime.operators.project import apply_filter
from formats.interface import Condition
from formats.values.ranges import Range
from planner.cost import selectivity
from planner.cost.selectivity import Spread
from planner.physical.record import Counters
from planner.plan.expressions import Column, Expr
from planner.tuning import Tuning

_ROW = "_row"


@dataclass(frozen=True)
class _Filter:
    columns: frozenset[Column]
    share: float
    cost: float
    apply: Callable[[pl.LazyFrame], pl.LazyFrame]
    keys: pl.Series | None = None  # if it tests that its one column is among these


def read_cached(
    cached: Columns,
    columns: Sequence[Column],
    predicate: Expr | None,
    conditions: Sequence[Condition],
    filters: Sequence[KeyFilter],
    work: Counters,
    budget: Budget,
) -> pl.LazyFrame:
    """`conditions` follow from the predicate and the filters."""
    if not columns:
        work.input_rows += (height := next(iter(cached.values())).info.rows)
        frame = pl.DataFrame(height=height).lazy()
        return frame if predicate is None else apply_filter(frame, predicate)
    tuning = budget.tuning
    whole = pl.DataFrame([cached[column.name].values.alias(column.key) for column in columns])
    zoned = _without_zones_ruled_out(whole, cached, conditions)
    tests = [_key_test(each, tuning) for each in filters]
    if predicate is not None:
        tests.append(_own_test(predicate, cached, tuning))
    if zoned.height >= tuning.cached_scan_min_rows and (found := _from_index(cached, tests, zoned.height, budget)):
        rows, done = found
        work.input_rows += len(rows)
        others = sorted((each for each in tests if each is not done), key=lambda each: each.share)
        return _fetched_late(rows.to_frame(_ROW).lazy(), whole, others, [], in_order=False)
    work.input_rows += zoned.height
    if 0 < zoned.height < whole.height:  # a test of a clustered column has done most of its work
        kept = zoned.height / whole.height
        clustered = {column for column in columns if cached[column.name].zones}
        tests = [replace(t, share=min(t.share / kept, 1)) if t.columns & clustered else t for t in tests]
    tests.sort(key=lambda each: each.cost / max(1 - each.share, 1e-9))
    early, share = 0, 1.0
    while early < len(tests) and share > tuning.gather_max_selectivity:
        share, early = share * tests[early].share, early + 1
    streamed = list({column.key: None for each in tests[:early] for column in each.columns})
    is_selective = share <= tuning.gather_max_selectivity and zoned.height >= tuning.cached_scan_min_rows
    if is_selective and len(tests) > 1 and 0 < len(streamed) < zoned.width:
        return _fetched_late(zoned[streamed].lazy().with_row_index(_ROW), zoned, tests, streamed, in_order=True)
    frame = zoned.lazy()
    for each in tests:
        frame = each.apply(frame)
    return frame


def _key_test(keys: KeyFilter, tuning: Tuning) -> _Filter:
    test = keys.test(pl.col(keys.column.key))
    cost = tuning.range_test_cost if keys.is_run else 1
    return _Filter(keys.column.columns, keys.share, cost, lambda f: f.filter(test), keys.keys if keys.range else None)


def _own_test(predicate: Expr, cached: Columns, tuning: Tuning) -> _Filter:
    spreads = {c: Spread.of(cached[c.name].info.statistics, cached[c.name].info.rows) for c in predicate.columns}
    share, cost = selectivity.apply_filter(predicate, spreads)[0], tuning.range_test_cost * 2 * len(predicate.columns)
    return _Filter(predicate.columns, share, cost, partial(apply_filter, predicate=predicate))


def _from_index(
    cached: Columns, tests: Sequence[_Filter], rows: int, budget: Budget
) -> tuple[pl.Series, _Filter] | None:
    """Return the rows that pass the most selective key filter, and that filter."""
    most = rows * budget.tuning.index_max_selectivity
    for test in sorted(tests, key=lambda each: each.share):
        if test.keys is not None and test.share * (column := cached[next(iter(test.columns)).name]).info.rows <= most:
            known = Range(column.info.statistics.low or 0, column.info.statistics.high or 0)
            index = INDEXES.of(column.values, known, budget.task_bytes, budget.tuning.index_min_uses)
            if index and (found := index.find(test.keys, most * 2)) is not None:
                return found, test
    return None


def _fetched_late(
    frame: pl.LazyFrame, source: pl.DataFrame, tests: Sequence[_Filter], present: list[str], in_order: bool
) -> pl.LazyFrame:
    """`frame` has the numbers of some of the source's rows, and their `present` columns."""
    missing = dict.fromkeys(name for name in source.columns if name not in present)

    def fetch(frame: pl.LazyFrame, names: list[str]) -> pl.LazyFrame:
        for name in names:
            del missing[name]
        return frame.with_columns(pl.lit(source[name]).gather(pl.col(_ROW)) for name in names) if names else frame

    for test in tests:
        frame = test.apply(fetch(frame, [column.key for column in test.columns if column.key in missing]))
    return fetch(frame if in_order else frame.sort(_ROW), list(missing))


def _without_zones_ruled_out(frame: pl.DataFrame, cached: Columns, conditions: Sequence[Condition]) -> pl.DataFrame:
    tests = [_may_hold(each, zones) for each in conditions if (zones := cached[each.column].zones)]
    if not tests:
        return frame
    runs, start = [], 0
    for kept, zones_alike in groupby(map(all, zip(*tests, strict=True))):
        rows = len(list(zones_alike)) * ZONE_ROWS
        runs += [frame.slice(start, rows)] if kept else []
        start += rows
    return pl.concat(runs) if runs else frame.clear()


def _may_hold(condition: Condition, zones: Sequence[tuple[int, int]]) -> list[bool]:
    value = condition.value
    if condition.operator in ("<", "<="):
        return [low <= value for low, _ in zones]
    if condition.operator in (">", ">="):
        return [high >= value for _, high in zones]
    values = value if condition.operator == "in" else (value,)
    return [any(low <= each <= high for each in values) for low, high in zones]
