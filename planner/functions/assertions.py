"""Functions that fail the statement when a row breaks a rule."""

import polars as pl

from formats.errors import ConstraintError, DataError
from formats.types import BIGINT, BOOLEAN, STRING, VOID
from formats.values.batches import over_batches
from planner.functions.signatures import constant, loose, optional, scalar


def _require(holds: pl.Expr, message: str, error: type[DataError] = DataError) -> pl.Expr:
    def check(batch: pl.Series) -> pl.Series:
        if not batch.all():
            raise error(message)
        return batch

    if holds.meta.root_names():
        return over_batches(check, [holds], pl.Boolean())
    # A constant would be checked once, even if there were no row.
    return over_batches(lambda batch, _: check(batch), [holds, pl.int_range(pl.len())], pl.Boolean())


@scalar("assert_true", loose(BOOLEAN), returns=VOID, strict=False, deterministic=False)
def assert_true(condition: pl.Expr) -> pl.Expr:
    """assert_true(condition) - NULL if the condition is true. Otherwise the statement fails.

    > assert_true(1 < 2)
    NULL
    """
    checked = _require(condition.fill_null(False), "ASSERT_TRUE(): assertion failed.")
    return over_batches(lambda batch: pl.Series(dtype=pl.Null).extend_constant(None, len(batch)), [checked], pl.Null())


@scalar(
    "enforce_constraint",
    BOOLEAN,
    optional(constant(STRING), "Either CHECK or NOT NULL constraint violated!"),
    returns=BOOLEAN,
    strict=False,
    deterministic=False,
)
def enforce_constraint(condition: pl.Expr, message: str) -> pl.Expr:
    return _require(condition.fill_null(True), message, ConstraintError)


@scalar("sq_count_check", BIGINT, returns=BOOLEAN, strict=False, deterministic=False)
def sq_count_check(count: pl.Expr) -> pl.Expr:
    return _require((count <= 1).fill_null(True), "Scalar subquery expression returns more than one row.")
