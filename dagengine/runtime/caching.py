"""The step between planning and the column cache."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from threading import Event

from dagengine.runtime.cache import CACHE
from dagengine.runtime.cache.column import Columns
from dagengine.runtime.cache.disk import DiskCache, lies_in
from dagengine.runtime.cache.index import INDEXES
from dagengine.runtime.cache.pacing import PACE
from dagengine.runtime.cache.store import Load, LoadRequest, Policy, are_settled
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
    repeats = PACE.repeats(_shape(statement, scans)) if will_run and scans else 0
    policy = Policy(budget, largest, settings[CACHE_AFTER_READS], repeats, will_run)
    if will_run and scans:
        INDEXES.are_eager = bool(repeats) or not policy.after_reads
    load: Load = partial(executor.load, settings=settings, stop=stop)
    if not executor.is_local:
        load = partial(_load_on_cluster, load)
    found = {scan: cache.fetch(scan, list_files(scan.table, scan.partitions), policy, load) for scan in scans}
    if will_run:
        executor.note_reads(scans)
    return {scan: columns for scan, columns in found.items() if columns}


def erase_cached(settings: Settings, locations: Collection[str] = ()) -> None:
    """Erase the columns that came from these directories, or from local files that have changed or gone."""
    CACHE.forget(partial(lies_in, locations=locations))
    DiskCache.of(settings).erase(locations)


def _load_on_cluster(load: Load, request: LoadRequest) -> Columns | None:
    """Workers keep columns in memory only, and load them as soon as enough statements have read them."""
    policy, files = request.policy, (file for _, listed in request.files for file in listed)
    if not policy.will_run or min(request.source.reads[name] for name in request.types) < policy.after_reads:
        return {}
    if not are_settled(files, 0 if policy.after_reads else inf):
        return {}
    return load(request) if request.may_fit else None


def _shape(statement: Statement, scans: Sequence[Scan]) -> Hashable:
    """The kinds of operator and the columns read. It says only when to fill the cache, never what a query gives."""
    reads = tuple((scan.table.location, *(column.name for column in scan.columns)) for scan in scans)
    return hash((reads, *((type(node), len(node.expressions)) for node in walk(statement))))
