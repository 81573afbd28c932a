"""Table functions and LATERAL VIEW."""

import polars as pl

from formats.types import ArrayType, MapType
from planner.functions.lowering import lower_all
from planner.plan.operators import Generate


def apply_generate(frame: pl.LazyFrame, node: Generate) -> pl.LazyFrame:
    frame, (rows,) = lower_all(frame, [node.rows])
    frame, made = frame.with_columns(_made=rows), pl.col("_made")
    if isinstance(node.rows.type, ArrayType | MapType):
        frame = frame.explode("_made", empty_as_null=node.outer, keep_nulls=node.outer)
    elif not node.outer:
        frame = frame.filter(made.is_not_null())
    parts = [made.struct[place] for place in range(len(node.columns))] if node.unnest else [made]
    named = (part.alias(column.key) for part, column in zip(parts, node.columns, strict=True))
    return frame.select(*(column.key for column in node.child.output), *named)
