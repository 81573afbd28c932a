"""CREATE and DROP of user-defined functions."""

from planner.hiveql.commands.base import Command
from planner.hiveql.cursor import Cursor, TableName


class CreateFunction(Command):
    name: TableName
    temporary: bool
    class_name: str
    files: tuple[str, ...]  # from USING FILE; jars and archives hold nothing that runs here


class DropFunction(Command):
    name: TableName
    temporary: bool
    if_exists: bool


def create_function(cursor: Cursor, temporary: bool) -> CreateFunction:
    def resource() -> tuple[str, str]:
        return cursor.expect("FILE", "JAR", "ARCHIVE"), cursor.string("a path")

    name = function_name(cursor, temporary)
    cursor.expect("AS")
    class_name = "".join(cursor.string("a quoted name, such as 'udfs.f'").split())
    resources = cursor.separated(resource) if cursor.accept("USING") else ()
    return CreateFunction(name, temporary, class_name, tuple(path for kind, path in resources if kind == "FILE"))


def function_name(cursor: Cursor, temporary: bool) -> TableName:
    token, name = cursor.token, cursor.table_name()
    if temporary and name.database:
        raise cursor.error("A temporary function belongs to no database, so its name cannot be qualified.", token)
    return name
