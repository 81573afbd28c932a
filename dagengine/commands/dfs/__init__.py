"""The common subcommands of Hadoop's file system shell."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from dagengine.commands.dfs.reading import cat, check, count, du, ls
from dagengine.commands.dfs.writing import getmerge, mkdir, rm, touchz, transfer
from dagengine.result import Result
from dagengine.session import Session
from planner.errors import SemanticError, UnsupportedError
from planner.hiveql.commands.shell import Dfs


class _Subcommand(NamedTuple):
    run: Callable[[Dfs, Session], Result]
    options: str = ""
    least_paths: int = 1


def run(command: Dfs, session: Session) -> Result:
    name = f"dfs -{command.action}"
    if not (subcommand := _SUBCOMMANDS.get(command.action)):
        known = " ".join(f"-{action}" for action in _SUBCOMMANDS)
        raise UnsupportedError(f"{name} is not supported. Run a program with !, or use one of {known}.")
    if unknown := sorted(command.options - set(subcommand.options.split())):
        raise UnsupportedError(f"{name} {unknown[0]} is not supported. It takes {subcommand.options or 'no options'}.")
    if len(command.arguments) < subcommand.least_paths:
        raise SemanticError(f"{name} needs {'a path' if subcommand.least_paths == 1 else 'a source and a target'}.")
    return subcommand.run(command, session)


def _transfers(from_local: bool = False, to_local: bool = False, move: bool = False) -> _Subcommand:
    return _Subcommand(partial(transfer, from_local=from_local, to_local=to_local, move=move), "" if move else "-f", 2)


_SUBCOMMANDS = {
    **dict.fromkeys(("ls", "lsr"), _Subcommand(ls, "-C -d -h -R", 0)),
    **dict.fromkeys(("cat", "text", "head", "tail"), _Subcommand(cat)),
    **dict.fromkeys(("du", "dus"), _Subcommand(du, "-h -s", 0)),
    "count": _Subcommand(count, "-h"),
    "test": _Subcommand(check, "-d -e -f -s -z"),
    "mkdir": _Subcommand(mkdir, "-p"),
    "touchz": _Subcommand(touchz),
    **dict.fromkeys(("rm", "rmr", "rmdir"), _Subcommand(rm, "-f -r -R -skipTrash")),
    **dict.fromkeys(("put", "copyFromLocal"), _transfers(from_local=True)),
    **dict.fromkeys(("get", "copyToLocal"), _transfers(to_local=True)),
    "moveFromLocal": _transfers(from_local=True, move=True),
    "cp": _transfers(),
    "mv": _transfers(move=True),
    "getmerge": _Subcommand(getmerge, "-nl", 2),
}
