"""The forms of ALTER TABLE that add, drop or move partitions."""

from typing import NamedTuple

from formats.types import Field
from planner.hiveql.commands import clauses
from planner.hiveql.commands.base import Command
from planner.hiveql.commands.clauses import PartitionSpec
from planner.hiveql.cursor import Cursor, TableName


class Target(NamedTuple):
    """What an ALTER TABLE or ALTER VIEW applies to."""

    table: TableName
    view: bool
    partition: PartitionSpec


class Comparison(NamedTuple):
    column: str
    operator: str
    value: str  # HiveQL


class AddPartitions(Command):
    target: Target
    if_not_exists: bool
    partitions: tuple[tuple[PartitionSpec, str | None], ...]  # each with its location


class DropPartitions(Command):
    target: Target
    if_exists: bool
    filters: tuple[tuple[Comparison, ...], ...]
    purge: bool


class RenamePartition(Command):
    target: Target
    new_partition: PartitionSpec


class ExchangePartition(Command):
    target: Target
    source: TableName


class ChangePartitionColumn(Command):
    target: Target
    column: Field


class Touch(Command):
    target: Target


class Concatenate(Command):
    target: Target


def partition_command(cursor: Cursor, target: Target) -> Command | None:
    """Read the rest of an ALTER, if it is one of this module's."""
    if not target.partition:
        if cursor.at("ADD PARTITION") or cursor.at("ADD IF"):
            return _add(cursor, target)
        if cursor.at("DROP PARTITION") or cursor.at("DROP IF"):
            return _drop(cursor, target)
    if target.view:
        return None
    if cursor.accept("CONCATENATE"):
        return Concatenate(target)
    if target.partition:
        return RenamePartition(target, _required_spec(cursor)) if cursor.accept("RENAME TO") else None
    if cursor.accept("TOUCH"):
        return Touch(target._replace(partition=clauses.partition_spec(cursor)))
    if cursor.accept("EXCHANGE"):
        target = target._replace(partition=_required_spec(cursor))
        cursor.expect("WITH TABLE")
        return ExchangePartition(target, cursor.table_name())
    if cursor.accept("PARTITION COLUMN ("):
        column = clauses.column(cursor)
        cursor.expect(")")
        return ChangePartitionColumn(target, column)
    return None


def _required_spec(cursor: Cursor) -> PartitionSpec:
    if spec := clauses.partition_spec(cursor):
        return spec
    raise cursor.unexpected()


def _add(cursor: Cursor, target: Target) -> AddPartitions:
    cursor.expect("ADD")
    if_not_exists = cursor.accept("IF NOT EXISTS")
    partitions: list[tuple[PartitionSpec, str | None]] = []
    while not partitions or cursor.at("PARTITION"):
        partitions.append((_required_spec(cursor), None if target.view else cursor.string_after("LOCATION")))
    return AddPartitions(target, if_not_exists, tuple(partitions))


def _drop(cursor: Cursor, target: Target) -> DropPartitions:
    def comparison() -> Comparison:
        column = cursor.name("a partition column")
        operator = cursor.expect("=", "==", "<>", "!=", "<", "<=", ">", ">=")
        return Comparison(column, {"==": "=", "!=": "<>"}.get(operator, operator), cursor.partition_value())

    def partition() -> tuple[Comparison, ...]:
        cursor.expect("PARTITION")
        return cursor.bracketed(comparison)

    cursor.expect("DROP")
    return DropPartitions(target, cursor.accept("IF EXISTS"), cursor.separated(partition), cursor.accept("PURGE"))
