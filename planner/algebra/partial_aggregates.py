"""Computing aggregates in two steps."""

from collections.abc import Mapping

from planner.plan.expressions import AggregateCall, Column

Calls = Mapping[Column, AggregateCall]


def can_split(aggregates: Calls) -> bool:
    return all(call.function.merge and not call.distinct for call in aggregates.values())


def split(aggregates: Calls) -> tuple[dict[Column, AggregateCall], dict[Column, AggregateCall]]:
    """Return the calls that give partial results, and those that merge them into the original columns."""
    partials, merges = {}, {}
    for column, call in aggregates.items():
        assert call.function.merge
        partial = column.fresh()
        partials[partial] = call
        merges[column] = call.function.merge(call, partial)
    return partials, merges
