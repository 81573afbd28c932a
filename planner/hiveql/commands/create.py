"""CREATE."""

from collections.abc import Mapping
from dataclasses import field

from formats.table import Buckets, Constraint, Skew
from formats.types import Field
from planner.hiveql.commands import clauses, functions
from planner.hiveql.commands.base import Command, SessionCommand
from planner.hiveql.commands.refusals import refuse_known
from planner.hiveql.commands.storage import StorageClause, storage_clause
from planner.hiveql.cursor import Cursor, TableName


class CreateDatabase(Command):
    name: str
    if_not_exists: bool
    comment: str | None
    location: str | None
    properties: Mapping[str, str]


class CreateTable(Command):
    table: TableName
    temporary: bool = False
    external: bool = False
    if_not_exists: bool = False
    like: TableName | None = None
    columns: tuple[Field, ...] = ()
    partition_columns: tuple[Field, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    buckets: Buckets | None = None
    skew: Skew | None = None
    storage: StorageClause = field(default_factory=StorageClause)
    location: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)  # the comment too
    query: str | None = None


class CreateView(Command):
    table: TableName
    query: str
    replace: bool = False
    must_exist: bool = False  # ALTER VIEW ... AS
    if_not_exists: bool = False
    columns: tuple[tuple[str, str | None], ...] = ()  # names and comments
    partition_columns: tuple[str, ...] = ()
    properties: Mapping[str, str] = field(default_factory=dict)


class CreateMacro(SessionCommand):
    name: str
    parameters: tuple[Field, ...]
    body: str


def parse(cursor: Cursor) -> Command:
    refuse_known(cursor)
    cursor.expect("CREATE")
    if cursor.accept_one("DATABASE", "SCHEMA"):
        return _database(cursor)
    if view := cursor.accept_one("VIEW", "OR REPLACE VIEW"):
        return _view(cursor, replace=view != "VIEW")
    if cursor.accept("TEMPORARY MACRO"):
        return _macro(cursor)
    if kind := cursor.accept_one("FUNCTION", "TEMPORARY FUNCTION"):
        return functions.create_function(cursor, temporary=kind != "FUNCTION")
    return _table(cursor)


def _database(cursor: Cursor) -> CreateDatabase:
    if_not_exists = cursor.accept("IF NOT EXISTS")
    name = cursor.name("a database name")
    comment, location = cursor.string_after("COMMENT"), cursor.string_after("LOCATION")
    return CreateDatabase(name, if_not_exists, comment, location, clauses.properties_after(cursor, "WITH DBPROPERTIES"))


def _comment(cursor: Cursor) -> dict[str, str]:
    return {"comment": cursor.string()} if cursor.accept("COMMENT") else {}


def _table(cursor: Cursor) -> CreateTable:
    temporary, external = cursor.accept("TEMPORARY"), cursor.accept("EXTERNAL")
    cursor.expect("TABLE")
    if_not_exists = cursor.accept("IF NOT EXISTS")
    name = cursor.table_name()
    if cursor.accept("LIKE"):
        return CreateTable(
            *(name, temporary, external, if_not_exists),
            like=cursor.table_name(),
            storage=storage_clause(cursor),
            location=cursor.string_after("LOCATION"),
            properties=clauses.properties_after(cursor, "TBLPROPERTIES"),
        )
    columns: list[Field] = []
    constraints: list[Constraint] = []

    def element() -> None:
        if clauses.at_table_constraint(cursor):
            constraints.append(clauses.table_constraint(cursor))
        else:
            columns.append(clauses.column(cursor, constraints))

    if cursor.at("("):
        cursor.bracketed(element)
    comment = _comment(cursor)
    partitioned = cursor.accept("PARTITIONED BY")
    return CreateTable(  # the arguments are in the order of the clauses
        *(name, temporary, external, if_not_exists),
        columns=tuple(columns),
        partition_columns=cursor.bracketed(lambda: clauses.column(cursor, constraints)) if partitioned else (),
        constraints=tuple(constraints),
        buckets=clauses.buckets(cursor),
        skew=clauses.skew(cursor),
        storage=storage_clause(cursor),
        location=cursor.string_after("LOCATION"),
        properties=clauses.properties_after(cursor, "TBLPROPERTIES") | comment,
        query=read_query(cursor) if cursor.accept("AS") else None,
    )


def _view(cursor: Cursor, replace: bool) -> CreateView:
    def column() -> tuple[str, str | None]:
        return cursor.name("a column name"), cursor.string_after("COMMENT")

    if_not_exists = cursor.accept("IF NOT EXISTS")
    if replace and if_not_exists:
        raise cursor.error("OR REPLACE and IF NOT EXISTS cannot be combined.")
    name = cursor.table_name()
    columns = cursor.bracketed(column) if cursor.at("(") else ()
    comment = _comment(cursor)
    partition_columns = clauses.column_names(cursor) if cursor.accept("PARTITIONED ON") else ()
    properties = clauses.properties_after(cursor, "TBLPROPERTIES") | comment
    cursor.expect("AS")
    return CreateView(name, read_query(cursor), replace, False, if_not_exists, columns, partition_columns, properties)


def read_query(cursor: Cursor) -> str:
    if cursor.token.keyword not in ("SELECT", "WITH", "FROM", "MAP", "REDUCE", "("):
        raise cursor.unexpected("a SELECT")
    return cursor.rest()


def _macro(cursor: Cursor) -> CreateMacro:
    name = cursor.name("a macro name")
    parameters = () if cursor.accept("( )") else cursor.bracketed(lambda: clauses.column(cursor))
    return CreateMacro(name, parameters, cursor.rest("an expression"))
