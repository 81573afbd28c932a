"""Left, semi and anti joins with a condition besides their keys, where a left row meets at most one right row.

Such a join is a plain one followed by a test, so it need not list all pairs and then look for the rows that had none.
"""

from dataclasses import replace

import polars as pl

from dagengine.runtime.operators.project import apply_filter
from formats.types import DATE, FLOATS, STRING, TIMESTAMP, is_complex, is_numeric
from planner.algebra.predicates import conjunction, conjuncts, is_call
from planner.functions import call
from planner.functions.lowering import lower_all
from planner.physical.operators import HashJoin
from planner.plan.expressions import Call, Column, Expr, needs_guard, walk
from planner.plan.operators import JoinKind

_MATCHED, _VALUE = "_matched", "_value"


def can_test_after(join: HashJoin) -> bool:
    """Whether the join has a condition that does no harm on rows whose keys have no match."""
    if join.kind in (JoinKind.INNER, JoinKind.FULL) or join.condition is None or not join.condition.deterministic:
        return False
    return not any(isinstance(part, Call) and needs_guard(part) for part in walk(join.condition))


def without_condition(join: HashJoin) -> HashJoin:
    return replace(join, kind=JoinKind.INNER if join.kind is JoinKind.SEMI else JoinKind.LEFT, condition=None)


def apply_condition(joined: pl.LazyFrame, join: HashJoin, found: pl.Expr | None = None) -> pl.LazyFrame:
    """Finish the join from the rows of `without_condition`. `found` says where the keys matched, if NULLs do not."""
    assert join.condition is not None
    if join.kind is JoinKind.SEMI:
        return apply_filter(joined, join.condition)
    joined, (holds,) = lower_all(joined, [join.condition])
    matched = holds.fill_null(False) if found is None else holds.fill_null(False) & found
    if join.kind is JoinKind.ANTI:
        return joined.filter(~matched)
    kept = (pl.when(_MATCHED).then(column.key).alias(column.key) for column in join.right.output)
    return joined.with_columns(matched.alias(_MATCHED)).with_columns(kept).drop(_MATCHED)


def reduce_to_extremes(right: pl.DataFrame, join: HashJoin) -> tuple[pl.DataFrame, HashJoin] | None:
    """Leave one right row for each key, if the join only asks whether one has a greater, smaller or other value.

    Some value of `b.x` is above `a.x` exactly if the greatest is. Some value differs if the least or the greatest does.
    """
    if join.kind is JoinKind.LEFT or any(is_complex(key.right.type) for key in join.keys):
        return None
    theirs, parts = join.right.produces, conjuncts(join.condition)
    reading = [part for part in parts if not part.columns.isdisjoint(theirs)]
    if len(reading) != 1 or not is_call(comparison := reading[0], "<", "<=", ">", ">=", "<>"):
        return None
    is_first = not comparison.args[0].columns.isdisjoint(theirs)
    value, other = comparison.args if is_first else reversed(comparison.args)
    is_ordered = is_numeric(value.type) or value.type in (DATE, TIMESTAMP, STRING)
    if not (is_ordered and value.columns <= theirs and other.columns.isdisjoint(theirs)):
        return None

    rows, (lowered,) = lower_all(right.lazy(), [value])
    rows, values = rows.with_columns(lowered.alias(_VALUE)), pl.col(_VALUE)
    least, greatest = values.min(), values.nan_max() if value.type in FLOATS else values.max()  # NaN is above all
    if is_call(comparison, "<>"):
        needed = [least, greatest]
    else:
        needed = [greatest if is_call(comparison, ">", ">=") == is_first else least]
    columns = [Column("extreme", value.type) for _ in needed]
    extremes = [extreme.alias(column.key) for extreme, column in zip(needed, columns, strict=True)]
    if keys := list(dict.fromkeys(key.right.key for key in join.keys)):
        rows = rows.drop_nulls(list({key.right.key for key in join.keys if not key.null_safe}))
    reduced = rows.group_by(keys).agg(extremes) if keys else rows.select(extremes)

    tests: list[Expr] = [comparison.with_args((each, other) if is_first else (other, each)) for each in columns]
    test = call("or", *tests) if len(tests) > 1 else tests[0]
    condition = conjunction(test if part is comparison else part for part in parts)
    return reduced.collect(), replace(join, condition=condition)
