"""ALTER of a database, or of the definition of a table, a view or some partitions."""

import os
import time
from dataclasses import replace

from dagengine.commands import handler
from dagengine.commands.columns import check_type_changes, evolves, with_columns
from dagengine.commands.context import Context
from dagengine.commands.definition import add_constraints, settle
from dagengine.commands.lookup import find_database, find_partition, find_partitions
from dagengine.commands.partitions import altering
from dagengine.runtime.result import Result
from formats.table import Partition, Storage, Table
from planner.errors import SemanticError, did_you_mean
from planner.hiveql.commands import alter
from planner.hiveql.commands.alter import AlterDatabase, AlterTable, Change, RenameTable
from planner.settings import tables

_COLUMN_CHANGES = (alter.AddColumns, alter.ChangeColumn, alter.UpdateColumns)


@handler.register
def alter_database(command: AlterDatabase, session: Context) -> None:
    with session.warehouse.change() as change:
        database = find_database(command.name, session)
        location = session.warehouse.resolve(command.location) if command.location else database.location
        if command.owner:
            database = replace(database, owner_type=command.owner[0], owner=command.owner[1], owned_since=time.time())
        properties = {**database.properties, **command.properties}
        change.alter_database(replace(database, location=location, properties=properties))


@handler.register
def rename_table(command: RenameTable, session: Context) -> Result:
    name = command.new_name
    with altering(command.target, session, name) as (change, table):
        database = find_database(name.database, session).name
        if (taken := change.table(database, name.name)) and (taken.temporary or not table.temporary):
            raise SemanticError(f"Table {taken.full_name} already exists.", name.line, name.column)
        change.rename_table(table, database, name.name)
    return Result(notices=change.notices)


@handler.register
def alter_table(command: AlterTable, session: Context) -> Result:
    spec, edit = command.target.partition, command.change
    with altering(command.target, session) as (change, table):
        if command.cascade and (spec or not table.partition_columns):
            raise SemanticError("CASCADE applies only to the whole of a partitioned table.")
        if spec:
            if isinstance(edit, alter.SetLocation):
                find_partition(spec, table, session)  # partitions cannot share a location, so it must name one
            for partition in find_partitions(spec, table, session, required=True):
                change.alter_partition(table, _edited_partition(table, partition, edit, session))
            return Result()
        new = settle(_edited(table, edit, command.cascade, session), session)
        if session.settings[tables.CHECK_TYPE_CHANGES] and isinstance(edit, _COLUMN_CHANGES):
            check_type_changes(table.columns, new.columns)
        user = session.rights.user or os.environ.get("USER", table.owner)
        stamp = {"last_modified_by": user, "last_modified_time": str(int(time.time()))}
        change.alter_table(replace(new, properties={**new.properties, **stamp}))
        if command.cascade and new.columns != table.columns:  # as in Hive, only a real change cascades
            for partition in change.partitions(new):
                change.alter_partition(new, replace(partition, columns=new.columns))
    return Result(notices=change.notices)


def _edited_partition(table: Table, partition: Partition, edit: Change, session: Context) -> Partition:
    """Edit a partition as if it were a table of its own."""
    alone = replace(table, columns=partition.columns, storage=partition.storage, buckets=partition.buckets)
    alone = replace(alone, location=partition.location, skew=None, constraints=())
    new = settle(_edited(alone, edit, True, session), session)
    return replace(partition, columns=new.columns, storage=new.storage, buckets=new.buckets, location=new.location)


def _edited(table: Table, edit: Change, cascade: bool, session: Context) -> Table:
    if isinstance(edit, _COLUMN_CHANGES):
        return with_columns(table, edit, cascade, session)
    match edit:
        case alter.SetSerde(serde, properties):
            merged = {**table.storage.properties, **properties}
            return _with_storage(
                table, replace(table.storage, serde=serde or table.storage.serde, properties=merged), session
            )
        case alter.SetFileFormat(clause):
            storage = replace(clause.resolve(session.settings), properties=table.storage.properties)
            return _with_storage(table, storage, session)
        case alter.SetLocation(location):
            if not location.startswith("/") and ":/" not in location:
                raise SemanticError(f"SET LOCATION needs an absolute path, and '{location}' is not one.")
            return replace(table, location=session.warehouse.resolve(location))
        case alter.SetBuckets(buckets):
            return replace(table, buckets=buckets)
        case alter.SetBucketCount(count):
            if not table.buckets:
                raise SemanticError(f"{table.full_name} has no buckets. Use CLUSTERED BY (...) INTO {count} BUCKETS.")
            return replace(table, buckets=replace(table.buckets, count=count))
        case alter.NotSorted():
            return replace(table, buckets=table.buckets and replace(table.buckets, sorted_by=()))
        case alter.SetProperties(properties):
            return replace(table, properties={**table.properties, **properties})
        case alter.UnsetProperties(if_exists, names):
            if not if_exists and (unknown := [name for name in names if name not in table.properties]):
                hint = did_you_mean(unknown[0], table.properties) or " Add IF EXISTS to ignore that."
                raise SemanticError(f"{table.full_name} has no property '{unknown[0]}'.{hint}")
            return replace(table, properties={key: text for key, text in table.properties.items() if key not in names})
        case alter.SetSkew(skew):
            return replace(table, skew=skew)
        case alter.NotStoredAsDirectories():
            if not table.skew:
                raise SemanticError(f"{table.full_name} is not a skewed table.")
            return replace(table, skew=replace(table.skew, as_directories=False))
        case alter.SetOwner(owner):
            return replace(table, owner=owner, owned_since=time.time())
        case alter.AddConstraint(constraint):
            return add_constraints(table, [constraint], session)
        case alter.DropConstraint(name):
            known = [constraint.name for constraint in table.constraints]
            if name not in known:
                raise SemanticError(f"{table.full_name} has no constraint named {name}.{did_you_mean(name, known)}")
            return replace(table, constraints=tuple(each for each in table.constraints if each.name != name))
    raise NotImplementedError(type(edit).__name__)


def _with_storage(table: Table, storage: Storage, session: Context) -> Table:
    if evolves(table, "OrcSerde", session) and not storage.serde.endswith("OrcSerde"):
        raise SemanticError(
            f"{table.full_name} is ORC, and another format could not read its files. "
            f"To change it all the same, SET {tables.SCHEMA_EVOLUTION.name}=false."
        )
    return replace(table, storage=storage)
