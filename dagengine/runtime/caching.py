"""The step between planning and the column cache."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from threading import Event

from dagengine.runtime.cache.column import Columns
from dagengine.runtime.executors import Executor
from dagengine.runtime.splitting import ListFiles
from planner.plan.operators import Scan
from planner.settings import Settings
from planner.settings.execution import CACHE_AFTER_READS


def cached_columns(
    scans: Sequence[Scan], list_files: ListFiles, executor: Executor, settings: Settings, stop: Event, will_run: bool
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
    fetch = partial(cache.fetch, budget=budget, largest=largest, after_reads=settings[CACHE_AFTER_READS], load=load)
    find = fetch if will_run else cache.peek
    found = {scan: find(scan, list_files(scan.table, scan.partitions)) for scan in scans}
    if will_run:
        executor.note_reads(scans)
    return {scan: columns for scan, columns in found.items() if columns}
