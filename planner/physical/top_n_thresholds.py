"""Have a top-N of a wide table find its last row's key first, and then read the other columns only up to that key."""

from formats.types import DATE, FLOATS, TIMESTAMP, is_numeric, is_text
from planner.physical.operators import TwoPassTopN
from planner.plan.expressions import Column, Expr, substitute
from planner.plan.immutable import converted
from planner.plan.operators import Filter, Operator, Project, Scan, Sort
from planner.rules import RuleContext, bottom_up


@bottom_up
def find_top_n_thresholds(node: Operator, context: RuleContext) -> Operator:
    if not (isinstance(node, Sort) and node.keys and node.limit and node.limit <= context.tuning.top_n_max_limit):
        return node
    key: Expr = node.keys[0].column
    below, read_twice = node.child, frozenset[Column]()
    while isinstance(below, Project | Filter) and all(each.deterministic for each in below.expressions):
        if isinstance(below, Project):
            key = substitute(key, below.items)
        else:
            read_twice |= below.predicate.columns
        below = below.child
    if not (isinstance(below, Scan) and isinstance(key, Column) and _compares_as_it_sorts(key)):
        return node
    twice = len(read_twice | {key})
    is_narrow = len(below.columns) - twice < twice * context.tuning.top_n_min_skipped_columns
    if is_narrow or context.estimator.rows(below) < context.tuning.top_n_min_rows:
        return node
    return converted(node, TwoPassTopN, threshold_column=key)


def _compares_as_it_sorts(key: Column) -> bool:
    return key.type in (DATE, TIMESTAMP) or is_text(key.type) or (is_numeric(key.type) and key.type not in FLOATS)
