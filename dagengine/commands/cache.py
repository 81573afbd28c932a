"""CACHE TABLE, UNCACHE TABLE, CLEAR CACHE and SHOW CACHE."""

import os
from collections import defaultdict
from contextlib import suppress

import polars as pl

from dagengine.commands import handler
from dagengine.commands.context import Context
from dagengine.commands.lookup import find_column, find_partitions, find_table, refuse_view
from dagengine.runtime.cache import CACHE
from dagengine.runtime.cache.disk import DiskCache, SourceFile
from dagengine.runtime.cache.load import store_columns
from dagengine.runtime.caching import erase_cached
from dagengine.runtime.result import Result
from formats.types import BIGINT, STRING, Field
from planner.hiveql.commands.cache import CacheTable, ClearCache, ShowCache
from planner.settings.storage import as_read

_LISTED = (
    *(Field(name, STRING) for name in ("tab_name", "col_name")),
    *(Field(name, BIGINT) for name in ("num_files", "num_rows", "size")),
)


@handler.register
def cache_table(command: CacheTable, session: Context) -> Result:
    refuse_view(table := find_table(command.table, session), "CACHE TABLE")
    with session.snapshot() as snapshot:
        table = snapshot.table(table.database, table.name) or table
        every = table.columns + table.partition_columns
        columns = [find_column(name, every) for name in command.columns] or every
        files = snapshot.files(table, find_partitions(command.partition, table, session, required=True))
        left_out = store_columns(as_read(table, session.settings), files, columns, session.settings, session.cancelled)
    result = Result()
    if left_out:
        result.notices.append(
            f"Not cached on disk: {', '.join(left_out)}. The cache is off or cannot be written, or these columns of "
            f"{table.full_name} are temporary, unreadable or too large."
        )
    return result


@handler.register
def clear_cache(command: ClearCache, session: Context) -> Result:
    if command.table:
        table = find_table(command.table, session)
        locations = {table.location, *(each.location for each in session.warehouse.partitions(table))}
        erase_cached(session.settings, locations - {""})
    else:
        CACHE.forget(lambda _: True)
        DiskCache.of(session.settings).clear()
    return Result()


@handler.register
def show_cache(command: ShowCache, session: Context) -> Result:
    files: defaultdict[tuple[str, str], dict[str, SourceFile]] = defaultdict(dict)
    sizes: defaultdict[tuple[str, str], int] = defaultdict(int)
    for segment in DiskCache.of(session.settings).segments():
        for name in segment.columns:
            with suppress(OSError):
                size = os.path.getsize(segment.path(name))
                sizes[segment.table, name] += size
                files[segment.table, name].update((file.key, file) for file in segment.files)
    rows = [(*key, len(own), sum(file.rows for file in own.values()), sizes[key]) for key, own in sorted(files.items())]
    return Result(_LISTED, iter([pl.DataFrame(rows, {each.name: each.type.dtype for each in _LISTED}, orient="row")]))
