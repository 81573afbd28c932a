"""ROLLUP, CUBE and GROUPING SETS."""

import polars as pl

from dagengine.runtime.operators.aggregate import apply_aggregate
from dagengine.runtime.operators.project import null_of
from dagengine.runtime.operators.ranges import Ranges
from planner.physical.operators import EdgeInput
from planner.plan.expressions import AggregateCall, Column
from planner.plan.operators import Aggregate, Expand
from planner.tuning import Tuning


def apply_expand(frame: pl.LazyFrame, node: Expand) -> pl.LazyFrame:
    rows = frame.collect().lazy()  # read once, however many sets there are
    return pl.concat(_labelled(rows, node, grouping) for grouping in node.grouping_sets)


def can_roll_up(node: Aggregate, expand: Expand) -> bool:
    """Whether it merges partial results, each of one group of all the keys, in a way that can be repeated."""
    finest = expand.child
    if not isinstance(finest, Aggregate) or set(finest.keys) != set(expand.keys):
        return False
    distinct_sets = len(set(expand.grouping_sets)) == len(expand.grouping_sets)
    return distinct_sets and all(_merges_itself(call, column) for column, call in node.aggregates.items())


def roll_up(finest: pl.DataFrame, node: Aggregate, expand: Expand, tuning: Tuning) -> pl.LazyFrame:
    """Compute each set from the smallest one that has all its keys, instead of all from the finest."""
    merges = {column: AggregateCall(call.function, (column,), call.type) for column, call in node.aggregates.items()}
    partials = [pl.col(next(iter(call.columns)).key).alias(column.key) for column, call in node.aggregates.items()]
    done = {frozenset(expand.keys): finest.select(*(key.key for key in expand.keys), *partials)}
    for grouping in sorted(expand.grouping_sets, key=len, reverse=True):
        if grouping not in done:
            source = min((rows for keys, rows in done.items() if grouping < keys), key=len)
            keys = tuple(key for key in expand.keys if key in grouping)
            regroup = Aggregate(EdgeInput(0, (*keys, *merges)), keys, merges)
            done[grouping] = _grouped(source, regroup, tuning)
    names = [column.key for column in node.output]
    return pl.concat(_labelled(done[each].lazy(), expand, each).select(names) for each in expand.grouping_sets)


def _grouped(rows: pl.DataFrame, node: Aggregate, tuning: Tuning) -> pl.DataFrame:
    return apply_aggregate(rows.lazy(), node, Ranges(lambda _: rows), tuning).collect()


def _merges_itself(call: AggregateCall, column: Column) -> bool:
    if not call.function.merge or call.distinct or [type(arg) for arg in call.args] != [Column]:
        return False
    return call.args[0].type == call.type and call.function.merge(call, column).function is call.function


def _labelled(rows: pl.LazyFrame, node: Expand, grouping: frozenset[Column]) -> pl.LazyFrame:
    number = sum(1 << place for place, key in enumerate(reversed(node.keys)) if key not in grouping)
    grouping_id = pl.lit(number, node.grouping_id.type.dtype).alias(node.grouping_id.key)
    return rows.with_columns(grouping_id, *(null_of(key) for key in node.keys if key not in grouping))
