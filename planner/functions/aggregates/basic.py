"""count, sum, avg, min, max, collect_list and collect_set."""

from collections.abc import Sequence

import polars as pl

from formats.types import (
    BIGINT,
    DOUBLE,
    FLOATS,
    INTEGERS,
    MAX_PRECISION,
    ArrayType,
    DecimalType,
    UnionType,
    is_complex,
    is_text,
)
from formats.values import decimals, floats
from planner.errors import SemanticError
from planner.functions import primitive_aggregates as primitives
from planner.functions.aggregates.arguments import check_number
from planner.functions.aggregates.nested import nested_min
from planner.functions.calls import call, cast
from planner.functions.collections.ordering import check_comparable
from planner.functions.registry import Args, FunctionContext, aggregate, generic
from planner.plan.expressions import AggregateCall, AggregateFunction, Call, Expr, Literal, ScalarFunction

_SUM_DIGITS = 10  # what Hive adds to the precision of a decimal that it sums
_AVG_DIGITS = 4  # and to the scale of one that it averages


@aggregate("count", (0, None))
def count(args: Args, distinct: bool, context: FunctionContext) -> Expr:
    """count(*), count(x), count(DISTINCT x[, y...]) - The number of rows, non-NULL values or distinct ones.

    > SELECT count(*), count(x), count(DISTINCT x) FROM (SELECT explode(array(1, 1, NULL)) AS x) t
    3	2	1
    """
    if len(args) > 1 and not distinct:
        raise SemanticError("count takes several arguments only after DISTINCT.")
    if distinct and not args:
        raise SemanticError("count(DISTINCT ...) needs the values to count, not *.")
    if args and not distinct and isinstance(args[0], Literal) and args[0].value is not None:
        args = ()
    return AggregateCall(primitives.COUNT, args, BIGINT, distinct)


def _text_as_number(value: Expr) -> Expr:
    if not is_text(value.type):
        return value
    zero = call("if", call("isnull", value), Literal(None, DOUBLE), Literal(0.0, DOUBLE))
    return call("coalesce", cast(value, DOUBLE), zero)


@aggregate("sum", 1)
def sum_(args: Args, distinct: bool, context: FunctionContext) -> Expr:
    """sum(x) - The sum of the non-NULL values, or NULL if there are none.

    Integers sum to a BIGINT, which wraps around. A DECIMAL sum of more than 38 digits is NULL.
    A string that is not a number counts as 0.
    > SELECT sum(x) FROM (SELECT explode(array(1, 2, NULL)) AS x) t
    3
    """
    value = args[0]
    check_number("sum", value, text_too=True)
    value = _text_as_number(value)
    if value.type in INTEGERS:
        return AggregateCall(primitives.SUM, (value,), BIGINT, distinct)
    if not isinstance(value.type, DecimalType):
        return AggregateCall(
            primitives.SUM, (value if value.type in FLOATS else cast(value, DOUBLE),), DOUBLE, distinct
        )
    precision = value.type.precision + _SUM_DIGITS
    result = DecimalType(min(precision, MAX_PRECISION), value.type.scale)
    if precision <= MAX_PRECISION:
        return AggregateCall(primitives.SUM, (value,), result, distinct)
    total = AggregateCall(primitives.WIDE_SUM, (value,), result, distinct)
    return Call(primitives.SUM_IF_ANY, (total, count((value,), distinct, context)), result)


def _divide_decimal(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    total_type, count_type = call.args[0].type, DecimalType(19, 0)
    assert isinstance(total_type, DecimalType) and isinstance(call.type, DecimalType)
    # A mean always fits its type, and the widest one spares the division its checks.
    widest = DecimalType(MAX_PRECISION, call.type.scale)
    return decimals.divide(args[0], args[1].cast(count_type.dtype), total_type, count_type, widest)


_DECIMAL_MEAN = ScalarFunction("mean", _divide_decimal)
_DOUBLE_MEAN = ScalarFunction("mean", lambda _, args: floats.divide(args[0].cast(pl.Float64), args[1].cast(pl.Float64)))


@aggregate("avg", 1)
def avg(args: Args, distinct: bool, context: FunctionContext) -> Expr:
    """avg(x) - The mean of the non-NULL values, or NULL if there are none.

    The mean of a DECIMAL has four more decimal places; any other is a DOUBLE.
    A string that is not a number counts as 0, but is left out over a window.
    > SELECT avg(x) FROM (SELECT explode(array(1, 2, NULL)) AS x) t
    1.5
    """
    check_number("avg", args[0], text_too=True)
    value = _text_as_number(args[0])
    if value.type == BIGINT and not distinct:  # a sum of BIGINTs could wrap around
        value = cast(value, DOUBLE)
    elif value.type == BIGINT:
        value = cast(value, DecimalType(19, 0))  # as doubles, two large values might not stay distinct
    parts = (sum_((value,), distinct, context), count((value,), distinct, context))
    if not isinstance(given := args[0].type, DecimalType):
        return Call(_DOUBLE_MEAN, parts, DOUBLE)
    whole_digits = given.precision - given.scale
    scale = min(given.scale + _AVG_DIGITS, MAX_PRECISION - whole_digits)
    return Call(_DECIMAL_MEAN, parts, DecimalType(whole_digits + scale, scale))


def _extreme(function: AggregateFunction, value: Expr) -> Expr:
    check_comparable(function.name, value.type)
    return AggregateCall(function, (value,), value.type)


@aggregate("min", 1)
def min_(args: Args, distinct: bool, context: FunctionContext) -> Expr:
    """min(x) - The smallest non-NULL value. Arrays and structs compare member by member, with NULL last.

    > SELECT min(x) FROM (SELECT explode(array(2, 1, NULL)) AS x) t
    1
    """
    smallest = _extreme(primitives.MIN, args[0])
    return nested_min(args[0]) if is_complex(args[0].type) else smallest


@aggregate("max", 1)
def max_(args: Args, distinct: bool, context: FunctionContext) -> Expr:
    """max(x) - The largest non-NULL value. Arrays and structs compare member by member.

    > SELECT max(x) FROM (SELECT explode(array(2, 1, NULL)) AS x) t
    2
    """
    return _extreme(primitives.MAX, args[0])


@generic("grouping", (1, None))
def grouping(args: Args, context: FunctionContext) -> Expr:
    """grouping(key, ...) - A bit for each key of GROUP BY: 1 if the row's grouping set leaves the key out.

    > SELECT grouping(a) FROM (SELECT 'x' AS a) t GROUP BY a WITH ROLLUP HAVING a IS NULL
    1
    """
    raise SemanticError("grouping goes in the SELECT, HAVING or ORDER BY of a query with GROUP BY.")


@aggregate("any_value", 1)
def any_value(args: Args, distinct: bool, context: FunctionContext) -> Expr:
    return AggregateCall(primitives.ANY_VALUE, args, args[0].type)


def _collect(function: AggregateFunction, value: Expr) -> Expr:
    if isinstance(value.type, UnionType):
        raise SemanticError(f"{function.name} cannot collect a {value.type}.")
    return AggregateCall(function, (value,), ArrayType(value.type))


@aggregate("collect_list", 1)
def collect_list(args: Args, distinct: bool, context: FunctionContext) -> Expr:
    """collect_list(x) - An array of the non-NULL values, in the order of their rows.

    > SELECT collect_list(x) FROM (SELECT explode(array(2, 1, NULL, 2)) AS x) t
    [2,1,2]
    """
    return _collect(primitives.COLLECT_SET if distinct else primitives.COLLECT_LIST, args[0])


@aggregate("collect_set", 1)
def collect_set(args: Args, distinct: bool, context: FunctionContext) -> Expr:
    """collect_set(x) - An array of the distinct non-NULL values, in the order in which they first appear.

    > SELECT collect_set(x) FROM (SELECT explode(array(2, 1, NULL, 2)) AS x) t
    [2,1]
    """
    return _collect(primitives.COLLECT_SET, args[0])
