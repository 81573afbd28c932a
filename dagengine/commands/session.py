"""USE, SET, RESET, ADD FILE and the other commands about the session."""

import os
import re

from dagengine.commands import handler
from dagengine.commands.context import Context
from dagengine.commands.lookup import find_database
from dagengine.commands.scripts import Script, in_script, read_script, sourced_script
from dagengine.runtime.result import Result
from formats import filesystem
from planner.errors import SemanticError, UnsupportedError
from planner.hiveql.commands.session import Quit, Reload, Reset, Resources, Set, ShowSettings, Source, Use
from planner.hiveql.script import split_statements
from planner.hiveql.variables import system_properties, variable_value
from planner.settings import KNOWN, unsupported, warehouse
from planner.settings.secrets import is_secret, redact

_BUILT_IN_LIBRARIES = r"(?i)hcatalog|hive[-_](contrib|serdes?|exec)|(json|csv)[-_]?serde|opencsv|avro|parquet"


@handler.register
def use(command: Use, session: Context) -> None:
    session.database = find_database(command.database, session).name


@handler.register
def set_value(command: Set, session: Context) -> None:
    name, value = command.name.removeprefix("hiveconf:").removeprefix("metaconf:"), command.value
    if name.startswith("env:"):
        raise SemanticError(f"Cannot set {name}: env variables are read only. Use SET hivevar:{name[4:]}=...")
    if name in warehouse.FIXED_AT_START and value != session.settings.text(name):
        raise SemanticError(f"A session cannot change its warehouse. Start with --hiveconf {name}=...")
    if name.startswith("hivevar:"):
        session.variables[name.removeprefix("hivevar:")] = value
    else:
        session.settings.set(name, value)


@handler.register
def show_settings(command: ShowSettings, session: Context) -> Result:
    if command.name is not None:
        return Result.of_text(["set"], [[_setting_line(command.name, session)]])
    names = {*dict(session.settings), *(setting.name for setting in KNOWN.values() if command.defaults)}
    system = {name for name in names if name.startswith("system:")}
    groups = (
        names - system | {f"hivevar:{name}" for name in session.variables},
        {f"env:{name}" for name in os.environ},
        system | {f"system:{name}" for name in system_properties()},
    )
    shown = [name for group in groups for name in sorted(group) if not is_secret(name)]
    return Result.of_text(["set"], [[_setting_line(n, session)] for n in shown if session.rights.sees_variable(n)])


def _setting_line(name: str, session: Context) -> str:
    if is_secret(name) and not name.startswith("hivevar:"):
        return f"{name} is a hidden config"
    if name.startswith(("hivevar:", "hiveconf:", "env:", "system:")):
        if (value := variable_value(name, session.settings, session.variables)) is None:
            raise SemanticError(f"{name} is undefined.")
    elif (value := session.settings.text(name.removeprefix("metaconf:"))) is None:
        value = session.variables.get(name, unsupported.default_of(name))
    return f"{name} is undefined" if value is None else f"{name}={redact(value)}"


@handler.register
def reset(command: Reset, session: Context) -> None:
    initial = dict(session.initial_settings)
    names = command.names or [name for name in {**dict(session.settings), **initial} if not name.startswith("system:")]
    for name in (name.removeprefix("hiveconf:") for name in names):
        name = KNOWN[name].name if name in KNOWN else name
        if name.startswith("hivevar:"):
            session.variables.pop(name.removeprefix("hivevar:"), None)
        elif name in initial and (not command.to_default or name in warehouse.FIXED_AT_START):
            session.settings.set(name, initial[name])
        else:
            session.settings.unset(name)


@handler.register
def resources(command: Resources, session: Context) -> Result:
    added = session.resources.setdefault(command.kind, [])
    # These libraries' SerDes are built in, so a script that adds one runs without it.
    # Nor need a jar be there once Python functions stand in for Java classes.
    unneeded = "" if session.functions.replaces_java else _BUILT_IN_LIBRARIES
    built_in = [path for path in command.paths if command.kind == "jar" and re.search(unneeded, path)]
    paths = [path if path in built_in else session.warehouse.resolve(path, ":/" not in path) for path in command.paths]
    if command.action == "list":
        return Result.of_text(["resource"], [[path] for path in added if not paths or path in paths])
    if command.action == "delete":
        added[:] = [path for path in added if paths and path not in paths]
    elif remote := [path for path in paths if path not in built_in and not filesystem.is_local(path)]:
        raise UnsupportedError(f"Cannot add {remote[0]}: a resource must be local. Fetch it with dfs -get first.")
    elif missing := [path for path in paths if path not in built_in and not filesystem.exists(path)]:
        raise SemanticError(f"Cannot add {missing[0]}: it does not exist.")
    else:
        added[:] = dict.fromkeys([*added, *paths])
    return Result()


@handler.register
def source(command: Source, session: Context) -> Result:
    """Return the rows of the script's last statement. The command line prints those of all, without coming here."""
    return _run_script(Script(read_script(command.path), command.path), session, depth=1)


def _run_script(script: Script, session: Context, depth: int) -> Result:
    result, statements = Result(), list(split_statements(script.text))
    for number, (statement, line) in enumerate(statements, 1):
        with in_script(script.path, line):
            if not (nested := sourced_script(statement, session, depth)):
                result = session.execute(statement, line)
        if nested:
            result = _run_script(nested, session, depth + 1)
        if number < len(statements):
            with in_script(script.path, line):
                result.frame()
    return result


@handler.register
def do_nothing(command: Quit | Reload, session: Context) -> None:
    """There is nothing to do."""
