"""The first pass of a top-N that has a threshold column."""

import polars as pl

from formats.types import DATE
from planner.functions import call
from planner.physical.operators import TwoPassTopN
from planner.plan.expressions import Literal
from planner.plan.operators import Filter, Operator, rewrite


def first_keys(frame: pl.LazyFrame, sort: TwoPassTopN) -> pl.LazyFrame:
    """Ties may come in any order, which lets Polars skip the row groups that cannot reach the top."""
    key = sort.keys[0]
    keys = frame.select(key.column.key).sort(key.column.key, descending=key.descending, nulls_last=key.nulls_last)
    return keys.head(sort.limit or 0)


def up_to_threshold(sort: TwoPassTopN, firsts: pl.Series) -> Operator:
    """Return the sort's child, without the rows that come after all of `firsts`."""
    column = sort.threshold_column
    if len(firsts) != sort.limit or firsts.has_nulls():  # no comparison would keep a NULL
        return sort.child
    last = Literal((firsts.to_physical() if column.type == DATE else firsts)[-1], column.type)
    test = call(">=" if sort.keys[0].descending else "<=", column, last)
    return rewrite(sort.child, lambda node: node if node.children else Filter(node, test))
