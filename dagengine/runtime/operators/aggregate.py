"""GROUP BY."""

from dataclasses import replace

import polars as pl

from dagengine.runtime.operators.project import null_of
from dagengine.runtime.operators.ranges import Packing, Ranges
from planner.functions.lowering import lower_all
from planner.functions.primitive_aggregates import COUNT, SUM
from planner.physical.operators import EdgeInput
from planner.plan.expressions import AggregateCall, AggregateFunction, Column, Expr
from planner.plan.operators import Aggregate
from planner.tuning import Tuning

_SUM_OF_SOME = AggregateFunction("sum", lambda call, args: args[0].cast(call.type.dtype).sum())


def apply_aggregate(frame: pl.LazyFrame, node: Aggregate, ranges: Ranges, tuning: Tuning) -> pl.LazyFrame:
    if not node.output:
        return pl.DataFrame(height=1).lazy()
    aggregates = {column: _simplified(call, node, ranges) for column, call in node.aggregates.items()}
    # An aggregate of a constant must see it once per row, and a shared argument is computed once.
    computed = dict.fromkeys(a for call in aggregates.values() for a in call.args if not isinstance(a, Column))
    names: dict[Expr, str] = {arg: f"_arg{place}" for place, arg in enumerate(computed)}
    if names:
        frame, exprs = lower_all(frame, list(names))
        frame = frame.with_columns(expr.alias(name) for expr, name in zip(exprs, names.values(), strict=True))
    results = []
    for column, call in aggregates.items():
        args = [pl.col(arg.key if isinstance(arg, Column) else names[arg]) for arg in call.args]
        results.append(call.function.lower(call, args).alias(column.key))
    if not node.keys:
        return frame.select(results)
    if len(node.keys) > 1 and (packing := Packing.of(ranges.of_all(node.child, node.keys))):
        groups = frame.group_by(_key=packing.pack(node.keys)).agg(results)
        groups = groups.select(*packing.unpack(pl.col("_key"), node.keys), *(column.key for column in node.aggregates))
    else:
        groups = frame.group_by(key.key for key in node.keys).agg(results)
    if any(call.distinct for call in aggregates.values()) and _holds_large_groups(frame, node, tuning):
        # Streaming keeps every group's set of values to the end. This makes one at a time, in the processor's cache.
        groups = groups.collect(engine="in-memory").lazy()
    if node.grand_total_id is None or (found := groups.collect()).height:
        return groups if node.grand_total_id is None else found.lazy()
    *keys, grouping_id = node.keys
    total = pl.lit(node.grand_total_id, grouping_id.type.dtype).alias(grouping_id.key)
    return frame.clear().select(*map(null_of, keys), total, *results)


def _holds_large_groups(frame: pl.LazyFrame, node: Aggregate, tuning: Tuning) -> bool:
    if not isinstance(node.child, EdgeInput):  # any other input would be computed twice
        return False
    groups = pl.struct(key.key for key in node.keys).hash().approx_n_unique()
    rows = frame.select(key.key for key in node.keys)
    return bool(rows.select(groups < pl.len() // tuning.large_group_rows).collect().item())


def _simplified(call: AggregateCall, node: Aggregate, ranges: Ranges) -> AggregateCall:
    """Skip the NULL checks of a count or a grouped sum whose argument is never NULL."""
    candidate = call.function is COUNT or (call.function is SUM and bool(node.keys) and node.grand_total_id is None)
    if not candidate or call.distinct or len(call.args) != 1 or not ranges.never_null(node.child, call.args[0]):
        return call
    return replace(call, args=()) if call.function is COUNT else replace(call, function=_SUM_OF_SOME)
