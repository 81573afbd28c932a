"""Joins. The right side is in memory; the left streams."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import polars as pl

from dagengine.runtime.operators.lookup import Probe, lookup_join
from dagengine.runtime.operators.project import apply_filter, null_of
from dagengine.runtime.operators.ranges import Packing, Range, is_whole
from formats.types import FLOATS, VOID
from planner.functions.lowering import lower
from planner.plan.expressions import Column, Expr
from planner.plan.operators import Join, JoinKey, JoinKind
from planner.rules.predicates import conjunction, conjuncts, is_call

Rows = pl.LazyFrame | pl.DataFrame
Watch = Callable[[pl.LazyFrame], pl.LazyFrame]
How = Literal["inner", "left", "full", "semi", "anti"]
_HOW: dict[JoinKind, How] = {
    JoinKind.INNER: "inner",
    JoinKind.LEFT: "left",
    JoinKind.FULL: "full",
    JoinKind.SEMI: "semi",
    JoinKind.ANTI: "anti",
}
_FEWEST_ROWS_TO_SORT = 200  # against fewer, trying every pair is as fast, and keeps the order


def apply_join(left: Rows, right: pl.DataFrame, join: Join, probe: Probe, watch: Watch) -> pl.LazyFrame:
    """Rows that may outnumber the left side's go through `watch`."""
    if not join.keys or any(key.null_safe or not is_whole(key.left) for key in join.keys):
        return _general_join(left, right, join, watch)
    if len(join.keys) > 1:
        left, right, join = _with_packed_key(left, right, join, probe.ranges)
        probe = replace(probe, ranges=None)
    exact = join.kind is JoinKind.INNER or (join.condition is None and join.kind is not JoinKind.FULL)
    if len(join.keys) == 1 and exact and not (isinstance(left, pl.DataFrame) and left.height * 4 < right.height):
        frame = lookup_join(left.lazy(), right, join, probe)
        if frame is not None:
            return frame if join.condition is None else apply_filter(frame, join.condition)
    return _general_join(left, right, join, watch)


def _with_packed_key(
    left: Rows, right: pl.DataFrame, join: Join, probed: Sequence[Range] | None
) -> tuple[Rows, pl.DataFrame, Join]:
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


def _general_join(left: Rows, right: pl.DataFrame, join: Join, watch: Watch) -> pl.LazyFrame:
    if join.kind is JoinKind.INNER:
        return _matches(left, right, join, watch)
    if join.condition is None and join.keys:
        return watch(_hash_join(left, right, join, _HOW[join.kind]))
    if join.condition is None and join.kind is not JoinKind.FULL:
        return watch(_unconditional(left.lazy(), right, join))
    return _with_residual(left.lazy().collect(), right, join, watch)


def _matches(left: Rows, right: pl.DataFrame, join: Join, watch: Watch) -> pl.LazyFrame:
    conditions = conjuncts(join.condition)
    if join.keys:
        pairs = watch(_hash_join(left, right, join, "inner"))
    elif right.height == 1:
        pairs = _cross(left.lazy(), right, join)
    elif right.height > _FEWEST_ROWS_TO_SORT and (bounds := [c for c in conditions if _is_inequality(c, join)]):
        pairs = watch(left.lazy().join_where(right.lazy(), *map(lower, bounds)))
        conditions = [each for each in conditions if each not in bounds]
    else:
        pairs = watch(_cross(left.lazy(), right, join))
    return pairs if (residual := conjunction(conditions)) is None else apply_filter(pairs, residual)


def _is_inequality(condition: Expr, join: Join) -> bool:
    """Whether it compares a column of each side in a way that Polars can join on by sorting."""
    if not is_call(condition, "<", "<=", ">", ">=") or condition.args[0].type in FLOATS:
        return False
    sides = {arg in join.left.produces for arg in condition.args}
    return len(sides) == 2 and all(isinstance(arg, Column) for arg in condition.args)


def _hash_join(left: Rows, right: pl.DataFrame, join: Join, how: How) -> pl.LazyFrame:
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


def _cross(left: pl.LazyFrame, right: pl.DataFrame, join: Join) -> pl.LazyFrame:
    if right.height == 1:  # a scalar subquery: as constants, its values can filter a scan
        return left.with_columns(pl.lit(column).first().alias(column.name) for column in right)
    # A frame of no columns would lose its rows.
    left, others = left.with_columns(_left=pl.lit(False)), right.lazy().with_columns(_right=pl.lit(False))
    pairs = left.join(others, how="cross", maintain_order="left_right" if join.keep_order else "none")
    return pairs.drop("_left", "_right")


def _unconditional(left: pl.LazyFrame, right: pl.DataFrame, join: Join) -> pl.LazyFrame:
    if join.kind is not JoinKind.LEFT:
        return left if bool(right.height) == (join.kind is JoinKind.SEMI) else left.head(0)
    return _cross(left, right, join) if right.height else left.with_columns(map(null_of, join.right.output))


def _with_residual(left: pl.DataFrame, right: pl.DataFrame, join: Join, watch: Watch) -> pl.LazyFrame:
    """Find the matching pairs as an inner join does, then use row numbers to see which rows had none."""
    left, right = left.with_row_index("_left_row"), right.with_row_index("_right_row")
    pairs = _matches(left, right, join, watch)
    names = [column.key for column in join.output]
    if join.kind in (JoinKind.SEMI, JoinKind.ANTI):
        matched = pairs.select("_left_row")
        return left.lazy().join(matched, on="_left_row", how=_HOW[join.kind], maintain_order="left").drop("_left_row")
    found = pairs.select(*names, "_left_row", "_right_row").collect().lazy()
    parts = [found, left.lazy().join(found, on="_left_row", how="anti")]
    if join.kind is JoinKind.FULL:
        parts.append(right.lazy().join(found, on="_right_row", how="anti"))
    rows = pl.concat(parts, how="diagonal")
    if join.keep_order:
        rows = rows.sort("_left_row", "_right_row", nulls_last=True)
    return rows.select(*names, "_left_row").drop("_left_row")
