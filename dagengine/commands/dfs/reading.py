"""The subcommands that only read."""

import grp
import os
import pwd
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import polars as pl

from dagengine.errors import ExecutionError
from dagengine.result import Result
from dagengine.session import Session
from formats import filesystem
from formats.compression import codec_of_file
from formats.errors import FileError
from formats.types import STRING, Field
from formats.values.utf8 import decode
from planner.hiveql.commands.shell import Dfs

_HEADER = "DFS Output"
_CHUNK_BYTES = 1 << 20
_GLIMPSE_BYTES = 1024


def find(arguments: Sequence[str], session: Session, local: bool = False, required: bool = True) -> list[str]:
    found = []
    for argument in arguments:
        matches = filesystem.glob(session.warehouse.resolve(argument, local))
        if required and not matches:
            raise FileError(f"`{argument}': No such file or directory.")
        found += matches
    return found


def _children(path: str) -> list[str]:
    names = [name for name in filesystem.list_names(path) if not (name.startswith(".") and name.endswith(".crc"))]
    return [os.path.join(path, name) for name in names]


def _tree(path: str) -> Iterator[str]:
    yield path
    for child in () if os.path.islink(path) else _children(path):
        yield from _tree(child)


def output(lines: Iterable[str]) -> Result:
    return Result.of_text([_HEADER], [[line] for line in lines])


def shown(path: str, session: Session) -> str:
    """Spell a path so that it can be typed back."""
    root = session.warehouse.resolve("/")
    return "/" + path.removeprefix(root).lstrip("/") if filesystem.is_within(path, root) else f"file:{path}"


def ls(command: Dfs, session: Session) -> Result:
    lines = []
    for path in find(command.arguments or ["."], session):
        listed = [path]
        if filesystem.is_directory(path) and "-d" not in command.options:
            recursive = command.action == "lsr" or "-R" in command.options
            listed = list(_tree(path))[1:] if recursive else _children(path)
            lines += [f"Found {len(listed)} items"] if listed and not recursive and "-C" not in command.options else []
        for each in listed:
            lines.append(("" if "-C" in command.options else _status(each, command)) + shown(each, session))
    return output(lines)


def _status(path: str, command: Dfs) -> str:
    with filesystem.reporting("read", path):
        status = os.lstat(path)
    copies = "-" if stat.S_ISDIR(status.st_mode) else "1"
    owners = f"{_account(pwd.getpwuid, status.st_uid)} {_account(grp.getgrgid, status.st_gid)}"
    changed = time.strftime("%Y-%m-%d %H:%M", time.localtime(status.st_mtime))
    return f"{stat.filemode(status.st_mode)} {copies:>3} {owners} {_size(status.st_size, command):>10} {changed} "


def _account(lookup: Callable[[int], Sequence[object]], number: int) -> object:
    try:
        return lookup(number)[0]
    except KeyError:
        return number


def _size(size: int, command: Dfs) -> str:
    power = (size.bit_length() - 1) // 10 if "-h" in command.options else 0
    return f"{size / 1024**power:.1f} {'KMGTP'[power - 1]}" if power > 0 else str(size)


def _usage(path: str) -> tuple[int, int, int]:
    """Count directories, files and bytes."""
    entries = [filesystem.entry(each) for each in _tree(path)]
    sizes = [entry.size for entry in entries if not entry.is_directory]
    return len(entries) - len(sizes), len(sizes), sum(sizes)


def du(command: Dfs, session: Session) -> Result:
    paths = find(command.arguments or ["."], session)
    if command.action == "du" and "-s" not in command.options:
        paths = [each for path in paths for each in (_children(path) if filesystem.is_directory(path) else [path])]
    sizes = [_size(_usage(path)[2], command) for path in paths]
    width = max(map(len, sizes), default=0)
    return output(f"{n:{width}}  {n:{width}}  {shown(path, session)}" for n, path in zip(sizes, paths, strict=True))


def count(command: Dfs, session: Session) -> Result:
    usage = [(*_usage(path), shown(path, session)) for path in find(command.arguments, session)]
    return output(f"{folders:12} {files:12} {_size(size, command):>18} {path}" for folders, files, size, path in usage)


def cat(command: Dfs, session: Session) -> Result:
    paths = find(command.arguments, session)
    if directories := list(filter(filesystem.is_directory, paths)):
        raise FileError(f"`{shown(directories[0], session)}': Is a directory. Add /* for its files.")

    def batches() -> Iterator[pl.DataFrame]:
        rest = b""
        for chunk in (chunk for path in paths for chunk in content(path, command.action)):
            whole, newline, rest = (rest + chunk).rpartition(b"\n")
            if newline:
                yield pl.DataFrame({_HEADER: decode(whole).split("\n")})
        if rest:
            yield pl.DataFrame({_HEADER: [decode(rest)]})

    return Result((Field(_HEADER, STRING),), batches())


def content(path: str, action: str) -> Iterator[bytes]:
    if action in ("head", "tail"):
        start = max(0, filesystem.entry(path).size - _GLIMPSE_BYTES) if action == "tail" else 0
        yield filesystem.read_bytes(path, start, _GLIMPSE_BYTES)
        return
    codec = codec_of_file(path) if action == "text" else None
    with filesystem.reporting("read", path), filesystem.open_input(path) as file:
        yield from codec.expand(file) if codec else iter(partial(file.read, _CHUNK_BYTES), b"")


def check(command: Dfs, session: Session) -> Result:
    path = session.warehouse.resolve(command.arguments[0])
    entry = filesystem.entry(path) if filesystem.exists(path) else None
    holds = entry and {"-e": True, "-d": entry.is_directory, "-f": not entry.is_directory, "-s": entry.size > 0}
    if not (holds and all(holds.get(option, not holds["-s"]) for option in command.options)):
        raise ExecutionError(f"dfs -test {' '.join(sorted(command.options))} does not hold for {path}.")
    return Result()
