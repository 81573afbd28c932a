"""Data frames and Python rows into tables."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from dagengine.commands.create import new_table
from dagengine.commands.lookup import find_table
from dagengine.interfaces.api.parameters import literal
from dagengine.interfaces.api.programs.writing import Destination
from dagengine.runtime.result import Result
from dagengine.session import Session
from dagengine.warehouse.guards import check_name
from dagengine.warehouse.writer import write_rows
from formats.conversion.conform import evolve
from formats.errors import DataError
from formats.python.frames import as_frame, from_series, hive_type_of, is_frame
from formats.python.objects import from_objects, members_of
from formats.types import TIMESTAMP, Field, LocalTimestampType
from planner.binder.plans import one_row
from planner.errors import SemanticError, did_you_mean
from planner.hiveql.commands.create import CreateTable
from planner.hiveql.commands.storage import StorageClause
from planner.hiveql.cursor import TableName
from planner.hiveql.names import quote_name
from planner.plan.expressions import Column
from planner.plan.operators import Process, Statement, WriteTarget


def table_name(text: str) -> TableName:
    database, _, name = text.lower().replace("`", "").rpartition(".")
    return TableName(database or None, name)


def quoted_table(text: str) -> str:
    name = table_name(text)
    return quote_name(name.database, name.name)


def destination(table: str, partition: Mapping[str, Any] | None, overwrite: bool) -> Destination:
    values = {name.lower(): literal(value) for name, value in (partition or {}).items()}
    return Destination(table_name(table), values, overwrite)


def register(session: Session, name: str, data: Any) -> None:
    """Copy a frame into a temporary Parquet table, in place of any temporary table of that name."""
    from dagengine.importing.contents import storable

    rows = as_frame(data).lazy()
    given = _columns_of(rows.collect_schema())
    columns = tuple(
        Field(each.name, TIMESTAMP if isinstance(each.type, LocalTimestampType) else storable(each.type))
        for each in given
    )
    wanted = table_name(name)
    draft = wanted._replace(name=f"registering_{os.urandom(6).hex()}")  # so that a failure leaves the old table
    storage, properties = StorageClause(format_name="parquet"), {"parquet.compression": "uncompressed"}
    table = new_table(CreateTable(draft, True, columns=columns, storage=storage, properties=properties), session)
    check_name("table", wanted.name)

    def stored(series: pl.Series, found: Field, column: Field) -> pl.Series:
        with _about(series.name):
            held = from_series(series, TIMESTAMP if isinstance(found.type, LocalTimestampType) else found.type)
        if held.dtype == column.type.dtype:
            return held
        return held.to_frame().select(evolve(pl.nth(0), found.type, column.type)).to_series()

    batches = (pl.DataFrame(list(map(stored, batch, given, columns))) for batch in rows.collect_batches())
    target = WriteTarget(table, create=True)
    with session.snapshot() as snapshot, snapshot.begin_write([target]) as pending:
        pending.commit([write_rows(batches, pending.staging(target), 0)])
    session.finish_results()  # one may be reading the old table
    with session.warehouse.change() as change:
        if (old := change.table(table.database, wanted.name)) and old.temporary:
            change.drop_table(old)
        change.rename_table(find_table(draft, session, change), table.database, wanted.name)


def insert(session: Session, place: Destination, data: Any) -> Result:
    table = find_table(place.table, session)
    fields = [field for field in (*table.columns, *table.partition_columns) if field.name not in place.partition]
    values = _from_frame(as_frame(data).lazy().collect(), fields) if is_frame(data) else _from_rows(data, fields)
    frame = pl.DataFrame({field.name: series for field, series in values.items()})
    columns = tuple(Column(field.name, field.type) for field in values)
    source = Process((one_row(),), ((),), columns, "rows", lambda _: frame)
    return session.execute_plan(
        lambda context: Statement((place.bind(source, context),)), text=f"-- Rows into {table.full_name}"
    )


def _columns_of(schema: pl.Schema) -> list[Field]:
    if len({name.lower() for name in schema}) < len(schema):
        raise SemanticError("The frame has columns whose names differ only in case, which Hive ignores.")
    if not schema:
        raise SemanticError("The frame has no columns.")
    columns = []
    for name, dtype in schema.items():
        with _about(name):
            columns.append(Field(name.lower(), hive_type_of(dtype)))
    return columns


def _from_frame(frame: pl.DataFrame, fields: Sequence[Field]) -> dict[Field, pl.Series]:
    known, values = {field.name: field for field in fields}, {}
    for series, column in zip(frame, _columns_of(frame.schema), strict=True):
        if column.name not in known:
            raise SemanticError(f"The table takes no column '{series.name}'.{did_you_mean(series.name, known)}")
        with _about(series.name):
            values[known[column.name]] = from_series(series, known[column.name].type)
    return values


def _from_rows(data: Iterable[Any], fields: Sequence[Field]) -> dict[Field, pl.Series]:
    names, values = [field.name for field in fields], {}
    try:
        rows = [members_of(row, names) for row in data]
    except ValueError as error:
        raise DataError(f"A row does not fit the table: {error}.") from None
    for place, field in enumerate(fields):
        with _about(field.name):
            values[field] = from_objects([row[place] for row in rows], field.type)
    return values


@contextmanager
def _about(column: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise DataError(f"Cannot store the column {column}: {error}.") from None
