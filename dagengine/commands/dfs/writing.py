"""The subcommands that change files. Each is atomic, and deletes by way of the trash.

A change locks the tables that read its `paths`, so that a running query sees their files whole.
"""

import os
from collections import deque
from collections.abc import Sequence

from dagengine.commands.context import Context
from dagengine.commands.dfs.reading import content, find, output, shown
from dagengine.runtime.result import Result
from formats import filesystem
from formats.errors import FileError
from formats.layout import list_files
from formats.stores.store import reporting
from planner.hiveql.commands.shell import Dfs


def mkdir(command: Dfs, session: Context) -> None:
    with session.warehouse.change() as change:
        for path in map(session.warehouse.resolve, command.arguments):
            if filesystem.exists(path) and not ("-p" in command.options and filesystem.is_directory(path)):
                raise FileError(f"`{shown(path, session)}': File exists. With -p, a directory may.")
            change.files.make_directory(path)


def rm(command: Dfs, session: Context) -> Result:
    paths = find(command.arguments, session, required="-f" not in command.options)
    recursive = command.action == "rmr" or command.options & {"-r", "-R"}
    with session.warehouse.change(paths=paths) as change:
        for path in paths:
            if command.action == "rmdir" and (not filesystem.is_directory(path) or filesystem.list_names(path)):
                raise FileError(f"`{shown(path, session)}' is not an empty directory. Use dfs -rm -r.")
            if command.action != "rmdir" and filesystem.is_directory(path) and not recursive:
                raise FileError(f"`{shown(path, session)}': Is a directory. Add -r.")
            change.files.remove(path, purge="-skipTrash" in command.options)
    return output(f"Deleted {shown(path, session)}" for path in paths if command.action != "rmdir")


def transfer(command: Dfs, session: Context, from_local: bool, to_local: bool, move: bool) -> None:
    *patterns, last = command.arguments if len(command.arguments) > 1 else (*command.arguments, ".")
    sources, target = find(patterns, session, from_local), session.warehouse.resolve(last, to_local)
    into = filesystem.is_directory(target)
    if not into and (len(sources) > 1 or last.endswith("/")):
        raise FileError(f"`{last}': No such directory. Make it with dfs -mkdir -p.")
    targets = [os.path.join(target, os.path.basename(source)) if into else target for source in sources]
    if same := next((each for each, to in zip(sources, targets, strict=True) if each == to), None):
        raise FileError(f"`{shown(same, session)}' and its target are identical.")
    if move:
        _put_in_place(sources, targets, session, replace=False)
        return
    with session.warehouse.staging_directory(os.path.dirname(targets[0])) as staging:
        copies = [os.path.join(staging, str(number)) for number in range(len(sources))]
        for source, copy in zip(sources, copies, strict=True):
            if filesystem.is_local(source) and filesystem.is_within(staging, filesystem.real_path(source)):
                raise FileError(f"Cannot copy {source}, which holds the warehouse itself.")
            filesystem.copy(source, copy)
        _put_in_place(copies, targets, session, replace="-f" in command.options, merge=True)


def getmerge(command: Dfs, session: Context) -> None:
    *patterns, last = command.arguments
    sources = [file for path in find(patterns, session) for file in list_files(path)]
    sources = [file for file in sources if file.size or "-skip-empty-file" not in command.options]
    target = session.warehouse.resolve(last, local=True)
    with session.warehouse.staging_directory(target) as staging:
        merged = os.path.join(staging, "merged")
        with reporting("write", merged), filesystem.open_output(merged) as file:
            for source in sources:
                file.writelines(content(source, "cat"))
                file.write(b"\n" * ("-nl" in command.options))
        _put_in_place([merged], [target], session, replace=True)


def touchz(command: Dfs, session: Context) -> None:
    paths = list(map(session.warehouse.resolve, command.arguments))
    targets = [path for path in paths if not filesystem.exists(path) or filesystem.entry(path).size]
    with session.warehouse.staging_directory("/") as staging:
        empty = [os.path.join(staging, str(number)) for number in range(len(targets))]
        for path in empty:
            filesystem.write_bytes(path, b"")
        _put_in_place(empty, targets, session, replace=False)


def _put_in_place(
    sources: Sequence[str], targets: Sequence[str], session: Context, replace: bool, merge: bool = False
) -> None:
    """With `merge`, what a directory holds joins what is in the target of that name."""
    with session.warehouse.change(paths=[*sources, *targets]) as change:
        pending = deque(zip(sources, targets, strict=True))
        while pending:
            source, target = pending.popleft()
            if merge and filesystem.is_directory(source) and filesystem.is_directory(target):
                pending += ((f"{source}/{name}", f"{target}/{name}") for name in filesystem.list_names(source))
                continue
            if filesystem.exists(target):
                if not replace or filesystem.is_directory(target):
                    raise FileError(f"`{shown(target, session)}': File exists.")
                change.files.remove(target)
            change.files.move(source, target)
