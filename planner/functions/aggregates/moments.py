"""The primitive behind variance, covariance and regression: the sum of (x - mean x) * (y - mean y).

It is kept about the means, never as raw sums of products, which cancel. A variance is the comoment of x with itself.
"""

from collections.abc import Sequence

import polars as pl

from formats.types import BIGINT, DOUBLE, Field, StructType
from planner.functions.primitive_aggregates import merge_alike, merged_by, operand
from planner.plan.expressions import AggregateCall, AggregateFunction, Expr

_NAMES = ("count", "mean_x", "mean_y", "comoment")
STATE = StructType(tuple(Field(name, BIGINT if name == "count" else DOUBLE) for name in _NAMES))


def comoment(x: Expr, y: Expr, distinct: bool = False) -> Expr:
    """Aggregate two doubles that are NULL in the same rows. The result is NULL when there are no values."""
    return AggregateCall(COMOMENT, (x,) if x == y else (x, y), STATE, distinct)


def parts(state: pl.Expr) -> list[pl.Expr]:
    return [state.struct.field(name) for name in _NAMES]


def _state(count: pl.Expr, *doubles: pl.Expr) -> pl.Expr:
    values = (count.cast(pl.Int64), *doubles)
    return pl.when(count > 0).then(pl.struct(map(pl.Expr.alias, values, _NAMES)))


def _is_constant(values: pl.Expr) -> pl.Expr:
    # corr and regr_slope are NULL for a constant, so its spread must be exactly 0, however its mean is rounded.
    return values.nan_max() - values.min() == 0


def _lower(call: AggregateCall, args: Sequence[pl.Expr]) -> pl.Expr:
    x = operand(call, args)
    y = args[1] if len(args) > 1 else x
    covariance = pl.cov(x, y, ddof=0) if len(args) > 1 else x.var(ddof=0)
    mean_x, mean_y = (pl.when(_is_constant(v)).then(v.min()).otherwise(v.mean()) for v in (x, y))
    spread = pl.when(_is_constant(x) | _is_constant(y) | (x.count() == 1)).then(0.0).otherwise(covariance * x.count())
    return _state(x.count(), mean_x, mean_y, spread)


def _merge(call: AggregateCall, args: Sequence[pl.Expr]) -> pl.Expr:
    count, x, y, spread = parts(args[0])
    mean_x, mean_y = (pl.when(_is_constant(v)).then(v.min()).otherwise((v * count).sum() / count.sum()) for v in (x, y))
    between = pl.when(count.count() > 1).then((count * (x - mean_x) * (y - mean_y)).sum()).otherwise(0.0)
    return _state(count.sum(), mean_x, mean_y, spread.sum() + between)


def of_row(*args: pl.Expr) -> pl.Expr:
    return _state(args[0].is_not_null().cast(pl.Int64), args[0], args[-1], pl.lit(0.0))


def combine(left: pl.Expr, right: pl.Expr) -> pl.Expr:
    """Merge two states in each row, for window frames."""
    (left_count, left_x, left_y, left_spread), (right_count, right_x, right_y, right_spread) = parts(left), parts(right)
    count, step_x, step_y = left_count + right_count, right_x - left_x, right_y - left_y
    share = right_count / count
    spread = left_spread + right_spread + step_x * step_y * left_count * share
    return pl.coalesce(_state(count, left_x + step_x * share, left_y + step_y * share, spread), left, right)


COMOMENT = AggregateFunction("comoment", _lower, merged_by(AggregateFunction("merge_comoments", _merge, merge_alike)))
