"""The forms of ALTER TABLE that add, drop or move partitions."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import polars as pl

from dagengine.commands import handler, lookup
from dagengine.commands.context import Context
from dagengine.commands.definition import settle
from dagengine.runtime.result import Result
from dagengine.warehouse.change import Change
from formats import filesystem
from formats.conversion.conform import named
from formats.registry import encoding_of
from formats.table import DEFAULT_PARTITION, Table, TableKind
from formats.types import STRING, names_and_types
from formats.values.text import from_text
from planner.errors import SemanticError
from planner.hiveql.commands import partitions as syntax
from planner.hiveql.commands.partitions import Comparison, Target
from planner.hiveql.cursor import TableName
from planner.settings import tables
from planner.settings.storage import write_options

_OPERATORS = {"=": pl.Expr.eq, "<>": pl.Expr.ne, "<": pl.Expr.lt, "<=": pl.Expr.le, ">": pl.Expr.gt, ">=": pl.Expr.ge}


@contextmanager
def altering(target: Target, session: Context, *others: TableName) -> Iterator[tuple[Change, Table]]:
    with lookup.changing(target.table, session, *others) as (change, table):
        if target.view != (table.kind is TableKind.VIEW):
            kind = "table" if target.view else "view"
            raise SemanticError(f"{table.full_name} is a {kind}. Use ALTER {kind.upper()}.")
        yield change, table


def _require_free(change: Change, table: Table, values: tuple[str, ...]) -> None:
    if change.partition(table, values):
        raise SemanticError(f"Partition {lookup.name_of(table, values)} already exists in {table.full_name}.")


@handler.register
def add_partitions(command: syntax.AddPartitions, session: Context) -> Result:
    with altering(command.target, session) as (change, table):
        for spec, location in command.partitions:
            values = lookup.full_values(spec, table, session)
            if command.if_not_exists and change.partition(table, values):
                continue
            _require_free(change, table, values)
            if location and not location.startswith("/") and ":/" not in location:
                location = filesystem.normalize(os.path.join(table.location, location))
            elif location:
                location = session.warehouse.resolve(location)
            change.add_partition(table, values, location or "")
    return Result(notices=change.notices)


@handler.register
def drop_partitions(command: syntax.DropPartitions, session: Context) -> Result:
    with altering(command.target, session) as (change, table):
        lookup.require_partitioned(table)
        partitions = change.partitions(table)
        schema = {column.name: pl.String for column in table.partition_columns}
        frame = pl.DataFrame([partition.values for partition in partitions], schema=schema, orient="row")
        found = [frame.select(_condition(each, table, session).arg_true()).to_series() for each in command.filters]
        if not (all(map(len, found)) or command.if_exists or session.settings[tables.DROP_IGNORES_MISSING]):
            raise SemanticError(f"Partition not found. SHOW PARTITIONS {table.full_name} lists them.")
        change.drop_partitions(table, [partitions[index] for index in sorted(set().union(*found))], command.purge)
    return Result(notices=change.notices)


def _condition(comparisons: Sequence[Comparison], table: Table, session: Context) -> pl.Expr:
    """Compare the partitions' values, which are text, as their columns' types."""
    conditions = []
    for name, operator, sql in comparisons:
        column = lookup.find_column(name, table.partition_columns, "partition column")
        value = lookup.partition_value(sql, column, session)
        if value == DEFAULT_PARTITION and operator not in ("=", "<>"):
            raise SemanticError(f"{DEFAULT_PARTITION} can only be compared with = or <>.")
        sides = [named(name), pl.lit(value)]
        if value != DEFAULT_PARTITION and column.type != STRING:
            sides = [from_text(side, column.type) for side in sides]
        conditions.append(_OPERATORS[operator](*sides))
    return pl.all_horizontal(conditions)


@handler.register
def rename_partition(command: syntax.RenamePartition, session: Context) -> Result:
    with altering(command.target, session) as (change, table):
        partition = lookup.find_partition(command.target.partition, table, session)
        values = lookup.full_values(command.new_partition, table, session)
        _require_free(change, table, values)
        change.move_partition(table, partition, table, values)
    return Result(notices=change.notices)


@handler.register
def exchange_partition(command: syntax.ExchangePartition, session: Context) -> Result:
    spec = command.target.partition
    with altering(command.target, session, command.source) as (change, table):
        source = lookup.find_table(command.source, session, change)
        lookup.refuse_view(source, "EXCHANGE PARTITION")
        if _schema(source) != _schema(table):
            raise SemanticError(
                f"{source.full_name} and {table.full_name} need the same columns and partition columns."
            )
        partitions = lookup.find_partitions(spec, source, session, required=True)
        if set(dict(spec)) != {column.name for column in table.partition_columns[: len(spec)]}:
            raise SemanticError("EXCHANGE PARTITION must give values for the leading partition columns.")
        for partition in partitions:
            _require_free(change, table, partition.values)
            change.move_partition(source, partition, table, partition.values)
    return Result(notices=change.notices)


def _schema(table: Table) -> object:
    return names_and_types(table.columns), names_and_types(table.partition_columns)


@handler.register
def change_partition_column(command: syntax.ChangePartitionColumn, session: Context) -> None:
    with altering(command.target, session) as (change, table):
        lookup.require_partitioned(table)
        old = lookup.find_column(command.column.name, table.partition_columns, "partition column")
        columns = tuple(command.column if column == old else column for column in table.partition_columns)
        change.alter_table(settle(replace(table, partition_columns=columns), session))


@handler.register
def touch(command: syntax.Touch, session: Context) -> None:
    with altering(command.target, session) as (change, table):
        if command.target.partition:
            change.alter_partition(table, lookup.find_partition(command.target.partition, table, session))
        else:
            change.alter_table(table)


@handler.register
def concatenate(command: syntax.Concatenate, session: Context) -> None:
    table = lookup.find_table(command.target.table, session)
    partition = lookup.find_partition(command.target.partition, table, session)
    if table.kind is not TableKind.MANAGED or partition.buckets:
        raise SemanticError(f"CONCATENATE needs a managed table without buckets, and {table.full_name} is not one.")
    if not partition.storage.input_format.endswith(("OrcInputFormat", "RCFileInputFormat")):
        raise SemanticError(
            f"CONCATENATE needs ORC or RCFILE. Use INSERT OVERWRITE to merge the files of {table.name}."
        )
    from dagengine.warehouse.rewrite import rewrite_files
    from formats.rewrite import plan_merges

    plan = partial(plan_merges, encoding=encoding_of(table, partition), options=write_options(session.settings))
    rewrite_files(session.warehouse, table, partition, plan, session.cancelled)
