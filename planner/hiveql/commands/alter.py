"""ALTER of a database, or of the definition of a table, a view or some partitions."""

from collections.abc import Mapping
from dataclasses import field

from formats.table import Buckets, Constraint, Skew
from formats.types import Field
from planner.hiveql.commands import clauses
from planner.hiveql.commands.base import Command, Node
from planner.hiveql.commands.create import CreateView, read_query
from planner.hiveql.commands.partitions import Target, partition_command
from planner.hiveql.commands.refusals import refuse_known
from planner.hiveql.commands.storage import StorageClause, file_format
from planner.hiveql.cursor import Cursor, TableName


class AlterDatabase(Command):
    name: str
    properties: Mapping[str, str] = field(default_factory=dict)
    owner: tuple[str, str] | None = None  # kind and name
    location: str | None = None


class RenameTable(Command):
    target: Target
    new_name: TableName


class Change(Node):
    """An edit of a definition. No file changes."""


class AlterTable(Command):
    target: Target
    change: Change
    cascade: bool = False


class AddColumns(Change):
    columns: tuple[Field, ...]
    replace: bool


class ChangeColumn(Change):
    old_name: str
    column: Field
    constraints: tuple[Constraint, ...]
    first: bool
    after: str | None


class UpdateColumns(Change):
    """Takes the columns from the Avro schema again."""


class SetSerde(Change):
    serde: str | None
    properties: Mapping[str, str]


class SetFileFormat(Change):
    storage: StorageClause


class SetLocation(Change):
    location: str


class SetBuckets(Change):
    buckets: Buckets | None


class SetBucketCount(Change):
    count: int


class NotSorted(Change):
    pass


class SetProperties(Change):
    properties: Mapping[str, str]


class UnsetProperties(Change):
    if_exists: bool
    names: tuple[str, ...]


class SetSkew(Change):
    skew: Skew | None


class NotStoredAsDirectories(Change):
    pass


class SetOwner(Change):
    owner: str


class AddConstraint(Change):
    constraint: Constraint


class DropConstraint(Change):
    name: str


def parse(cursor: Cursor) -> Command:
    refuse_known(cursor)
    cursor.expect("ALTER")
    kind = cursor.expect("TABLE", "VIEW", "DATABASE", "SCHEMA")
    return _table(cursor, view=kind == "VIEW") if kind in ("TABLE", "VIEW") else _database(cursor)


def _database(cursor: Cursor) -> AlterDatabase:
    name = cursor.name("a database name")
    match cursor.expect("SET DBPROPERTIES", "SET OWNER", "SET LOCATION"):
        case "SET DBPROPERTIES":
            return AlterDatabase(name, properties=clauses.properties(cursor))
        case "SET OWNER":
            return AlterDatabase(name, owner=clauses.owner(cursor))
    return AlterDatabase(name, location=cursor.string())


def _table(cursor: Cursor, view: bool) -> Command:
    name = cursor.table_name()
    if view and (cursor.accept("AS") or cursor.at("SELECT")):
        return CreateView(name, read_query(cursor), replace=True, must_exist=True)
    target = Target(name, view, () if view or cursor.at("PARTITION COLUMN") else clauses.partition_spec(cursor))
    refuse_known(cursor)
    if not target.partition and cursor.accept("RENAME TO"):
        return RenameTable(target, cursor.table_name())
    if command := partition_command(cursor, target):
        return command
    if not target.partition and (change := _property_change(cursor) or (None if view else _table_change(cursor))):
        return AlterTable(target, change)
    if not view and (change := _storage_change(cursor)):
        return AlterTable(target, change)
    if not view and (change := _column_change(cursor)):
        return AlterTable(target, change, cursor.accept_one("CASCADE", "RESTRICT") == "CASCADE")
    raise cursor.unexpected()


def _property_change(cursor: Cursor) -> Change | None:
    if cursor.accept("SET TBLPROPERTIES"):
        return SetProperties(clauses.properties(cursor))
    if cursor.accept("UNSET TBLPROPERTIES"):

        def name() -> str:
            key = cursor.string("a quoted property name")
            cursor.string_after("=")
            return key

        return UnsetProperties(cursor.accept("IF EXISTS"), cursor.bracketed(name))
    return None


def _table_change(cursor: Cursor) -> Change | None:
    if cursor.at("ADD CONSTRAINT"):
        cursor.advance()
        return AddConstraint(clauses.table_constraint(cursor))
    if cursor.accept("DROP CONSTRAINT"):
        return DropConstraint(cursor.name())
    if cursor.accept("SET OWNER"):
        return SetOwner(clauses.owner(cursor)[1])
    if (skew := clauses.skew(cursor)) or cursor.accept("NOT SKEWED"):
        return SetSkew(skew)
    return NotStoredAsDirectories() if cursor.accept("NOT STORED AS DIRECTORIES") else None


def _storage_change(cursor: Cursor) -> Change | None:
    if cursor.accept("SET SERDE"):
        return SetSerde(cursor.string(), clauses.properties_after(cursor, "WITH SERDEPROPERTIES"))
    if cursor.accept("SET SERDEPROPERTIES"):
        return SetSerde(None, clauses.properties(cursor))
    if cursor.accept("SET FILEFORMAT"):
        return SetFileFormat(file_format(cursor, StorageClause()))
    if cursor.accept("SET LOCATION"):
        return SetLocation(cursor.string())
    if (buckets := clauses.buckets(cursor)) or cursor.accept("NOT CLUSTERED"):
        return SetBuckets(buckets)
    if cursor.accept("INTO"):
        return SetBucketCount(clauses.bucket_count(cursor))
    return NotSorted() if cursor.accept("NOT SORTED") else None


def _column_change(cursor: Cursor) -> Change | None:
    if verb := cursor.accept_one("ADD COLUMNS", "REPLACE COLUMNS"):
        return AddColumns(cursor.bracketed(lambda: clauses.column(cursor)), replace=verb == "REPLACE COLUMNS")
    if cursor.accept_one("CHANGE COLUMN", "CHANGE"):
        constraints: list[Constraint] = []
        old_name, column = cursor.name("a column name"), clauses.column(cursor, constraints)
        first = cursor.accept("FIRST")
        after = cursor.name("a column name") if not first and cursor.accept("AFTER") else None
        return ChangeColumn(old_name, column, tuple(constraints), first, after)
    return UpdateColumns() if cursor.accept("UPDATE COLUMNS") else None
