"""Joins. The right side is in memory; the left streams."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, get_args

import polars as pl

from dagengine.runtime.memory import Budget
from dagengine.runtime.operators.lookup import Probe, lookup_join
from dagengine.runtime.operators.project import apply_filter, null_of
from dagengine.runtime.operators.ranges import Packing, is_whole
from dagengine.runtime.operators.single_match import (
    apply_condition,
    can_test_after,
    reduce_to_extremes,
    without_condition,
)
from dagengine.runtime.operators.streams import Batches, lazy, lazy_frame, regrouped, whole_if_fits
from formats.types import FLOATS, VOID
from formats.values.ranges import Range
from formats.values.sizes import size_of
from planner.algebra.predicates import conjunction, conjuncts, is_call
from planner.functions.lowering import lower
from planner.physical.operators import HashJoin
from planner.plan.expressions import Column, Expr
from planner.plan.operators import Join, JoinKey, JoinKind

Rows = pl.LazyFrame | pl.DataFrame
Watch = Callable[[pl.LazyFrame], pl.LazyFrame]
How = Literal["inner", "left", "full", "semi", "anti"]
_HOW: dict[JoinKind, How] = {JoinKind[how.upper()]: how for how in get_args(How)}
_SAMPLED_ROWS = 1000
_PAIR_BYTES = 16  # for its row numbers
_LEFT_ROW, _RIGHT_ROW = "_left_row", "_right_row"


def holds_left_side(join: Join) -> bool:
    """Whether the join operator keeps its left rows, or its matches, in memory."""
    return join.kind is JoinKind.FULL or (join.kind is not JoinKind.INNER and join.condition is not None)


def apply_join(
    left: Rows, right: pl.DataFrame, join: HashJoin, probe: Probe, watch: Watch, budget: Budget
) -> pl.LazyFrame:
    """Rows that may outnumber the left side's go through `watch`. Only as many are held as the budget allows."""
    if (tests_after := can_test_after(join)) and (reduced := reduce_to_extremes(right, join)):
        right, join = reduced
        return apply_condition(apply_join(left, right, without_condition(join), probe, watch, budget), join)
    if not join.keys or any(key.null_safe or not is_whole(key.left) for key in join.keys):
        return _general_join(left, right, join, watch, budget)
    if len(join.keys) > 1:
        left, right, join = _with_packed_key(left, right, join, probe.ranges)
        probe = replace(probe, ranges=None)
    exact = join.kind is JoinKind.INNER or (join.condition is None and join.kind is not JoinKind.FULL)
    is_left_small = isinstance(left, pl.DataFrame) and left.height * 4 < right.height
    if len(join.keys) == 1 and (exact or tests_after) and not is_left_small:
        frame = lookup_join(left.lazy(), right, join if exact else without_condition(join), probe, budget.tuning)
        if frame is not None and tests_after:
            return apply_condition(frame, join, found=pl.col(join.keys[0].right.key).is_not_null())
        if frame is not None:
            return frame if join.condition is None else apply_filter(frame, join.condition)
    return _general_join(left, right, join, watch, budget)


def _with_packed_key(
    left: Rows, right: pl.DataFrame, join: HashJoin, probed: Sequence[Range] | None
) -> tuple[Rows, pl.DataFrame, HashJoin]:
    """Replace several integer keys by one, if they fit."""
    ranges = [Range.of(right[key.right.key]) for key in join.keys]
    if probed:
        ranges = [Range(min(a.low, b.low), max(a.high, b.high)) for a, b in zip(ranges, probed, strict=True)]
    if (packing := Packing.of(ranges)) is None:
        return left, right, join
    probe = packing.pack([key.left for key in join.keys], keep_nulls=False)
    if not probed:
        bounded = zip(join.keys, ranges, strict=True)
        probe = pl.when(pl.col(key.left.key).to_physical().is_between(r.low, r.high) for key, r in bounded).then(probe)
    built = packing.pack([key.right for key in join.keys], keep_nulls=False)
    key = JoinKey(Column("key", packing.type), Column("key", packing.type))
    right = right.with_columns(built.alias(key.right.key))
    return left.with_columns(probe.alias(key.left.key)), right, replace(join, keys=(key,))


def _general_join(left: Rows, right: pl.DataFrame, join: HashJoin, watch: Watch, budget: Budget) -> pl.LazyFrame:
    if join.kind is JoinKind.INNER:
        return _matches(left, right, join, watch, budget)
    if join.condition is None and join.keys:
        return watch(_hash_join(left, right, join, _HOW[join.kind]))
    if join.condition is None and join.kind is not JoinKind.FULL:
        return watch(_unconditional(left.lazy(), right, join))
    return _with_residual(left.lazy().collect(), right, join, watch, budget)


def _matches(left: Rows, right: pl.DataFrame, join: HashJoin, watch: Watch, budget: Budget) -> pl.LazyFrame:
    conditions, is_large = conjuncts(join.condition), right.height > budget.tuning.inequality_join_min_rows
    if join.keys:
        pairs = watch(_hash_join(left, right, join, "inner"))
    elif right.height == 1:
        pairs = _cross(left.lazy(), right, join)
    elif is_large and (bounds := [c for c in conditions if _is_inequality(c, join)]):
        pairs = watch(_inequality_join(left.lazy(), right, bounds, budget))
        conditions = [each for each in conditions if each not in bounds]
    else:
        pairs = watch(_cross(left.lazy(), right, join))
    return pairs if (residual := conjunction(conditions)) is None else apply_filter(pairs, residual)


def _is_inequality(condition: Expr, join: HashJoin) -> bool:
    """Whether it compares a column of each side in a way that Polars can join on by sorting."""
    if not is_call(condition, "<", "<=", ">", ">=") or condition.args[0].type in FLOATS:
        return False
    sides = {arg in join.left.produces for arg in condition.args}
    return len(sides) == 2 and all(isinstance(arg, Column) for arg in condition.args)


def _inequality_join(left: pl.LazyFrame, right: pl.DataFrame, bounds: Sequence[Expr], budget: Budget) -> pl.LazyFrame:
    """Polars streams the pairs for one inequality, but may hold them all for several. So those get few rows at once."""

    def pairs(rows: Rows, others: pl.DataFrame = right) -> pl.LazyFrame:
        return rows.lazy().join_where(others.lazy(), *map(lower, bounds))

    def batches() -> Batches:
        for rows in regrouped(left.collect_batches(), budget.task_bytes):
            width = size_of(rows) // rows.height + size_of(right) // right.height + _PAIR_BYTES
            step = rows.height
            if width * rows.height * right.height > budget.task_bytes:
                ours, theirs = (
                    side.sample(min(side.height, _SAMPLED_ROWS), seed=seed) for seed, side in enumerate((rows, right))
                )
                share = (pairs(ours, theirs).select(pl.len()).collect().item() + 1) / (ours.height * theirs.height)
                step = max(int(budget.task_bytes / (width * right.height * share)), 1)
            yield from (pairs(part).collect() for part in rows.iter_slices(step))

    return pairs(left) if len(bounds) == 1 else lazy_frame(batches, pairs(left).collect_schema())


def _hash_join(left: Rows, right: pl.DataFrame, join: HashJoin, how: How) -> pl.LazyFrame:
    left_keys = [pl.col(key.left.key) for key in join.keys]
    right_keys = [pl.col(key.right.key) for key in join.keys]
    null_safe = any(key.null_safe for key in join.keys)
    for place, key in enumerate(join.keys):
        if key.left.type == VOID:
            left_keys[place], right_keys[place] = left_keys[place].cast(pl.Int8), right_keys[place].cast(pl.Int8)
    if null_safe and (plain := [key for key in join.keys if not key.null_safe]):
        # Polars matches NULLs in all keys or in none, so one more key keeps apart those that must not match.
        left_keys.append(pl.any_horizontal(pl.col(key.left.key).is_null() for key in plain).cast(pl.Int8))
        right_keys.append(-pl.any_horizontal(pl.col(key.right.key).is_null() for key in plain).cast(pl.Int8))
    build_left = isinstance(left, pl.DataFrame) and left.height < right.height and not join.keep_order
    # Copies cost nothing, and Polars refuses a key that repeats, as in `a.x = b.x AND a.x = b.y`.
    names = [f"_key{place}" for place in range(len(left_keys))]
    joined = (
        left.lazy()
        .with_columns(map(pl.Expr.alias, left_keys, names))
        .join(
            right.lazy().with_columns(map(pl.Expr.alias, right_keys, names)),
            left_on=names,
            right_on=names,
            how=how,
            nulls_equal=null_safe,
            coalesce=True,
            maintain_order="left_right" if join.keep_order else "none",
            build_side="prefer_left" if build_left else "prefer_right",
        )
    )
    return joined.drop(names)


def _cross(left: pl.LazyFrame, right: pl.DataFrame, join: HashJoin) -> pl.LazyFrame:
    if right.height == 1:  # a scalar subquery: as constants, its values can filter a scan
        return left.with_columns(pl.lit(column).first().alias(column.name) for column in right)
    # A frame of no columns would lose its rows.
    left, others = left.with_columns(_left=pl.lit(False)), right.lazy().with_columns(_right=pl.lit(False))
    pairs = left.join(others, how="cross", maintain_order="left_right" if join.keep_order else "none")
    return pairs.drop("_left", "_right")


def _unconditional(left: pl.LazyFrame, right: pl.DataFrame, join: HashJoin) -> pl.LazyFrame:
    if join.kind is not JoinKind.LEFT:
        return left if bool(right.height) == (join.kind is JoinKind.SEMI) else left.head(0)
    return _cross(left, right, join) if right.height else left.with_columns(map(null_of, join.right.output))


def _with_residual(
    left: pl.DataFrame, right: pl.DataFrame, join: HashJoin, watch: Watch, budget: Budget
) -> pl.LazyFrame:
    """Find the matching pairs as an inner join does, then use row numbers to see which rows had none."""
    left, right = left.with_row_index(_LEFT_ROW), right.with_row_index(_RIGHT_ROW)
    pairs = _matches(left, right, join, watch, budget)
    if join.kind in (JoinKind.SEMI, JoinKind.ANTI):
        matched = pairs.select(_LEFT_ROW).unique()
        return left.lazy().join(matched, on=_LEFT_ROW, how=_HOW[join.kind], maintain_order="left").drop(_LEFT_ROW)
    names = [column.key for column in join.output]
    pairs = pairs.select(*names, _LEFT_ROW, _RIGHT_ROW)
    sides = {_LEFT_ROW: left, _RIGHT_ROW: right} if join.kind is JoinKind.FULL else {_LEFT_ROW: left}
    batches = _then_unmatched(pairs, sides)
    most = budget.task_bytes if join.keep_order else min(budget.task_bytes, budget.tuning.join_buffer_bytes)
    rows = whole_if_fits(batches, most, budget.tuning.join_ordered_rows * join.keep_order)
    if not isinstance(rows, pl.DataFrame):
        return lazy(lambda: rows, join.output)
    frame = rows.lazy().sort(_LEFT_ROW, _RIGHT_ROW, nulls_last=True) if join.keep_order else rows.lazy()
    return frame.select(*names, _LEFT_ROW).drop(_LEFT_ROW)


def _then_unmatched(pairs: pl.LazyFrame, sides: Mapping[str, pl.DataFrame]) -> Batches:
    """Yield the pairs, then each side's rows that were in none, with NULLs. `sides` is keyed by row number column."""
    unmatched = {number: pl.ones(rows.height, pl.UInt8, eager=True) for number, rows in sides.items()}
    for batch in pairs.collect_batches():
        for number, flags in unmatched.items():
            flags.scatter(batch[number], 0)
        yield batch
    empty = pl.DataFrame(schema=pairs.collect_schema())
    for number, rows in sides.items():
        yield pl.concat([empty, rows.filter(unmatched[number] == 1)], how="diagonal")[empty.columns]
