"""The way from mr to tez, one difference at a time. Each step's saving is measured, so that it can be named a cause."""

from collections.abc import Callable, Mapping, Sequence

from dagengine.tools.compare.effects import plan_shape
from dagengine.tools.compare.results import Side, WaterfallStep
from planner.optimizer import RUNTIME_FILTERS, SHARED_SCANS
from planner.physical.dag import Dag
from planner.physical.mr_relaxed import BARRIERS, DISK, SORTING
from planner.settings.execution import ENGINE
from planner.settings.optimizer import DISABLED_RULES

LEAST_RUNS = 3  # with fewer, no step can be told from noise
MEANINGS = {
    DISK: "keeping rows in memory between vertices, not on disk",
    SORTING: "not sorting map output that the query does not need sorted",
    BARRIERS: "starting each vertex once its inputs are ready, not job by job",
    "plan": "running tez's plan in place of the vertices of mr's jobs",
    "runtime filters": "filtering scans by the keys of a join's other side",
    "shared scans": "reading a table once for several vertices",
}


def waterfall(sides: Sequence[Side], disabled_rules: str, plan: Callable[[Side], Dag]) -> list[WaterfallStep]:
    """The sides differ only in their engine. Points on the way that have one plan share one `Side`."""
    ends = {side.settings[ENGINE.name].strip().lower(): side for side in sides}
    if len(sides) != 2 or ends.keys() != {"mr", "tez"}:
        return []
    mr, tez = ends["mr"], ends["tez"]

    def without(*rules: str) -> Mapping[str, str]:
        return {**tez.settings, DISABLED_RULES.name: ",".join((disabled_rules, *rules))}

    between = [
        Side(mr.settings, mr_without=(DISK,)),
        Side(mr.settings, mr_without=(DISK, SORTING)),
        Side(mr.settings, mr_without=(DISK, SORTING, BARRIERS)),
        Side(without(RUNTIME_FILTERS, SHARED_SCANS)),
        Side(without(SHARED_SCANS)),
    ]
    planned = [(side, plan_shape(plan(side))) for side in (mr, tez, *between)]
    way = [mr, *(next(first for first, other in planned if other == shape) for _, shape in planned[2:]), tez]
    return [WaterfallStep(*step) for step in zip(MEANINGS, way, way[1:], strict=False)]
