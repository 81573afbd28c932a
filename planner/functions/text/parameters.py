"""Arguments that several families take alike."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from formats.types import BINARY, STRING, is_text
from formats.values.batches import deferred, over_batches
from planner.functions.signatures import loose, matching
from planner.plan.expressions import Call, Literal

TEXT = matching("string", is_text)  # STRING, VARCHAR or CHAR, and nothing that would need a cast
BYTES = matching("binary", lambda given: given == BINARY)
AS_TEXT = loose(STRING)  # any primitive, as it prints


def as_expr(value: object) -> pl.Expr:
    return value if isinstance(value, pl.Expr) else pl.lit(value)


def options_vary(call: Call) -> bool:
    """Whether any argument but the first is computed for each row."""
    return not all(isinstance(arg, Literal) for arg in call.args[1:])


def broadcasting(build: Callable[..., pl.Expr], args: Sequence[pl.Expr], dtype: pl.DataType) -> pl.Expr:
    """`build(*args)`, for the Polars methods that, called on a constant, look at their arguments' first row only."""
    constant, *others = [not arg.meta.root_names() for arg in args]
    return deferred(build, args, dtype) if constant and not all(others) else build(*args)


def for_each_option(
    build: Callable[..., pl.Expr], args: Sequence[pl.Expr], options: Sequence[Any], dtype: pl.DataType
) -> pl.Expr:
    """`build(*args, *options)`, where `build` needs its options, such as a pattern or a zone, as Python values.

    Options that are expressions split each batch into the rows that share a value. A NULL option gives NULL.
    """
    if not any(isinstance(option, pl.Expr) for option in options):
        return build(*args, *options)

    def apply(*batch: pl.Series) -> pl.Series:
        frame = pl.DataFrame({f"a{place}": series for place, series in enumerate(batch)})
        columns, keys = [pl.col(name) for name in frame.columns[: len(args)]], frame.columns[len(args) :]
        parts = [
            rows.lazy().select("index", result=pl.lit(None, dtype) if None in values else build(*columns, *values))
            for values, rows in frame.with_row_index().partition_by(keys, as_dict=True).items()
        ]
        return pl.concat(parts).sort("index").collect()["result"]

    return over_batches(apply, [*args, *map(as_expr, options)], dtype)
