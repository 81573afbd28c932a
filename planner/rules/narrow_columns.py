"""Read columns from the cache, and compute on them in the narrow form that it keeps."""

from planner.plan.operators import Fetch, Filter, Limit, Operator, Project, Scan, Write, walk
from planner.rules.context import RuleContext


def narrow_cached_columns(plan: Operator, context: RuleContext) -> Operator:
    resident = {scan: columns for scan in _scans_read_whole(plan) if (columns := context.resident(scan)) is not None}
    if not resident:
        return plan
    from planner.rules.narrowing import Narrowing

    return Narrowing(resident).restored(plan)


def _scans_read_whole(plan: Operator) -> list[Scan]:
    """List the scans to cache. One that only streams to a client or up to a LIMIT may never be read to its end."""
    skipped = set()
    for node in walk(plan):
        if isinstance(node, Limit | Fetch | Write):
            below = node.child
            while isinstance(below, Project) or (isinstance(below, Filter) and isinstance(node, Limit)):
                below = below.child
            skipped.add(below)
    return [node for node in walk(plan) if isinstance(node, Scan) and node not in skipped]
