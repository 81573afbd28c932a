"""The ways out of one Polars expression: a function of whole batches and, last, Python over distinct values."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, cast

import polars as pl

from formats.cancellation import checking, current_check


def over_batches(function: Callable[..., pl.Series], args: Sequence[pl.Expr], dtype: pl.DataType) -> pl.Expr:
    """Apply an elementwise function of Series, which all have the same length even where an argument is a literal."""
    check = current_check()

    def apply(batch: Sequence[pl.Series]) -> pl.Series:
        height = next((len(series) for series in batch if len(series) != 1), 1)
        if not height:
            return pl.Series(dtype=dtype)
        with checking(check):
            return function(*[each if len(each) == height else each.new_from_index(0, height) for each in batch])

    return pl.map_batches(list(args), apply, return_dtype=dtype, is_elementwise=True)


def several_texts(function: Callable[[pl.Series], Sequence[pl.Series]], value: pl.Expr, count: int) -> pl.Expr:
    """A struct of the `count` columns of strings that a function makes of each batch."""
    names = [str(place) for place in range(count)]

    def apply(batch: pl.Series) -> pl.Series:
        return pl.DataFrame(dict(zip(names, function(batch), strict=True))).to_struct()

    return over_batches(apply, [value], pl.Struct(dict.fromkeys(names, pl.String)))


def interleave(chosen: pl.Series, where_true: pl.Series, where_false: pl.Series) -> pl.Series:
    """Put together again the results for the rows that a mask kept, and for those that it dropped."""
    return interleave_all(chosen, [where_true], [where_false])[0]


def interleave_all(
    chosen: pl.Series, where_true: Sequence[pl.Series], where_false: Sequence[pl.Series]
) -> Sequence[pl.Series]:
    """`interleave` for several columns."""
    if (kept := int(chosen.sum())) == len(chosen):
        return where_true
    places = (chosen.cum_sum() - 1).scatter(
        (~chosen).arg_true(), pl.int_range(kept, len(chosen), dtype=pl.UInt32, eager=True)
    )
    return [pl.concat(pair, rechunk=True).gather(places) for pair in zip(where_true, where_false, strict=True)]


def deferred(build: Callable[..., pl.Expr], args: Sequence[pl.Expr], dtype: pl.DataType) -> pl.Expr:
    """Equals `build(*args)`, but is built only when a batch reaches it, and computes each argument once."""

    names = [f"a{place}" for place in range(len(args))]
    built = cache(lambda: build(*map(pl.col, names)))

    def apply(*batch: pl.Series) -> pl.Series:
        return pl.DataFrame(dict(zip(names, batch, strict=True))).select(built()).to_series()

    return over_batches(apply, args, dtype)


def over_runs(build: Callable[[pl.Expr], pl.Expr], value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Equals `build(value)`, but is computed once for equal neighbours, such as the times in a log."""
    built = cache(lambda: build(pl.col("value")))

    def apply(batch: pl.Series) -> pl.Series:
        runs = batch.rle_id()
        if runs[-1] >= len(batch) * 0.75:
            return batch.to_frame("value").select(built()).to_series()
        firsts = batch.filter(runs.ne_missing(runs.shift()))
        return firsts.to_frame("value").select(built()).to_series().gather(runs)

    return over_batches(apply, [value], dtype)


def over_span(build: Callable[[pl.Expr], pl.Expr], number: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Equals `build(number)` for whole numbers that mostly lie close together in a batch, such as days."""
    built = cache(lambda: build(pl.col("value")))

    def compute(numbers: pl.Series) -> pl.Series:
        return numbers.to_frame("value").select(built()).to_series()

    return over_batches(partial(map_span, compute), [number], dtype)


def map_span(compute: Callable[[pl.Series], pl.Series], numbers: pl.Series) -> pl.Series:
    """Where they are few, compute once for each number from the least to the greatest. NULL must give NULL."""
    first, last = cast(int | None, numbers.min()), cast(int, numbers.max())
    if first is None or last - first >= len(numbers) // 2:
        return compute(numbers)
    span = pl.int_range(last - first + 1, dtype=cast(Any, numbers.dtype), eager=True) + first
    return compute(span).gather(numbers - first)


def with_rest(found: pl.Series, parse: Callable[[pl.Series], pl.Series], texts: pl.Series) -> pl.Series:
    """Fill the NULLs that a quick parser left, where there is a text, from a thorough one."""
    if found.null_count() == texts.null_count():
        return found
    missed = found.is_null() & texts.is_not_null()
    return interleave(missed, parse(texts.filter(missed)), found.filter(~missed))


def except_where(
    rare: pl.Expr, build: Callable[..., pl.Expr], args: Sequence[pl.Expr], usual: pl.Expr, dtype: pl.DataType
) -> pl.Expr:
    """Give `usual`, but `build(*args)` in the rare rows. A batch without any pays nothing for them."""
    masked = [pl.when(rare).then(args[0]), *args[1:]]
    return pl.when(rare).then(deferred(build, masked, dtype)).otherwise(usual)


def over_distinct(
    function: Callable[..., Any], args: Sequence[pl.Expr], dtype: pl.DataType, strict: bool = True
) -> pl.Expr:
    """Call a Python function once for each distinct row of a batch.

    A DATE goes in and out as its days since 1970. When `strict`, a row with a NULL gives NULL without a call.
    """
    return over_batches(lambda *batch: map_distinct(function, batch, dtype, strict), args, dtype)


def map_distinct(
    function: Callable[..., Any], batch: Sequence[pl.Series], dtype: pl.DataType, strict: bool = True
) -> pl.Series:
    """`over_distinct` for Series in hand."""

    def compute(*columns: pl.Series) -> pl.Series:
        frame = pl.DataFrame([series.to_physical() if series.dtype == pl.Date else series for series in columns])
        check, values = current_check(), []
        for row in frame.iter_rows():
            check()
            values.append(None if strict and None in row else function(*row))
        return pl.Series(values, dtype=pl.Int32).cast(dtype) if dtype == pl.Date else pl.Series(values, dtype=dtype)

    return over_distinct_rows(compute, batch)


def over_distinct_rows(compute: Callable[..., pl.Series], batch: Sequence[pl.Series]) -> pl.Series:
    """Apply an elementwise function of Series to the batch's distinct rows alone."""
    columns = {f"a{place}": series for place, series in enumerate(batch)}
    frame = pl.DataFrame(columns)
    # Polars takes -0.0 and 0.0 for one key; their bits differ.
    frame = frame.with_columns(
        pl.col(name).cast(pl.Float64).reinterpret(dtype=pl.Int64).alias(f"{name} bits")
        for name, series in columns.items()
        if series.dtype.is_float()
    )
    distinct = frame.unique()
    repeats = distinct.height < frame.height
    results = compute(*(distinct if repeats else frame)[list(columns)]).alias("result")
    if not repeats:
        return results
    return frame.join(
        distinct.with_columns(results), on=frame.columns, how="left", nulls_equal=True, maintain_order="left"
    )["result"]
