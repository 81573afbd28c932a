"""The aggregates that tasks compute and merge. Their arguments are columns, never Polars literals."""

from collections.abc import Callable, Sequence

import polars as pl

from formats.types import FLOATS, MAX_PRECISION
from planner.plan.expressions import AggregateCall, Column
from planner.plan.functions import AggregateFunction

Args = Sequence[pl.Expr]


def merged_by(function: Callable[[], AggregateFunction]) -> Callable[[AggregateCall, Column], AggregateCall]:
    return lambda call, partial: AggregateCall(function(), (partial,), call.type)


def _merge_alike(call: AggregateCall, partial: Column) -> AggregateCall:
    return AggregateCall(call.function, (partial,), call.type)


def operand(call: AggregateCall, args: Args) -> pl.Expr:
    return args[0].unique(maintain_order=True) if call.distinct else args[0]


def all_present(args: Args) -> pl.Expr:
    return pl.all_horizontal(arg.is_not_null() for arg in args)


def _count(call: AggregateCall, args: Args) -> pl.Expr:
    if not args:
        count = pl.len()
    elif len(args) == 1:
        count = args[0].drop_nulls().n_unique() if call.distinct else args[0].count()
    elif call.distinct:
        together = pl.struct(arg.alias(str(place)) for place, arg in enumerate(args))
        count = together.filter(all_present(args)).n_unique()
    else:
        count = all_present(args).sum()
    return count.cast(pl.Int64)


def _sum(call: AggregateCall, args: Args) -> pl.Expr:
    values = operand(call, args)
    widened = values if call.args[0].type.dtype == call.type.dtype else values.cast(call.type.dtype)
    # Polars sums no values to 0. The count shares the sum's pass and costs under 5% of it.
    return pl.when(values.count() > 0).then(widened.sum())


def checked_decimal(wrapped: pl.Expr, estimate: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Return a 128-bit sum of unscaled decimals, or NULL past 38 digits. Its sum as doubles shows if it wrapped."""
    limit = pl.lit(10**MAX_PRECISION - 1, dtype=pl.Int128)
    fits = (estimate.abs() < 1.5e38) & wrapped.is_between(-limit, limit)
    return pl.when(fits).then(wrapped).reinterpret(dtype=dtype)


def _wide_sum(call: AggregateCall, args: Args) -> pl.Expr:
    unscaled = operand(call, args).to_physical()
    return checked_decimal(unscaled.sum(), unscaled.cast(pl.Float64).sum(), call.type.dtype)


def _max(call: AggregateCall, args: Args) -> pl.Expr:
    # To Hive NaN is the largest double. Polars' plain min and max both pass over it.
    return args[0].nan_max() if call.type in FLOATS else args[0].max()


def _elements(lists: pl.Expr) -> pl.Expr:
    return lists.explode(empty_as_null=False, keep_nulls=False)


COUNT = AggregateFunction("count", _count, merged_by(lambda: _SUM_OF_COUNTS))
_SUM_OF_COUNTS = AggregateFunction("$sum0", lambda _, args: args[0].sum(), _merge_alike)
SUM = AggregateFunction("sum", _sum, _merge_alike)
# For decimals that can overflow. It gives 0 for no values, so that a partial result of NULL always means overflow.
WIDE_SUM = AggregateFunction("sum", _wide_sum, merged_by(lambda: _SUM_OF_WIDE_SUMS))
_SUM_OF_WIDE_SUMS = AggregateFunction(
    "$wide_sum", lambda call, args: pl.when(args[0].null_count() == 0).then(_wide_sum(call, args)), _merge_alike
)
MIN = AggregateFunction("min", lambda _, args: args[0].min(), _merge_alike)
MAX = AggregateFunction("max", _max, _merge_alike)
ANY_VALUE = AggregateFunction("any_value", lambda _, args: args[0].first(), _merge_alike)

COLLECT_LIST = AggregateFunction(
    "collect_list",
    lambda call, args: operand(call, args).drop_nulls().implode(),
    merged_by(lambda: CONCAT),
    ordered=True,
)
CONCAT = AggregateFunction("concat_lists", lambda _, args: _elements(args[0]).implode(), _merge_alike, ordered=True)
COLLECT_SET = AggregateFunction(
    "collect_set",
    lambda _, args: args[0].drop_nulls().unique(maintain_order=True).implode(),
    merged_by(lambda: _UNION),
    ordered=True,
)
_UNION = AggregateFunction(
    "union_sets", lambda _, args: _elements(args[0]).unique(maintain_order=True).implode(), _merge_alike, ordered=True
)
COLLECT_SORTED = AggregateFunction(
    "collect_sorted",
    lambda call, args: operand(call, args).drop_nulls().implode().list.sort(),
    merged_by(lambda: _MERGE_SORTED),
)
_MERGE_SORTED = AggregateFunction(
    "merge_sorted", lambda _, args: _elements(args[0]).implode().list.sort(), _merge_alike
)
