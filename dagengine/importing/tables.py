"""Storing a file's contents as a new table."""

import time
from dataclasses import replace

from dagengine.importing.contents import Contents
from dagengine.importing.options import ImportOptions
from dagengine.importing.reading import read_file
from dagengine.runtime.result import Result
from dagengine.session import Session
from dagengine.warehouse.history.entry import Entry
from dagengine.warehouse.writer import write_rows
from formats.registry import stored_as
from formats.table import Table
from planner.explain.expressions import identifier
from planner.plan.operators import WriteTarget


def import_file(
    session: Session, path: str, table: str, options: ImportOptions | None = None, storage: str = "orc"
) -> Contents:
    """Make the table `[database.]name` from a file, and return what was read, with its notices."""
    contents = read_file(path, options)
    create_table(session, contents, table, storage)
    return contents


def create_table(session: Session, contents: Contents, name: str, storage: str = "orc") -> int:
    """Create a managed table with the rows, as one atomic change. Return their number."""
    database, _, name = name.lower().replace("`", "").rpartition(".")
    properties = {"bucketing_version": "2"}
    table = Table(
        database or session.database, name, contents.columns, storage=stored_as(storage), properties=properties
    )
    columns = ", ".join(f"{identifier(column.name)} {column.type}" for column in table.columns)
    rows = 0

    def fill(entry: Entry) -> Result:
        nonlocal rows
        rows = _write(session, contents, replace(table, owner=session.rights.user or "", owned_since=time.time()))
        entry.written.append(table)
        return Result()

    session.recorded(
        f"CREATE TABLE {table.full_name} ({columns}) STORED AS {storage.upper()} -- filled by import", fill
    )
    return rows


def _write(session: Session, contents: Contents, table: Table) -> int:
    target = WriteTarget(table, create=True, lossless=True)
    with session.snapshot() as snapshot, snapshot.begin_write([target]) as pending:
        files = write_rows(contents.rows.collect_batches(), pending.staging(target), 0)
        pending.commit([files])
    return sum(file.rows for file in files)
