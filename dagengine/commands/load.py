"""LOAD DATA. Files are copied or moved as they are, unless their rows must be sorted into partitions or buckets."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dagengine.commands import handler
from dagengine.commands.context import Context
from dagengine.commands.lookup import find_table, full_values, given_values, refuse_view
from dagengine.commands.rewrite import insert_from
from dagengine.runtime.result import Result
from dagengine.warehouse.load import find_sources, load_files
from formats import filesystem
from formats.layout import DataFile, is_hidden, list_files
from formats.registry import reader_for
from formats.table import Table, TableKind
from formats.text.fit import misfits, wrong_format
from planner.errors import SemanticError
from planner.hiveql.commands.load import Load
from planner.settings import tables


@handler.register
def load(command: Load, session: Context) -> Result:
    warehouse = session.warehouse
    table = find_table(command.table, session)
    refuse_view(table, "LOAD DATA")
    pattern = warehouse.resolve(command.path, command.local)
    nested = _files_in_subdirectories(pattern)
    files = nested or find_sources(pattern)
    given = given_values(command.partition, table, session)
    if nested or len(given) < len(table.partition_columns) or not _are_buckets(files, table, session):
        return _load_rows(command, table, given, files, session)
    values = full_values(command.partition, table, session)
    existing = warehouse.partition(table, values) if values and not command.overwrite else None
    described = replace(table, columns=existing.columns, storage=existing.storage) if existing else table
    notices = _check_fit(described, files, session)
    load_files(warehouse, table, values, files, local=command.local, overwrite=command.overwrite)
    return Result(notices=notices)


def _files_in_subdirectories(pattern: str) -> list[DataFile]:
    """Return all of a source's files if some lie deeper than a plain load looks, and otherwise none."""
    paths = [path for path in filesystem.glob(pattern) if not is_hidden(os.path.basename(path))]
    files = [file for path in filter(filesystem.is_directory, paths) for file in list_files(path)]
    if len(paths) == 1 and all(os.path.dirname(file.path) == paths[0] for file in files):
        return []
    return files and [file for path in paths for file in list_files(path)]


def _check_fit(table: Table, files: Sequence[DataFile], session: Context) -> list[str]:
    checked = table.kind is TableKind.MANAGED and session.settings[tables.CHECK_FILE_FORMAT]
    if checked and (problem := wrong_format(table.storage, files)):
        raise SemanticError(
            f"Unable to load data into {table.full_name}: {problem} LOAD DATA does not convert files. "
            "Load them into a table of their own format, then INSERT ... SELECT."
        )
    return misfits(table, files)


def _are_buckets(files: Sequence[DataFile], table: Table, session: Context) -> bool:
    """Say whether the files may stand as the table's buckets, which only their names can tell."""
    if not table.buckets:
        return True
    if session.settings[tables.STRICT_BUCKETING]:
        return False
    names = [re.match(r"(\d+)_\d+", os.path.basename(file.path)) for file in files]
    numbers = {int(name[1]) for name in names if name}
    return len(numbers) == len(files) and all(number < table.buckets.count for number in numbers)


def _load_rows(
    command: Load, table: Table, values: Mapping[str, str], files: Sequence[DataFile], session: Context
) -> Result:
    """As in Hive 3, each row ends with the partition values that the statement does not give."""
    storage = table.storage
    if command.input_format and command.serde:
        storage = replace(storage, input_format=command.input_format, serde=command.serde)
        reader_for(storage)  # which refuses what cannot be read
    dynamic = [column for column in table.partition_columns if column.name not in values]
    directory = session.warehouse.scratch_directory()
    source = replace(table, columns=(*table.columns, *dynamic), storage=storage, location=directory)
    notices = _check_fit(source, files, session)
    if named := next((each.name for each in dynamic if f"/{each.name}=" in files[0].path), None):
        notices.append(
            f"LOAD DATA takes {named} from the end of each row, and not from the directories named {named}=... "
            "To keep their values, move them into the table's directory with dfs -mv, and run MSCK REPAIR TABLE."
        )
    try:
        for number, file in enumerate(files):
            filesystem.link(file.path, os.path.join(directory, f"{number:06}-{os.path.basename(file.path)}"))
        result = insert_from(source, table, values, session, command.overwrite)
    finally:
        filesystem.remove(directory)
    result.notices += notices
    return result
