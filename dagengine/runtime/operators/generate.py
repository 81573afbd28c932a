"""Table functions and LATERAL VIEW.

Polars explodes a whole batch at once. Where that may give far more than it reads, it is handed smaller batches.
"""

from collections.abc import Sequence

import polars as pl

from dagengine.runtime.operators.streams import Batches, cuts, lazy_frame, value_sizes
from formats.types import ArrayType, MapType
from formats.values.sizes import size_of
from planner.algebra.predicates import is_call
from planner.functions.lowering import lower_all
from planner.plan.expressions import Column, Expr, Literal, walk
from planner.plan.operators import Generate

_MADE = "_made"
_LONG_TEXT = 200
_SHORT_ARRAY = 8
_FIRST_ROWS = 8  # and at each step, at most this many times as many as before


def apply_generate(frame: pl.LazyFrame, node: Generate, used: Sequence[Column], most: int | None) -> pl.LazyFrame:
    """`used` are the child's columns that later operators read, and `most` is the bytes to aim at for a batch."""
    made, explodes = pl.col(_MADE), isinstance(node.rows.type, ArrayType | MapType)
    copies_lists = any(isinstance(column.type, ArrayType | MapType) for column in used)
    if most and explodes and (copies_lists or _makes_long_arrays(node.rows)):
        frame = _in_small_batches(frame, node, used, most)
    elif is_call(node.rows, "posexplode"):
        return _with_positions(frame, node.rows.args[0], node, used)
    else:
        frame = _with_made(frame, node)
    if explodes:
        frame = frame.explode(_MADE, empty_as_null=node.outer, keep_nulls=node.outer)
    elif not node.outer:
        frame = frame.filter(made.is_not_null())
    parts = [made.struct[place] for place in range(len(node.columns))] if node.unnest else [made]
    named = (part.alias(column.key) for part, column in zip(parts, node.columns, strict=True))
    return frame.select(*(column.key for column in used), *named)


def _with_made(frame: pl.LazyFrame, node: Generate) -> pl.LazyFrame:
    frame, (rows,) = lower_all(frame, [node.rows])
    return frame.with_columns(rows.alias(_MADE))


def _with_positions(frame: pl.LazyFrame, array: Expr, node: Generate, used: Sequence[Column]) -> pl.LazyFrame:
    """Explode the positions beside the array, which spares making an array of pairs."""
    position, value = (column.key for column in node.columns)
    frame, (values,) = lower_all(frame, [array])
    frame = frame.with_columns(values.alias(value))
    positions = pl.int_ranges(pl.col(value).list.len(), dtype=pl.Int32).alias(position)
    frame = frame.select(*(column.key for column in used), positions, value)
    return frame.explode(position, value, empty_as_null=node.outer, keep_nulls=node.outer)


def _makes_long_arrays(rows: Expr) -> bool:
    """Whether short values may become long arrays, as in `split(space(n), ' ')`, the usual way to count to n."""
    return any(
        is_call(part, "space", "repeat", "lpad", "rpad")
        or (isinstance(part, Literal) and isinstance(part.value, str) and len(part.value) > _LONG_TEXT)
        for part in walk(rows)
    )


def _in_small_batches(frame: pl.LazyFrame, node: Generate, used: Sequence[Column], most: int) -> pl.LazyFrame:
    names = [*(column.key for column in used), _MADE]
    whole = _with_made(frame, node).select(names)

    def few_at_a_time() -> Batches:
        step = _FIRST_ROWS
        for batch in frame.collect_batches():
            while batch.height:
                yield (rows := _with_made(batch.head(step).lazy(), node).select(names).collect())
                batch = batch.slice(step)
                step = max(min(step * _FIRST_ROWS, rows.height * most // (size_of(rows) + 1)), 1)

    def batches() -> Batches:
        for rows in few_at_a_time() if _makes_long_arrays(node.rows) else whole.collect_batches():
            yield from _cut(rows, most)

    return lazy_frame(batches, whole.collect_schema())


def _cut(rows: pl.DataFrame, most: int) -> Batches:
    """Cut rows, and if need be one row's array, into batches that explode to about `most` bytes."""
    lengths = rows[_MADE].list.len().cast(pl.Int64).fill_null(0)
    if (lengths <= _SHORT_ARRAY).all():
        yield rows
        return
    # Copies of a string share its text.
    copied = [value_sizes(values) for values in rows.drop(_MADE) if values.dtype.is_nested()]
    sizes = lengths * sum(copied, pl.Series([16 * rows.width]))
    for start, count in cuts(sizes, most):
        # Only the first row of a cut can be larger than `most`.
        if sizes[start] > most:
            step = max(lengths[start] * most // sizes[start], 1)
            for offset in range(0, lengths[start], step):
                yield rows.slice(start, 1).with_columns(pl.col(_MADE).list.slice(offset, step))
            start, count = start + 1, count - 1
        if count:
            yield rows.slice(start, count)
