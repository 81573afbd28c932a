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
    Field,
    HiveType,
    StructType,
    is_numeric,
    is_text,
)
from formats.values.batches import over_batches
from formats.values.floats import divide
from planner.errors import SemanticError
from planner.functions import primitive_aggregates as primitives
from planner.functions.aggregates.arguments import check_number, constant_at_least, constant_value, is_constant
from planner.functions.calls import aggregate_call, call, cast
from planner.functions.collections.constructors import lower_array
from planner.functions.registry import Args, FunctionContext, aggregate
from planner.plan.expressions import TRUE, AggregateCall, Call, Expr, Literal, ScalarFunction

_DEFAULT_BINS = 10_000
_HISTOGRAM = ArrayType(StructType((Field("x", DOUBLE), Field("y", DOUBLE))))


def _at_fractions(name: str, pick: Callable[[pl.Expr, pl.Expr], pl.Expr]) -> ScalarFunction:
    """A function of a summary and one fraction or, when its type is an array, any number of them."""

    def lower(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
        picks = [pick(args[0], fraction) for fraction in args[1:]]
        return pl.when(args[0].list.len() > 0).then(lower_array(call, picks) if call.type != DOUBLE else picks[0])

    return ScalarFunction(name, lower, strict=False)


def _interpolate(ordered: pl.Expr, fraction: pl.Expr) -> pl.Expr:
    position = (ordered.list.len().cast(pl.Int64) - 1) * fraction
    below, above = position.floor(), position.ceil()
    low, high = (ordered.list.get(place.cast(pl.Int64), null_on_oob=True).cast(pl.Float64) for place in (below, above))
    return pl.when(low == high).then(low).otherwise((above - position) * low + (position - below) * high)


def _read_histogram(histogram: pl.Expr, fraction: pl.Expr) -> pl.Expr:
    def field(name: str) -> pl.Expr:
        return histogram.list.eval(pl.element().struct.field(name))

    x, y = field("x"), field("y")
    reached = y.list.eval(pl.element().cum_sum())
    place = reached.list.eval(divide(pl.element(), pl.element().last()) < fraction).list.sum().cast(pl.Int64)
    high, height, so_far = (values.list.get(place, null_on_oob=True) for values in (x, y, reached))
    low = x.list.get(place - 1, null_on_oob=True)
    between = low + (fraction * y.list.sum() - (so_far - height)) * (high - low) / height
    return pl.when(place == 0).then(high).otherwise(between)


_PERCENTILE = _at_fractions("percentile", _interpolate)
_PERCENTILE_APPROX = _at_fractions("percentile_approx", _read_histogram)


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
    ordered = AggregateCall(primitives.COLLECT_SORTED, (cast(value, BIGINT),), ArrayType(BIGINT), distinct)
    if is_constant(fraction) or not is_numeric(fraction.type):
        fractions, result = _fractions("percentile", fraction, lambda p: 0 <= p <= 1, "from 0 to 1")
        return Call(_PERCENTILE, (ordered, *fractions), result)
    first = aggregate_call("any_value", cast(fraction, DOUBLE))
    in_range = call("isnotfalse", call("between", first, Literal(0.0, DOUBLE), Literal(1.0, DOUBLE)))
    checked = call("enforce_constraint", in_range, Literal("percentile needs a fraction from 0 to 1.", STRING))
    return call("if", checked, Call(_PERCENTILE, (ordered, first), DOUBLE), Literal(None, DOUBLE))


def _lower_histogram(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    from planner.functions.aggregates.histograms import histograms

    _, bins, may_exceed = call.args
    assert isinstance(bins, Literal)
    return over_batches(partial(histograms, bins=bins.value, may_exceed=may_exceed == TRUE), args[:1], call.type.dtype)


_BUILD_HISTOGRAM = ScalarFunction("histogram", _lower_histogram, in_python=lambda _: True)


def _histogram(name: str, value: Expr, distinct: bool, bins: int, may_exceed: bool) -> Expr:
    check_number(name, value)
    values = aggregate_call("collect_list", cast(value, DOUBLE), distinct=distinct)
    return Call(_BUILD_HISTOGRAM, (values, Literal(bins, INT), Literal(may_exceed, BOOLEAN)), _HISTOGRAM)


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
    return Call(_PERCENTILE_APPROX, (_histogram(name, args[0], distinct, bins, may_exceed=True), *fractions), result)


@aggregate("histogram_numeric", 2)
def histogram_numeric(args: Args, distinct: bool, context: FunctionContext) -> Expr:
    """histogram_numeric(x, bins) - A histogram with bins of uneven width, as an array of centres x and heights y.

    > SELECT histogram_numeric(x, 2) FROM (SELECT explode(array(1, 2, 8)) AS x) t
    [{"x":1.5,"y":2.0},{"x":8.0,"y":1.0}]
    """
    bins = constant_at_least("histogram_numeric", "the number of bins", args[1], 2)
    return _histogram("histogram_numeric", args[0], distinct, bins, may_exceed=False)
