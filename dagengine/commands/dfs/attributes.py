"""The subcommands that change a file's mode, owner or number of copies."""

import subprocess

from dagengine.commands.context import Context
from dagengine.commands.dfs.reading import find
from dagengine.errors import ExecutionError
from dagengine.runtime.result import Result
from dagengine.warehouse import guards
from formats import filesystem
from formats.stores.store import reporting
from planner.hiveql.commands.shell import Dfs


def change_attribute(command: Dfs, session: Context) -> Result:
    """As in Hadoop, the system's program of the same name changes local files, and objects have no such attributes."""
    value, *patterns = command.arguments
    paths = [path for path in find(patterns, session) if filesystem.is_local(path)]
    folders = session.warehouse.folders
    for path in paths:
        if command.options or guards.is_own_state(folders, filesystem.real_path(path)):
            guards.check_removable(folders, path, " ".join([command.action, *command.options]))
    if not paths:
        return Result()
    with reporting("run", command.action):
        arguments = [command.action, *command.options, "--", value, *paths]
        done = subprocess.run(arguments, capture_output=True, text=True, errors="replace")
    if not done.returncode:
        return Result()
    if command.action == "chmod":
        raise ExecutionError(done.stderr.partition("\n")[0])
    return Result(notices=[done.stderr.partition("\n")[0]])  # a cluster's accounts are seldom this machine's


def setrep(command: Dfs, session: Context) -> None:
    """A file here has one copy, whatever is asked."""
    find(command.arguments[1:], session)
