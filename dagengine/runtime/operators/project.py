"""Row-by-row operators."""

from collections.abc import Mapping

import polars as pl

from planner.functions.lowering import lower_all
from planner.plan.expressions import Column, Expr


def apply_filter(frame: pl.LazyFrame, predicate: Expr) -> pl.LazyFrame:
    frame, (condition,) = lower_all(frame, [predicate])
    return frame.filter(condition)


def apply_project(frame: pl.LazyFrame, items: Mapping[Column, Expr]) -> pl.LazyFrame:
    if not items:
        return frame.drop(pl.selectors.all())  # unlike an empty select, this keeps the rows
    frame, exprs = lower_all(frame, list(items.values()))
    named = [expr.alias(column.key) for column, expr in zip(items, exprs, strict=True)]
    if any(isinstance(expr, Column) for expr in items.values()):
        return frame.select(named)
    return frame.with_columns(named).select(column.key for column in items)  # a select of constants gives one row


def null_of(column: Column) -> pl.Expr:
    return pl.lit(None, column.type.dtype).alias(column.key)
