"""DROP and TRUNCATE."""

from functools import partial

from dagengine.commands import handler, lookup
from dagengine.commands.context import Context
from dagengine.runtime.result import Result
from formats.registry import encoding_of
from formats.table import Table, TableKind
from planner.errors import SemanticError, did_you_mean
from planner.hiveql.commands.drop import DropDatabase, DropMacro, DropMaterializedView, DropTable, Truncate
from planner.settings import tables


@handler.register
def drop_database(command: DropDatabase, session: Context) -> Result:
    if command.if_exists and not session.warehouse.database(command.name):
        return Result()
    database = lookup.find_database(command.name, session).name
    if database == "default":
        raise SemanticError("The default database cannot be dropped.")
    names = session.warehouse.table_names(database)
    if names and not command.cascade:
        raise SemanticError(f"Database {database} is not empty. Drop its tables first, or add CASCADE.")
    if lookup.find_database(database, session).functions and not command.cascade:
        raise SemanticError(f"Database {database} is not empty. Drop its functions first, or add CASCADE.")
    with session.warehouse.change(*[(database, name) for name in names]) as change:
        for name in names:
            while table := change.table(database, name):  # a temporary table may hide a permanent one
                change.drop_table(table)
        change.drop_database(database)
    return Result(notices=change.notices)


@handler.register
def drop_table(command: DropTable, session: Context) -> Result:
    name = lookup.qualify(command.table, session)
    if (command.if_exists or session.settings[tables.DROP_IGNORES_MISSING]) and not session.warehouse.table(*name):
        return Result()
    with session.warehouse.change(name) as change:
        if command.if_exists and not change.table(*name):  # another process may have won the lock
            return Result()
        table = lookup.find_table(command.table, session, change)
        if command.view == (table.kind is TableKind.VIEW):
            change.drop_table(table, purge=command.purge)
        elif not command.if_exists:
            kind = "table" if command.view else "view"
            raise SemanticError(f"{table.full_name} is a {kind}. Use DROP {kind.upper()}.")
    return Result(notices=change.notices)


@handler.register
def drop_macro(command: DropMacro, session: Context) -> None:
    if command.name in session.macros:
        del session.macros[command.name]
    elif not (command.if_exists or session.settings[tables.DROP_IGNORES_MISSING]):
        raise SemanticError(f"Invalid function {command.name}.{did_you_mean(command.name, session.macros)}")


@handler.register
def drop_materialized_view(command: DropMaterializedView, session: Context) -> None:
    """There is nothing to do."""


@handler.register
def truncate(command: Truncate, session: Context) -> Result:
    if command.columns:
        return _truncate_columns(command, session)
    with lookup.changing(command.table, session) as (change, table):
        _require_managed(table)
        full = sum(value is not None for _, value in command.partition) == len(table.partition_columns)
        change.truncate(table, *lookup.find_partitions(command.partition, table, session, required=full))
    return Result(notices=change.notices)


def _truncate_columns(command: Truncate, session: Context) -> Result:
    table = lookup.find_table(command.table, session)
    _require_managed(table)
    partition = lookup.find_partition(command.partition, table, session)
    if not partition.storage.input_format.endswith("RCFileInputFormat"):
        raise SemanticError(f"TRUNCATE ... COLUMNS needs an RCFILE table, and {table.full_name} is not one.")
    for name in command.columns:
        lookup.find_column(name, table.columns)
        if any(buckets and name in buckets.columns for buckets in (table.buckets, partition.buckets)):
            raise SemanticError(f"The column {name} cannot be truncated, since it decides the buckets.")
    from dagengine.warehouse.rewrite import rewrite_files
    from formats.rewrite import plan_emptying

    places = {place for place, column in enumerate(table.columns) if column.name in command.columns}
    plan = partial(plan_emptying, encoding=encoding_of(table, partition), places=places)
    rewrite_files(session.warehouse, table, partition, plan, session.cancelled)
    return Result()


def _require_managed(table: Table) -> None:
    if table.kind is not TableKind.MANAGED:
        raise SemanticError(f"Cannot truncate non-managed table {table.full_name}: its files are not the warehouse's.")
