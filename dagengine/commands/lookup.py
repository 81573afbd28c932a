"""Finds the databases, tables, columns and partitions that a command names."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from dagengine.commands.context import Context
from dagengine.warehouse import Database
from dagengine.warehouse.change import Change
from formats.layout import partition_name
from formats.table import Partition, Table, TableKind
from formats.types import STRING, Field, HiveType
from planner.binder import QueryContext, bind_expression, bind_partition_value
from planner.errors import SemanticError, StatementError, did_you_mean
from planner.hiveql.commands.clauses import PartitionSpec
from planner.hiveql.cursor import TableName
from planner.plan.expressions import Column


def qualify(name: TableName, session: Context) -> tuple[str, str]:
    return name.database or session.database, name.name


def find_database(name: str | None, session: Context) -> Database:
    name = name or session.database
    if database := session.warehouse.database(name):
        return database
    raise SemanticError(f"Database does not exist: {name}.{did_you_mean(name, session.warehouse.databases())}")


def find_table(name: TableName, session: Context, change: Change | None = None) -> Table:
    if table := (change or session.warehouse).table(*qualify(name, session)):
        return table
    hint = did_you_mean(name.name, session.warehouse.table_names(find_database(name.database, session).name))
    raise SemanticError(f"Table not found '{name}'.{hint}", name.line, name.column)


@contextmanager
def changing(name: TableName, session: Context, *others: TableName) -> Iterator[tuple[Change, Table]]:
    """Lock the tables, and yield an atomic change with the first of them as it then is."""
    with session.warehouse.change(*[qualify(each, session) for each in (name, *others)]) as change:
        yield change, find_table(name, session, change)


def refuse_view(table: Table, statement: str) -> None:
    if table.kind is TableKind.VIEW:
        raise SemanticError(f"{table.full_name} is a view, and {statement} needs a table.")


def find_column(name: str, columns: Sequence[Field], what: str = "column") -> Field:
    if found := next((column for column in columns if column.name == name), None):
        return found
    names = [column.name for column in columns]
    hint = did_you_mean(name, names) or (f" The {what}s are: {', '.join(names[:30])}." if names else "")
    raise SemanticError(f"Invalid {what} reference '{name}'.{hint}")


@contextmanager
def _binding(sql: str, session: Context) -> Iterator[QueryContext]:
    """Bind a part of a statement. Its errors quote it, since their positions are not the statement's."""
    try:
        with session.snapshot() as snapshot:
            yield session.query_context(snapshot)
    except StatementError as error:
        raise type(error)(f"In {sql}: {error.message}") from None


def type_of(sql: str, session: Context, columns: Sequence[Field] = ()) -> HiveType:
    with _binding(sql, session) as context:
        return bind_expression(sql, [Column(column.name, column.type) for column in columns], context).type


def partition_value(sql: str, column: Field, session: Context) -> str:
    """Spell a constant as the name of a partition does: `'06'` is `6` in an INT column."""
    with _binding(f"{column.name}={sql}", session) as context:
        return bind_partition_value(sql, column, context)


def require_partitioned(table: Table) -> None:
    if not table.partition_columns:
        raise SemanticError(f"Table {table.full_name} is not a partitioned table.")


def given_values(spec: PartitionSpec, table: Table, session: Context) -> dict[str, str]:
    """Return the values that a PARTITION clause gives, which may be only some."""
    if spec:
        require_partitioned(table)
    if len(dict(spec)) < len(spec):
        raise SemanticError("The PARTITION clause names a column twice.")
    columns = [find_column(name, table.partition_columns, "partition column") for name, _ in spec]
    return {
        name: partition_value(sql, column, session)
        for (name, sql), column in zip(spec, columns, strict=True)
        if sql is not None
    }


def full_values(spec: PartitionSpec, table: Table, session: Context) -> tuple[str, ...]:
    values = given_values(spec, table, session)
    if missing := [column.name for column in table.partition_columns if column.name not in values]:
        raise SemanticError(f"{table.full_name} needs a PARTITION clause with a value for {', '.join(missing)}.")
    return tuple(values[column.name] for column in table.partition_columns)


def find_partition(spec: PartitionSpec, table: Table, session: Context) -> Partition:
    """Return the one partition that the clause names; without a clause, all of an unpartitioned table."""
    full_values(spec, table, session)
    return find_partitions(spec, table, session, required=True)[0]


def find_partitions(spec: PartitionSpec, table: Table, session: Context, required: bool = False) -> list[Partition]:
    """Return the partitions that have the clause's values. Without a clause, that is all of them."""
    values = given_values(spec, table, session)
    partitions = session.warehouse.partitions(table)
    # MSCK keeps a directory's spelling, so that `day='06'` may be the only name of its partition.
    found = _with_values(partitions, table, values) or _with_values(partitions, table, _as_written(spec, session))
    if required and spec and not found:
        wanted = "/".join(f"{name}={value}" for name, value in values.items())
        raise SemanticError(f"Partition not found: {wanted}. SHOW PARTITIONS {table.full_name} lists them.")
    return found


def _as_written(spec: PartitionSpec, session: Context) -> dict[str, str]:
    return {name: partition_value(sql, Field(name, STRING), session) for name, sql in spec if sql is not None}


def _with_values(partitions: Sequence[Partition], table: Table, values: Mapping[str, str]) -> list[Partition]:
    wanted = [(i, values[column.name]) for i, column in enumerate(table.partition_columns) if column.name in values]
    return [partition for partition in partitions if all(partition.values[i] == value for i, value in wanted)]


def name_of(table: Table, values: Sequence[str]) -> str:
    return partition_name(table.partition_columns, values)
