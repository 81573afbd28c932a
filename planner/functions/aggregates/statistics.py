"""The variance, covariance, correlation and regression families."""

from collections.abc import Callable, Sequence

import polars as pl

from formats.types import DOUBLE
from formats.values.floats import divide
from planner.errors import UnsupportedError
from planner.functions.aggregates.arguments import check_number
from planner.functions.aggregates.moments import comoment, parts
from planner.functions.calls import aggregate_call, call, cast
from planner.functions.registry import Args, FunctionContext, aggregate
from planner.plan.expressions import Call, Expr, Literal, ScalarFunction

_VALUES = "FROM (SELECT explode(array(1, 5)) AS x) t"
_PAIRS = "FROM (SELECT stack(3, 1, 3, 3, 7, 5, NULL) AS (x, y)) t"


def _population(state: pl.Expr) -> pl.Expr:
    count, _, _, spread = parts(state)
    return divide(spread, count.cast(pl.Float64))


def _sample(state: pl.Expr) -> pl.Expr:
    count, _, _, spread = parts(state)
    return pl.when(count > 1).then(divide(spread, count - 1.0))


def _spread(state: pl.Expr) -> pl.Expr:
    return parts(state)[-1]


def _unless_zero(state: pl.Expr) -> pl.Expr:
    return pl.when(_spread(state) != 0).then(_spread(state))


def _slope(xy: pl.Expr, xx: pl.Expr) -> pl.Expr:
    return _spread(xy) / _unless_zero(xx)


def _intercept(xy: pl.Expr, xx: pl.Expr) -> pl.Expr:
    _, mean_x, mean_y, _ = parts(xy)
    return mean_y - _slope(xy, xx) * mean_x


def _correlation(xy: pl.Expr, xx: pl.Expr, yy: pl.Expr) -> pl.Expr:
    return _spread(xy) / _unless_zero(yy).sqrt() / _unless_zero(xx).sqrt()


def _determination(xy: pl.Expr, xx: pl.Expr, yy: pl.Expr) -> pl.Expr:
    is_level = (_spread(yy) == 0) & (_spread(xx) != 0)
    return pl.when(is_level).then(1.0).otherwise(_spread(xy) * _spread(xy) / _unless_zero(xx) / _spread(yy))


def _of_values(name: str, finish: Callable[..., pl.Expr], what: str, result: str, aliases: Sequence[str] = ()) -> None:
    function = ScalarFunction(name, lambda _, states: finish(*states))

    @aggregate(name, 1, aliases, doc=f"{name}(x) - {what}\n\n> SELECT {name}(x) {_VALUES}\n{result}")
    def resolve(args: Args, distinct: bool, context: FunctionContext) -> Expr:
        check_number(name, args[0], text_too=True)
        value = cast(args[0], DOUBLE)
        return Call(function, (comoment(value, value, distinct),), DOUBLE)


def _declare_paired(name: str, what: str, result: str, build: Callable[[Expr, Expr], Expr]) -> None:
    """`build` gets x and y, each NULL wherever the other is."""
    doc = f"{name}(y, x) - {what}\n\nRows where either is NULL are left out.\n> SELECT {name}(y, x) {_PAIRS}\n{result}"

    @aggregate(name, 2, doc=doc)
    def resolve(args: Args, distinct: bool, context: FunctionContext) -> Expr:
        if distinct:
            raise UnsupportedError(f"{name}(DISTINCT ...) is not supported. Use SELECT DISTINCT in a subquery.")
        for arg in args:
            check_number(name, arg)
        y, x = args
        return build(_null_with(x, y), _null_with(y, x))


def _null_with(value: Expr, other: Expr) -> Expr:
    return call("if", call("isnull", other), Literal(None, value.type), value)


def _of_pairs(name: str, finish: Callable[..., pl.Expr], comoments: str, what: str, result: str) -> None:
    function = ScalarFunction(name, lambda _, states: finish(*states))

    def build(x: Expr, y: Expr) -> Expr:
        values = {"x": cast(x, DOUBLE), "y": cast(y, DOUBLE)}
        return Call(function, tuple(comoment(values[pair[0]], values[pair[1]]) for pair in comoments.split()), DOUBLE)

    _declare_paired(name, what, result, build)


_of_values("variance", _population, "The population variance.", "4.0", ["var_pop"])
_of_values("var_samp", _sample, "The sample variance, or NULL for one value.", "8.0")
_of_values(
    "std",
    lambda state: _population(state).sqrt(),
    "The population standard deviation.",
    "2.0",
    ["stddev", "stddev_pop"],
)
_of_values(
    "stddev_samp",
    lambda state: _sample(state).sqrt(),
    "The sample standard deviation, or NULL for one value.",
    "2.8284271247461903",
)

_of_pairs("covar_pop", _population, "xy", "The population covariance.", "2.0")
_of_pairs("covar_samp", _sample, "xy", "The sample covariance, or NULL for one pair.", "4.0")
_of_pairs(
    "corr", _correlation, "xy xx yy", "Pearson's correlation, or NULL if x or y is constant.", "0.9999999999999999"
)
_of_pairs("regr_slope", _slope, "xy xx", "The slope of the least-squares line, or NULL if x is constant.", "2.0")
_of_pairs("regr_intercept", _intercept, "xy xx", "The value of the least-squares line where x is 0.", "1.0")
_of_pairs("regr_r2", _determination, "xy xx yy", "The share of y's variance that the line explains.", "1.0")
_of_pairs("regr_sxx", _spread, "xx", "The sum of the squared deviations of x from its mean.", "2.0")
_of_pairs("regr_syy", _spread, "yy", "The sum of the squared deviations of y from its mean.", "8.0")
_of_pairs("regr_sxy", _spread, "xy", "The sum of the products of the deviations of x and y.", "4.0")
_declare_paired("regr_count", "The number of pairs.", "2", lambda x, _: aggregate_call("count", x))
_declare_paired("regr_avgx", "The mean of x.", "2.0", lambda x, _: aggregate_call("avg", x))
_declare_paired("regr_avgy", "The mean of y.", "5.0", lambda _, y: aggregate_call("avg", y))
