"""percentile, percentile_approx and histogram_numeric."""

from collections.abc import Callable, Sequence
from functools import partial

import polars as pl

from formats.types import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    INT,
    INTEGERS,
    STRING,
    VOID,
    ArrayType,
    HiveType,
    is_numeric,
    is_text,
)
from formats.values.batches import over_batches
from formats.values.floats import divide
from planner.errors import SemanticError
from planner.functions import primitive_aggregates as primitives
from planner.functions.aggregates.arguments import check_number, constant_at_least, constant_value, is_constant
from planner.functions.aggregates.histograms import HISTOGRAM, MAX_STEPS, Bins, histograms
from planner.functions.calls import aggregate_call, call, cast
from planner.functions.collections.constructors import lower_array
from planner.functions.registry import Args, FunctionContext, aggregate
from planner.plan.expressions import TRUE, AggregateCall, Call, Expr, Literal, ScalarFunction

_DEFAULT_BINS = 10_000


def _at_fractions(
    call: Call, pick: Callable[[pl.Expr], pl.Expr], count: pl.Expr, fractions: Sequence[pl.Expr]
) -> pl.Expr:
    """One pick or, when the call's type is an array, any number of them."""
    picks = list(map(pick, fractions))
    return pl.when(count > 0).then(lower_array(call, picks) if call.type != DOUBLE else picks[0])


def _from_bins(pick: Callable[[Bins, pl.Expr], pl.Expr], call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    def read(groups: pl.Series, *fractions: pl.Series) -> pl.Series:
        bins = Bins.of_counts(groups) if call.args[0].type == HISTOGRAM else Bins.of_sorted(groups)
        if bins.x.is_empty():
            return pl.repeat(None, len(groups), dtype=call.type.dtype, eager=True)
        found = _at_fractions(call, partial(pick, bins), bins.total, list(map(pl.lit, fractions)))
        return pl.DataFrame(height=len(groups)).with_columns(found).to_series()

    return over_batches(read, args, call.type.dtype)


def _interpolate(count: pl.Expr, value_at: Callable[[pl.Expr], pl.Expr], fraction: pl.Expr) -> pl.Expr:
    position = (count - 1) * fraction
    below, above = position.floor(), position.ceil()
    low, high = (value_at(place.cast(pl.Int64)).cast(pl.Float64) for place in (below, above))
    return pl.when(low == high).then(low).otherwise((above - position) * low + (position - below) * high)


def _lower_percentile(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    if call.args[0].type == HISTOGRAM:
        return _from_bins(lambda bins, fraction: _interpolate(bins.total, bins.value_at, fraction), call, args)
    count = args[0].list.len().cast(pl.Int64)
    pick = partial(_interpolate, count, partial(args[0].list.get, null_on_oob=True))
    return _at_fractions(call, pick, count, args[1:])


def _approximate(bins: Bins, fraction: pl.Expr) -> pl.Expr:
    """Interpolate within the first bin at which the share of the values so far reaches the fraction."""

    def reaches(count: pl.Expr) -> pl.Expr:
        return divide(count, bins.total.cast(pl.Float64)) >= fraction

    wanted = fraction * bins.total
    near = wanted.ceil()  # the product is rounded, so this may be one off
    least = pl.when(reaches(near - 1)).then(near - 1).when(reaches(near)).then(near).otherwise(near + 1)
    rank = least.cast(pl.Int64) - 1
    start, end = bins.ranks_around(rank)
    low, high = bins.value_at(start - 1), bins.value_at(rank)
    return pl.when(start == 0).then(high).otherwise(low + (wanted - start) * (high - low) / (end - start))


# Each takes a sorted list of values, or a histogram of them with its bins in any order, and then the fractions.
_PERCENTILE = ScalarFunction("percentile", _lower_percentile, strict=False)
_PERCENTILE_APPROX = ScalarFunction("percentile_approx", partial(_from_bins, _approximate), strict=False)


def _fractions(name: str, arg: Expr, allowed: Callable[[float], bool], rule: str) -> tuple[list[Expr], HiveType]:
    """Return the fractions in a constant number or array, and the type of the result."""
    element = arg.type.element if isinstance(arg.type, ArrayType) else arg.type
    if not (is_numeric(element) or is_text(element)):
        raise SemanticError(f"{name} needs a number or an array of numbers as its second argument, not {arg.type}.")
    result = ArrayType(DOUBLE) if isinstance(arg.type, ArrayType) else DOUBLE
    value = constant_value(name, "its fractions", cast(arg, result))
    values = value if isinstance(value, list) else [value]
    if not all(value is not None and allowed(value) for value in values):
        raise SemanticError(f"{name} needs fractions {rule}, not {value}.")
    return [Literal(value, DOUBLE) for value in values], result


def _sorted(value: Expr, distinct: bool) -> Expr:
    return AggregateCall(primitives.COLLECT_SORTED, (value,), ArrayType(value.type), distinct)


@aggregate("percentile", 2)
def percentile(args: Args, distinct: bool, context: FunctionContext) -> Expr:
    """percentile(x, p) - The exact percentile of an integer column at a fraction p, or at an array of them.

    It interpolates between the two nearest values. For other numbers, use percentile_approx.
    > SELECT percentile(x, 0.5), percentile(x, array(0, 0.25)) FROM (SELECT explode(array(1, 2, 4, 8)) AS x) t
    3.0	[1.0,1.75]
    """
    value, fraction = args
    if value.type not in (*INTEGERS, VOID):
        raise SemanticError(f"percentile takes integers, not {value.type}. Use percentile_approx, or cast to BIGINT.")
    ordered = _sorted(cast(value, BIGINT) if value.type == VOID else value, distinct)
    if is_constant(fraction) or not is_numeric(fraction.type):
        fractions, result = _fractions("percentile", fraction, lambda p: 0 <= p <= 1, "from 0 to 1")
        return Call(_PERCENTILE, (ordered, *fractions), result)
    first = aggregate_call("any_value", cast(fraction, DOUBLE))
    in_range = call("isnotfalse", call("between", first, Literal(0.0, DOUBLE), Literal(1.0, DOUBLE)))
    checked = call("enforce_constraint", in_range, Literal("percentile needs a fraction from 0 to 1.", STRING))
    return call("if", checked, Call(_PERCENTILE, (ordered, first), DOUBLE), Literal(None, DOUBLE))


def _lower_histogram(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    _, bins, may_exceed = call.args
    assert isinstance(bins, Literal)
    return over_batches(partial(histograms, bins=bins.value, may_exceed=may_exceed == TRUE), args[:1], call.type.dtype)


_BUILD_HISTOGRAM = ScalarFunction("histogram", _lower_histogram, in_python=lambda _: True)


def _histogram(value: Expr, distinct: bool, bins: int, may_exceed: bool) -> Expr:
    values = aggregate_call("collect_list", cast(value, DOUBLE), distinct=distinct)
    return Call(_BUILD_HISTOGRAM, (values, Literal(bins, INT), Literal(may_exceed, BOOLEAN)), HISTOGRAM)


@aggregate("percentile_approx", (2, 3))
def percentile_approx(args: Args, distinct: bool, context: FunctionContext) -> Expr:
    """percentile_approx(x, p[, bins]) - A percentile at a fraction p, or at an array of them, read from a histogram.

    The histogram has up to 10,000 bins by default. With no more distinct values than bins, each has its own.
    > SELECT percentile_approx(x, 0.625) FROM (SELECT explode(array(1, 2, 4, 8)) AS x) t
    3.0
    """
    name = "percentile_approx"
    fractions, result = _fractions(name, args[1], lambda p: 0 < p < 1, "strictly between 0 and 1")
    bins = constant_at_least(name, "the number of bins", args[2], 1) if args[2:] else _DEFAULT_BINS
    check_number(name, args[0])
    if bins * (bins + 1) > MAX_STEPS:  # a group with more values than bins is then large, and keeps them all
        summary = _sorted(cast(args[0], DOUBLE), distinct)
    else:
        summary = _histogram(args[0], distinct, bins, may_exceed=True)
    return Call(_PERCENTILE_APPROX, (summary, *fractions), result)


@aggregate("histogram_numeric", 2)
def histogram_numeric(args: Args, distinct: bool, context: FunctionContext) -> Expr:
    """histogram_numeric(x, bins) - A histogram with bins of uneven width, as an array of centres x and heights y.

    > SELECT histogram_numeric(x, 2) FROM (SELECT explode(array(1, 2, 8)) AS x) t
    [{"x":1.5,"y":2.0},{"x":8.0,"y":1.0}]
    """
    bins = constant_at_least("histogram_numeric", "the number of bins", args[1], 2)
    check_number("histogram_numeric", args[0])
    return _histogram(args[0], distinct, bins, may_exceed=False)
