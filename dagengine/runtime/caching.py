"""The step between planning and the column cache."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from threading import Event

from dagengine.runtime.cache.column import Columns
from dagengine.runtime.cache.pacing import PACE
from dagengine.runtime.executors import Executor
from dagengine.runtime.splitting import ListFiles
from planner.plan.operators import Scan, Statement, walk
from planner.settings import Settings
from planner.settings.execution import CACHE_AFTER_READS


def cached_columns(
    statement: Statement,
    scans: Sequence[Scan],
    list_files: ListFiles,
    executor: Executor,
    settings: Settings,
    stop: Event,
    will_run: bool,
) -> dict[Scan, Columns]:
    """Return the columns of the scans that the cache serves. Only a statement that will run loads or counts."""
    cache, each = executor.cache, executor.budget(settings)
    in_all = replace(each, cache=each.cache * executor.processes)
    budget, largest = in_all.cache, in_all.largest_cached_column
    if will_run:
        cache.follow_limit(each.limit, budget)
    if not budget:
        return {}
    load = partial(executor.load, settings=settings, stop=stop)
    repeats = PACE.repeats(_shape(statement, scans)) if will_run and scans else 0
    fetch = partial(
        cache.fetch,
        budget=budget,
        largest=largest,
        after_reads=settings[CACHE_AFTER_READS],
        load=load,
        repeats=repeats if executor.is_local else 2,
        tuning=settings.tuning,
    )
    find = fetch if will_run else cache.peek
    found = {scan: find(scan, list_files(scan.table, scan.partitions)) for scan in scans}
    if will_run:
        executor.note_reads(scans)
    return {scan: columns for scan, columns in found.items() if columns}


def _shape(statement: Statement, scans: Sequence[Scan]) -> Hashable:
    """The kinds of operator and the columns read. It says only when to fill the cache, never what a query gives."""
    reads = tuple((scan.table.location, *(column.name for column in scan.columns)) for scan in scans)
    return hash((reads, *((type(node), len(node.expressions)) for node in walk(statement))))
