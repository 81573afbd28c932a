"""CREATE DATABASE, TABLE, VIEW and MACRO."""

import time
from collections.abc import Mapping
from dataclasses import replace

from dagengine.commands import handler
from dagengine.commands.context import Context
from dagengine.commands.definition import AVRO_SCHEMA_PROPERTIES, add_constraints, settle, settle_storage
from dagengine.commands.lookup import find_database, find_table, qualify
from dagengine.commands.views import define_view
from dagengine.runtime.result import Result
from dagengine.warehouse import Database
from dagengine.warehouse.errors import TableExistsError
from dagengine.warehouse.metastore.lookup import whole
from formats.registry import check_definition
from formats.table import Storage, Table, TableKind
from formats.tables import format_of
from planner.binder import define_macro
from planner.errors import SemanticError
from planner.hiveql.commands.create import CreateDatabase, CreateMacro, CreateTable, CreateView
from planner.settings import Settings, tables
from planner.settings.unsupported import Use, check_settings

# The table properties that are part of a format, and so go wherever the format goes.
_SCHEMA_PROPERTIES = (
    *AVRO_SCHEMA_PROPERTIES,
    *("field.delim", "collection.delim", "mapkey.delim", "escape.delim", "serialization.encoding"),
    *("serialization.format", "serialization.null.format", "serialization.last.column.takes.rest"),
    *("separatorChar", "quoteChar", "escapeChar", "input.regex", "input.regex.case.insensitive", "timestamp.formats"),
    *("orc.compress", "parquet.compression"),
)


@handler.register
def create_database(command: CreateDatabase, session: Context) -> None:
    location = session.warehouse.resolve(command.location) if command.location else ""
    with session.warehouse.change() as change:
        if not change.database(command.name):
            database = Database(command.name, location, command.comment, command.properties, session.rights.user or "")
            change.create_database(replace(database, owned_since=time.time()))
        elif not command.if_not_exists:
            raise SemanticError(f"Database {command.name} already exists.")


@handler.register
def create_table(command: CreateTable, session: Context) -> Result:
    if _is_there(command, session):
        return Result()
    table = new_table(command, session)
    if command.query:
        try:
            return session.run_query(command.query, create=table)
        except TableExistsError:  # another process got there first
            if command.if_not_exists:
                return Result()
            raise
    notices = []
    if command.location and not table.partition_columns:
        from formats.text.fit import misfits

        notices = misfits(table, format_of(table).files(whole(table)))
    with session.warehouse.change((table.database, table.name)) as change:
        if not _is_there(command, session):  # another process may have won the lock
            change.create_table(table)
    return Result(notices=notices)


def _is_there(command: CreateTable, session: Context) -> bool:
    """Say whether IF NOT EXISTS applies. A temporary table may hide a permanent one."""
    name = command.table
    existing = session.warehouse.table(*qualify(name, session))
    if existing and command.if_not_exists:
        return True
    if existing and existing.temporary == command.temporary:
        message = f"Table {existing.full_name} already exists. Drop it first, or add IF NOT EXISTS."
        raise SemanticError(message, name.line, name.column)
    return False


def new_table(command: CreateTable, session: Context) -> Table:
    database = find_database(command.table.database, session).name
    settings = session.settings
    if command.external and command.location is None:
        check_settings(settings, Use.UNPLACED_EXTERNAL)
    managed_format = "none" if command.external else settings[tables.MANAGED_FORMAT].lower()
    default_format = settings[tables.DEFAULT_FORMAT] if managed_format == "none" else managed_format
    storage = command.storage.resolve(settings, default_format)
    table = Table(
        database,
        command.table.name,
        command.columns,
        command.partition_columns,
        location=session.warehouse.resolve(command.location) if command.location is not None else "",
        # Stored, so that a partition keeps the default delimiter when its table later gets another.
        storage=replace(storage, properties={"serialization.format": "1", **storage.properties}),
        properties=_initial_properties(command, settings),
        buckets=command.buckets,
        skew=command.skew,
        temporary=command.temporary,
        owner=session.rights.user or "",
        owned_since=time.time(),
    )
    if command.like:
        table = _like(table, find_table(command.like, session), command, settings)
    if table.temporary and table.partition_columns:
        raise SemanticError("A temporary table cannot have partition columns.")
    if command.query:
        _check_create_as(command)
        return settle_storage(table, session)
    table = settle(table, session)
    if not table.columns:
        raise SemanticError(f"{table.name} needs a list of columns, LIKE, AS SELECT or an Avro schema.")
    check_definition(table.storage, table.columns, table.properties)
    return add_constraints(table, command.constraints, session)


def _initial_properties(command: CreateTable, settings: Settings) -> Mapping[str, str]:
    pairs = (pair.partition("=") for pair in settings[tables.DEFAULT_PROPERTIES].split(","))
    properties = {"bucketing_version": "2", **{name: value for name, equals, value in pairs if equals}}
    if buckets := command.buckets:
        leading_sort_keys = {name for name, _ in buckets.sorted_by[: len(buckets.columns)]}
        if leading_sort_keys == set(buckets.columns):
            properties["SORTBUCKETCOLSPREFIX"] = "TRUE"
    return {**properties, **command.properties, **({"EXTERNAL": "TRUE"} if command.external else {})}


def _like(table: Table, model: Table, command: CreateTable, settings: Settings) -> Table:
    table = replace(table, columns=model.columns, partition_columns=model.partition_columns)
    if model.kind is TableKind.VIEW:
        return table
    kept = (*_SCHEMA_PROPERTIES, *settings[tables.LIKE_PROPERTIES].split(","))
    clause, storage = command.storage, model.storage
    if clause.format_name or clause.format_classes:
        storage = table.storage
    elif clause.serde:
        storage = Storage(clause.serde, storage.input_format, storage.output_format)
    return replace(
        table,
        storage=replace(storage, properties={**model.storage.properties, **clause.properties}),
        properties={**{name: value for name, value in model.properties.items() if name in kept}, **table.properties},
        buckets=model.buckets,
        skew=model.skew,
    )


def _check_create_as(command: CreateTable) -> None:
    conflicts = {
        "have a list of columns": command.columns or command.constraints,
        "be partitioned": command.partition_columns,
        "be bucketed": command.buckets,
        "be external": command.external,
    }
    if conflict := next((what for what, present in conflicts.items() if present), None):
        raise SemanticError(f"A table created AS SELECT cannot {conflict}. Create it first, then INSERT into it.")


@handler.register
def create_view(command: CreateView, session: Context) -> None:
    name = qualify(command.table, session)
    if command.if_not_exists and session.warehouse.table(*name):
        return
    view = define_view(command, session)
    with session.warehouse.change(name) as change:
        old = find_table(command.table, session, change) if command.must_exist else change.table(*name)
        if not old:
            change.create_table(view)
        elif command.if_not_exists:
            pass
        elif not command.replace:
            raise SemanticError(f"Table {old.full_name} already exists. Drop it first, or use CREATE OR REPLACE VIEW.")
        elif old.kind is not TableKind.VIEW:
            raise SemanticError(f"{old.full_name} is a table, which a view cannot replace.")
        elif old.partition_columns not in ((), view.partition_columns) and change.partitions(old):
            raise SemanticError(f"The partition columns of {old.full_name} cannot change while it has partitions.")
        else:
            properties = {**old.properties, **view.properties}
            view = replace(view, owner=old.owner, owned_since=old.owned_since, grants=old.grants)
            change.alter_table(replace(view, properties=properties, created=old.created))


@handler.register
def create_macro(command: CreateMacro, session: Context) -> None:
    with session.snapshot() as snapshot:
        context = session.query_context(snapshot)
        session.macros[command.name] = define_macro(command.name, command.parameters, command.body, context)
