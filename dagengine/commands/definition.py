"""The rules that a table's definition must meet, whether CREATE or ALTER made it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from dagengine.commands.context import Context
from dagengine.commands.lookup import find_column, find_table, type_of
from formats import filesystem
from formats.registry import check_classes, serde_columns
from formats.table import Constraint, Table, TableKind
from formats.types import BOOLEAN, VOID, Field, is_complex
from planner.errors import SemanticError, UnsupportedError
from planner.hiveql.cursor import TableName

AVRO_SCHEMA_PROPERTIES = ("avro.schema.literal", "avro.schema.url")
_NAME_PREFIXES = {
    "PRIMARY KEY": "pk",
    "FOREIGN KEY": "fk",
    "UNIQUE": "uk",
    "NOT NULL": "nn",
    "DEFAULT": "dc",
    "CHECK": "ch",
}


def settle(table: Table, session: Context) -> Table:
    """Check a definition, and fill in what follows from the rest of it."""
    if table.kind is TableKind.VIEW:
        return table
    table = settle_storage(table, session)
    table = replace(table, columns=serde_columns(table.storage, table.properties, table.columns))
    _check_columns(table)
    return table


def settle_storage(table: Table, session: Context) -> Table:
    """The part of `settle` that needs no columns."""
    if table.properties.get("transactional", "").lower() == "true":
        raise UnsupportedError(
            "Transactional tables are not supported. Leave out 'transactional'='true': every statement is atomic "
            "without it, and INSERT OVERWRITE takes the place of UPDATE, DELETE and MERGE."
        )
    check_classes(table.storage)
    external = table.properties.get("EXTERNAL", "").upper() == "TRUE"
    kind = TableKind.EXTERNAL if external else TableKind.MANAGED
    properties = _with_schema_found(table.properties, session)
    storage = replace(table.storage, properties=_with_schema_found(table.storage.properties, session))
    return replace(table, kind=kind, storage=storage, properties=properties)


def _with_schema_found(properties: Mapping[str, str], session: Context) -> Mapping[str, str]:
    """Make the path of an Avro schema absolute, so that it means the same file in every session."""
    url = properties.get("avro.schema.url", "none")
    return (
        properties
        if url == "none"
        else {**properties, "avro.schema.url": filesystem.uri(session.warehouse.resolve(url))}
    )


def check_distinct(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise SemanticError(f"Duplicate column name: {repeated[0]}.")


def _check_columns(table: Table) -> None:
    names = [column.name for column in table.columns]
    check_distinct(names)
    check_distinct(column.name for column in table.partition_columns)
    for column in (*table.columns, *table.partition_columns):
        if not column.name or any(character in column.name for character in ".:"):
            raise SemanticError(f"Invalid column name '{column.name}': it cannot be empty, or hold '.' or ':'.")
        if str(column.type).startswith("interval"):
            raise SemanticError(f"The column {column.name} cannot be an interval. Store a number or a STRING.")
    for column in table.partition_columns:
        if column.name in names:
            raise SemanticError(f"Column repeated in partitioning columns: {column.name}. List it only in the latter.")
        if is_complex(column.type):
            raise SemanticError(f"The partition column {column.name} must be of a primitive type, not {column.type}.")
    if table.buckets:
        for name in (*table.buckets.columns, *dict(table.buckets.sorted_by)):
            if name not in names:
                raise SemanticError(f"CLUSTERED BY or SORTED BY names '{name}', which is not a column of {table.name}.")
    for name in table.skew.columns if table.skew else ():
        if name not in names:
            raise SemanticError(f"SKEWED BY names '{name}', which is not a column of {table.name}.")


def add_constraints(table: Table, constraints: Sequence[Constraint], session: Context) -> Table:
    # Keys go first, since a foreign key may refer to its own table.
    for constraint in sorted(constraints, key=lambda each: each.kind == "FOREIGN KEY"):
        taken = {each.name for each in table.constraints}
        if constraint.name in taken:
            raise SemanticError(f"{table.full_name} already has a constraint named {constraint.name}.")
        stem = f"{_NAME_PREFIXES[constraint.kind]}_{table.name}"
        name = constraint.name or next(f"{stem}_{n}" for n in range(len(taken) + 1) if f"{stem}_{n}" not in taken)
        checked = check_constraint(table, replace(constraint, name=name), session)
        table = replace(table, constraints=(*table.constraints, checked))
    return table


def check_constraint(table: Table, constraint: Constraint, session: Context) -> Constraint:
    every_column = (*table.columns, *table.partition_columns)
    columns = [find_column(name, every_column) for name in constraint.columns]
    if constraint.enabled and table.kind is TableKind.EXTERNAL:
        raise SemanticError(f"An external table cannot enforce a {constraint.kind} constraint. Add DISABLE RELY to it.")
    if constraint.kind in ("NOT NULL", "DEFAULT", "CHECK") and set(columns) & set(table.partition_columns):
        raise SemanticError(f"A partition column cannot have a {constraint.kind} constraint.")
    match constraint.kind, constraint.expression:
        case "PRIMARY KEY", _ if any(each.kind == "PRIMARY KEY" for each in table.constraints):
            raise SemanticError(f"{table.full_name} already has a primary key.")
        case "FOREIGN KEY", _:
            return _check_foreign_key(table, constraint, columns, session)
        case "DEFAULT", str(sql) if (found := type_of(sql, session)) not in (columns[0].type, VOID):
            name, wanted = columns[0].name, columns[0].type
            raise SemanticError(f"The DEFAULT of {name} is {found}, not {wanted}. Write CAST({sql} AS {wanted}).")
        case "CHECK", str(sql) if type_of(sql, session, table.columns) != BOOLEAN:
            raise SemanticError(f"A CHECK constraint must be a BOOLEAN expression, and {sql} is not.")
    return constraint


def _check_foreign_key(table: Table, constraint: Constraint, columns: list[Field], session: Context) -> Constraint:
    database, _, name = (constraint.parent_table or "").rpartition(".")
    own = (database or session.database, name) == (table.database, table.name)
    parent = table if own else find_table(TableName(database or None, name), session)
    keys = [find_column(each, (*parent.columns, *parent.partition_columns)) for each in constraint.parent_columns]
    if [key.type for key in keys] != [column.type for column in columns]:
        raise SemanticError(f"A foreign key needs the number and types of the columns it refers to in {parent.name}.")
    if not any(
        each.kind in ("PRIMARY KEY", "UNIQUE") and set(each.columns) == set(constraint.parent_columns)
        for each in parent.constraints
    ):
        raise SemanticError(f"A foreign key must refer to a primary key or a unique key of {parent.full_name}.")
    return replace(constraint, parent_table=parent.full_name)
