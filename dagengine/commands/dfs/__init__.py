"""The common subcommands of Hadoop's file system shell."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from dagengine.commands.context import Context
from dagengine.commands.dfs.attributes import change_attribute, setrep
from dagengine.commands.dfs.reading import cat, check, count, du, ls
from dagengine.commands.dfs.writing import getmerge, mkdir, rm, touchz, transfer
from dagengine.runtime.result import Result
from planner.errors import SemanticError, UnsupportedError
from planner.hiveql.commands.shell import Dfs

_SOURCE_AND_TARGET = ("a source", "a target")


class _Subcommand(NamedTuple):
    run: Callable[[Dfs, Context], Result | None]
    options: str = ""
    needs: tuple[str, ...] = ("a path",)


def run(command: Dfs, session: Context) -> Result | None:
    name = f"dfs -{command.action}"
    if not (subcommand := _SUBCOMMANDS.get(command.action)):
        known = " ".join(f"-{action}" for action in _SUBCOMMANDS)
        raise UnsupportedError(f"{name} is not supported. Run a program with !, or use one of {known}.")
    if unknown := sorted(command.options - set(subcommand.options.split())):
        raise UnsupportedError(f"{name} {unknown[0]} is not supported. It takes {subcommand.options or 'no options'}.")
    if len(command.arguments) < len(subcommand.needs):
        raise SemanticError(f"{name} needs {' and '.join(subcommand.needs)}.")
    return subcommand.run(command, session)


def _transfers(from_local: bool = False, to_local: bool = False, move: bool = False) -> _Subcommand:
    needs = ("a source",) if to_local else _SOURCE_AND_TARGET
    return _Subcommand(
        partial(transfer, from_local=from_local, to_local=to_local, move=move), "" if move else "-f", needs
    )


_SUBCOMMANDS = {
    **dict.fromkeys(("ls", "lsr"), _Subcommand(ls, "-C -d -h -r -R -S -t", ())),
    **dict.fromkeys(("cat", "text", "head", "tail"), _Subcommand(cat)),
    **dict.fromkeys(("du", "dus"), _Subcommand(du, "-h -s", ())),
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
    "getmerge": _Subcommand(getmerge, "-nl -skip-empty-file", _SOURCE_AND_TARGET),
    "chmod": _Subcommand(change_attribute, "-R", ("a mode", "a path")),
    "chown": _Subcommand(change_attribute, "-R", ("an owner", "a path")),
    "chgrp": _Subcommand(change_attribute, "-R", ("a group", "a path")),
    "setrep": _Subcommand(setrep, "-R -w", ("a number", "a path")),
}
