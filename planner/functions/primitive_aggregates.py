"""The aggregates that tasks compute and merge. Their arguments are columns, never Polars literals."""

from collections.abc import Callable, Sequence

import polars as pl

from formats.types import FLOATS, MAX_PRECISION
from planner.plan.expressions import AggregateCall, AggregateFunction, Column, ScalarFunction

Args = Sequence[pl.Expr]


def merged_by(function: AggregateFunction) -> Callable[[AggregateCall, Column], AggregateCall]:
    return lambda call, partial: AggregateCall(function, (partial,), call.type)


def merge_alike(call: AggregateCall, partial: Column) -> AggregateCall:
    return AggregateCall(call.function, (partial,), call.type)


def operand(call: AggregateCall, args: Args) -> pl.Expr:
    return args[0].unique(maintain_order=True) if call.distinct else args[0]


def all_present(args: Args) -> pl.Expr:
    return pl.all_horizontal(arg.is_not_null() for arg in args)


def _count(call: AggregateCall, args: Args) -> pl.Expr:
    if not args:
        count = pl.len()
    elif len(args) == 1:
        count = args[0].n_unique() - (args[0].null_count() > 0) if call.distinct else args[0].count()
    elif call.distinct:
        together = pl.struct(arg.alias(str(place)) for place, arg in enumerate(args))
        count = together.filter(all_present(args)).n_unique()
    else:
        count = all_present(args).sum()
    return count.cast(pl.Int64)


def _sum(call: AggregateCall, args: Args) -> pl.Expr:
    values = operand(call, args)
    widened = values if call.args[0].type.dtype == call.type.dtype else values.cast(call.type.dtype)
    # Polars sums no values to 0. It fuses this into one aggregate if both parts read the same expression.
    return pl.when(widened.count() > 0).then(widened.sum())


def checked_decimal(wrapped: pl.Expr, estimate: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Return a 128-bit sum of unscaled decimals, or NULL past 38 digits. Its sum as doubles shows if it wrapped."""
    limit = pl.lit(10**MAX_PRECISION - 1, dtype=pl.Int128)
    fits = (estimate.abs() < 1.5e38) & wrapped.is_between(-limit, limit)
    return pl.when(fits).then(wrapped).reinterpret(dtype=dtype)


def _wide_sum(call: AggregateCall, args: Args) -> pl.Expr:
    unscaled = operand(call, args).to_physical()
    return checked_decimal(unscaled.sum(), unscaled.cast(pl.Float64).sum(), call.type.dtype)


def _merge_wide_sums(call: AggregateCall, args: Args) -> pl.Expr:
    return pl.when(args[0].null_count() == 0).then(_wide_sum(call, args))


def _max(call: AggregateCall, args: Args) -> pl.Expr:
    # To Hive NaN is the largest double. Polars' plain min and max both pass over it.
    return args[0].nan_max() if call.type in FLOATS else args[0].max()


def _elements(lists: pl.Expr) -> pl.Expr:
    return lists.explode(empty_as_null=False, keep_nulls=False)


def _collector(name: str, gather: Callable[[pl.Expr], pl.Expr], ordered: bool) -> AggregateFunction:
    """`gather` makes one list of a group's values, or of the elements of its partial lists."""
    merge = AggregateFunction(f"merge_{name}", lambda _, args: gather(_elements(args[0])), merge_alike, ordered)
    return AggregateFunction(
        name, lambda call, args: gather(operand(call, args).drop_nulls()), merged_by(merge), ordered
    )


COUNT = AggregateFunction(
    "count", _count, merged_by(AggregateFunction("$sum0", lambda _, args: args[0].sum(), merge_alike))
)
SUM = AggregateFunction("sum", _sum, merge_alike)
# For decimals that can overflow. It gives 0 for no values, so that a partial result of NULL always means overflow.
WIDE_SUM = AggregateFunction("sum", _wide_sum, merged_by(AggregateFunction("merge_sum", _merge_wide_sums, merge_alike)))
SUM_IF_ANY = ScalarFunction("sum_if_any", lambda _, args: pl.when(args[1] > 0).then(args[0]))  # takes it and a count
MIN = AggregateFunction("min", lambda _, args: args[0].min(), merge_alike)
MAX = AggregateFunction("max", _max, merge_alike)
ANY_VALUE = AggregateFunction("any_value", lambda _, args: args[0].first(), merge_alike)

COLLECT_LIST = _collector("collect_list", lambda values: values.implode(), ordered=True)
COLLECT_SET = _collector("collect_set", lambda values: values.unique(maintain_order=True).implode(), ordered=True)
COLLECT_SORTED = _collector("collect_sorted", lambda values: values.implode().list.sort(), ordered=False)
COLLECT_UNORDERED = _collector("collect", lambda values: values.implode(), ordered=False)
CONCAT = AggregateFunction("concat_lists", lambda _, args: _elements(args[0]).implode(), merge_alike)
COLLECTORS = (COLLECT_LIST, COLLECT_SET, COLLECT_SORTED, CONCAT)
