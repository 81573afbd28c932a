"""CREATE and DROP FUNCTION."""

from dataclasses import replace

from dagengine.commands import handler
from dagengine.commands.context import Context
from dagengine.commands.lookup import find_database, qualify
from dagengine.udfs.modules import FileUdf
from dagengine.warehouse.metastore import StoredFunction
from formats.filesystem import is_local
from planner.errors import SemanticError, UnsupportedError, did_you_mean
from planner.functions import lookup
from planner.hiveql.commands.functions import CreateFunction, DropFunction
from planner.settings import tables


@handler.register
def create_function(command: CreateFunction, session: Context) -> None:
    own = [session.warehouse.resolve(path, ":/" not in path) for path in command.files]
    if remote := [path for path in own if not is_local(path)]:
        raise UnsupportedError(
            f"Cannot use {remote[0]}: a function's file must be local. Fetch it with dfs -get first."
        )
    # A permanent function keeps its files' paths, so it takes those of ADD FILE only if it names none.
    files = own if own and not command.temporary else [*session.resources["file"], *own]
    database_name, name = qualify(command.name, session)
    if not command.temporary:
        find_database(database_name, session)
    definition = session.functions.define(name, command.class_name, files)
    if command.temporary:
        session.functions.temporary[name] = definition
        return
    udf, stored = definition.udf, StoredFunction(command.class_name)
    if isinstance(udf, FileUdf):
        stored = StoredFunction(udf.path, tuple(path for path, _ in udf.sources))
    with session.warehouse.change() as change:
        database = find_database(database_name, session)
        if name in database.functions:
            raise SemanticError(f"Function {database_name}.{name} already exists. Drop it first.")
        change.alter_database(replace(database, functions={**database.functions, name: stored}))


@handler.register
def drop_function(command: DropFunction, session: Context) -> None:
    database_name, name = qualify(command.name, session)
    if command.temporary:
        found = session.functions.temporary.pop(name, None) is not None
    else:
        with session.warehouse.change() as change:
            database = change.database(database_name)
            if found := bool(database and name in database.functions):
                assert database
                kept = {other: stored for other, stored in database.functions.items() if other != name}
                change.alter_database(replace(database, functions=kept))
    if not found and lookup(str(command.name)):
        raise SemanticError(f"Cannot drop the built-in function {command.name}.")
    if not (found or command.if_exists or session.settings[tables.DROP_IGNORES_MISSING]):
        raise SemanticError(f"Invalid function {command.name}.{did_you_mean(name, session.functions.names())}")
