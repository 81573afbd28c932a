"""ADD, REPLACE and CHANGE COLUMNS, with Hive's rules on what the existing files must still mean."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from dagengine.commands.context import Context
from dagengine.commands.definition import AVRO_SCHEMA_PROPERTIES, add_constraints, check_constraint
from dagengine.commands.lookup import find_column
from formats.table import Table
from formats.types import Field, HiveType
from planner.errors import SemanticError
from planner.hiveql.commands.alter import AddColumns, ChangeColumn, UpdateColumns
from planner.settings import tables

_NUMBERS = ("tinyint", "smallint", "int", "bigint", "decimal", "float", "double")
_TEXTS = ("string", "varchar", "char")
_WIDER = {
    **{name: (*_NUMBERS[i:], *_TEXTS) for i, name in enumerate(_NUMBERS)},
    **dict.fromkeys(_TEXTS, (*_TEXTS, "double")),
    **dict.fromkeys(("date", "timestamp"), _TEXTS),
}
_ALLOW = f"To do it all the same, SET {tables.SCHEMA_EVOLUTION.name}=false."


def evolves(table: Table, serde: str, session: Context) -> bool:
    return table.storage.serde.endswith(serde) and session.settings[tables.SCHEMA_EVOLUTION]


def with_columns(
    table: Table, edit: AddColumns | ChangeColumn | UpdateColumns, cascade: bool, session: Context
) -> Table:
    if isinstance(edit, UpdateColumns):
        return table  # every ALTER reads the schema again
    # As in Hive, the columns now stand for themselves, and no longer follow an Avro schema.
    storage = replace(table.storage, properties=_without_schema(table.storage.properties))
    table = replace(table, storage=storage, properties=_without_schema(table.properties))
    if isinstance(edit, ChangeColumn):
        return _change_column(table, edit, session)
    if not edit.replace:
        return replace(table, columns=(*table.columns, *edit.columns))
    parquet_at_risk = evolves(table, "ParquetHiveSerDe", session) and table.partition_columns and not cascade
    if len(edit.columns) < len(table.columns) and (evolves(table, "OrcSerde", session) or parquet_at_risk):
        raise SemanticError(f"REPLACE COLUMNS cannot drop columns of {table.full_name}, given its format. {_ALLOW}")
    names = {column.name for column in (*edit.columns, *table.partition_columns)}
    constraints = tuple(constraint for constraint in table.constraints if names.issuperset(constraint.columns))
    return _recheck(replace(table, columns=edit.columns, constraints=constraints), session)


def _without_schema(properties: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in properties.items() if name not in AVRO_SCHEMA_PROPERTIES}


def _change_column(table: Table, edit: ChangeColumn, session: Context) -> Table:
    old = find_column(edit.old_name, table.columns)
    new = replace(edit.column, comment=old.comment) if edit.column.comment is None else edit.column
    others = [column for column in table.columns if column is not old]
    position = 0 if edit.first else table.columns.index(old)
    if edit.after:
        position = others.index(find_column(edit.after, others)) + 1
    if (edit.first or edit.after) and evolves(table, "OrcSerde", session):
        raise SemanticError(f"The columns of the ORC table {table.full_name} cannot be reordered. {_ALLOW}")

    def renamed(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(new.name if name == old.name else name for name in names)

    if buckets := table.buckets:
        sorted_by = tuple((renamed((name,))[0], descending) for name, descending in buckets.sorted_by)
        table = replace(table, buckets=replace(buckets, columns=renamed(buckets.columns), sorted_by=sorted_by))
    constraints = tuple(replace(each, columns=renamed(each.columns)) for each in table.constraints)
    table = replace(table, columns=(*others[:position], new, *others[position:]), constraints=constraints)
    return add_constraints(_recheck(table, session), edit.constraints, session)


def _recheck(table: Table, session: Context) -> Table:
    """A CHECK that names a column that is gone would fail every later INSERT."""
    for constraint in table.constraints:
        if constraint.kind == "CHECK":
            try:
                check_constraint(table, constraint, session)
            except SemanticError as error:
                raise SemanticError(f"Drop the constraint {constraint.name} first: {error.message}") from None
    return table


def check_type_changes(old: Sequence[Field], new: Sequence[Field]) -> None:
    """Columns are compared by position, and only by the first word of their types."""

    def family(hive_type: HiveType) -> str:
        return re.split(r"\W", str(hive_type))[0]

    changes = [
        f"{after.name} ({before.type} to {after.type})"
        for before, after in zip(old, new, strict=False)
        if family(after.type) not in (family(before.type), *_WIDER.get(family(before.type), ()))
    ]
    if changes:
        raise SemanticError(
            f"These columns have types incompatible with the existing ones in their positions: {', '.join(changes)}. "
            f"To change them all the same, SET {tables.CHECK_TYPE_CHANGES.name}=false."
        )
