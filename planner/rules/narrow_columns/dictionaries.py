"""Working out an expression once per dictionary entry instead of once per row."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial

import polars as pl

from formats.errors import HiveError
from formats.types import BOOLEAN, INT, is_complex, is_text
from formats.values.batches import over_batches, over_distinct_rows
from planner.algebra.predicates import is_call
from planner.functions import call, cast
from planner.functions.lowering import lower_all
from planner.plan.expressions import Call, Column, Expr, Literal, Lookup, ScalarFunction, needs_guard, walk
from planner.rules.narrow_columns.forms import lookup

_MOST_LISTED = 16  # codes in an IN list; more are looked up in a mask
_MOST_RECODED = 100_000
_SMALL_BYTES = 1 << 16  # a dictionary this small costs next to nothing, however few rows use it
_ROWS_PER_ENTRY = 8  # from which it pays to look for the distinct codes in a batch
# These take time and memory in proportion to their input, so they may run on entries that no selected row has.
_CHEAP = {
    *("and", "or", "not", "=", "<>", "<", "<=", ">", ">=", "<=>", "in", "between", "+", "-", "*", "/", "cast"),
    *("isnull", "isnotnull", "istrue", "isnottrue", "isfalse", "isnotfalse", "when", "case", "coalesce", "nullif"),
    *("like", "rlike", "instr", "locate", "substr", "concat", "upper", "lower", "trim", "ltrim", "rtrim", "length"),
}


def compare_codes(expr: Call) -> Expr | None:
    """Compare two strings from one dictionary by their codes."""
    left, right = expr.args
    if isinstance(left, Call) and isinstance(right, Call) and left.function is right.function:
        ordered = isinstance(left.function, Lookup) and left.function.ordered
        return call(expr.name, left.args[0], right.args[0]) if ordered else None
    return None


def on_dictionary(expr: Call, column: Column, decoded: Expr, rows: Callable[[], float]) -> Expr | None:
    """Rewrite an expression of one column as one of its codes, if `decoded` takes the column from a dictionary.

    `rows` estimates how many rows reach the expression.
    """
    if not (isinstance(decoded, Call) and isinstance(decoded.function, Lookup)) or is_complex(expr.type):
        return None
    entries, code = decoded.function.values, decoded.args[0]
    if is_call(expr, "=", "in") and expr.args[0] == column:
        wanted = [arg.value for arg in expr.args[1:] if isinstance(arg, Literal) and arg.value is not None]
        if len(wanted) == len(expr.args) - 1:
            return _one_of(code, _places_of(wanted, entries))
    calls = [part for part in walk(expr) if isinstance(part, Call)]
    if any(map(needs_guard, calls)):
        return None
    if not all(part.name in _CHEAP and not part.function.in_python(part) for part in calls):
        by_code = ScalarFunction("by_code", partial(_once_per_code, expr, entries), strict=False)
        return Call(by_code, (code,), expr.type) if len(entries) * _ROWS_PER_ENTRY <= rows() else None
    if entries.estimated_size() > _SMALL_BYTES and len(entries) > rows():
        return None
    try:
        results = _evaluate(expr, pl.concat([entries, pl.Series([None], dtype=entries.dtype)]))
    except HiveError:
        return None  # the entry at fault may be in no row that gets this far
    if results[-1] is not None:
        return Call(lookup(results), (call("coalesce", cast(code, INT), Literal(len(entries), INT)),), expr.type)
    return _from_results(results.head(-1), code, expr)


def _evaluate(expr: Call, values: pl.Series) -> pl.Series:
    (column,) = expr.columns
    frame, (lowered,) = lower_all(values.to_frame(column.key).lazy(), [expr])
    return frame.with_columns(result=lowered).select("result").collect().to_series()


def _once_per_code(expr: Call, entries: pl.Series, _: Call, codes: Sequence[pl.Expr]) -> pl.Expr:
    """Evaluate the expression as the query runs, on only those entries that a batch has."""

    def evaluate(batch: pl.Series) -> pl.Series:
        return over_distinct_rows(lambda distinct: _evaluate(expr, entries.gather(distinct)), [batch])

    return over_batches(evaluate, codes, expr.type.dtype)


def _places_of(wanted: list[str], entries: pl.Series) -> list[int]:
    if len(wanted) > _MOST_LISTED:
        return entries.is_in(wanted).arg_true().to_list()
    places = {
        bisect_left(range(len(entries)), value, key=entries.item): value for value in sorted(wanted)
    }  # by code point, as UTF-8 sorts
    return [place for place, value in places.items() if place < len(entries) and entries.item(place) == value]


def _from_results(results: pl.Series, code: Expr, expr: Call) -> Expr:
    if expr.type == BOOLEAN and not results.null_count():
        matches = results.arg_true()
        if len(matches) <= _MOST_LISTED:
            return _one_of(code, matches.to_list())
        if matches[-1] - matches[0] + 1 == len(matches):
            return _one_of(code, range(matches[0], matches[-1] + 1))
    if is_text(expr.type) and len(results) <= _MOST_RECODED and results.null_count() < len(results):
        # A dictionary of its own lets the result be grouped and sorted by code too.
        codes = (results.rank("dense") - 1).cast(pl.Int32)
        decoder = lookup(results.drop_nulls().unique().sort(), ordered=True)
        return Call(decoder, (Call(lookup(codes), (code,), INT),), expr.type)
    return Call(lookup(results), (code,), expr.type)


def _one_of(code: Expr, places: list[int] | range) -> Expr:
    if not places:
        return call("<", code, Literal(0, code.type))  # false, but NULL for NULL
    first, last = Literal(places[0], code.type), Literal(places[-1], code.type)
    if len(places) > 1 and places[-1] - places[0] + 1 == len(places):
        return call("and", call(">=", code, first), call("<=", code, last))
    return call("in", code, *(Literal(place, code.type) for place in places))
