"""The subcommands that only read."""

import grp
import os
import pwd
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import polars as pl

from dagengine.commands.context import Context
from dagengine.errors import ExecutionError
from dagengine.runtime.result import Result
from formats import filesystem
from formats.binary.compression import codec_of_file
from formats.errors import FileError
from formats.layout import DataFile
from formats.stores.store import Entry, reporting
from formats.types import STRING, Field
from formats.values.utf8 import decode
from planner.hiveql.commands.shell import Dfs

_HEADER = "DFS Output"
_CHUNK_BYTES = 1 << 20
_GLIMPSE_BYTES = 1024


def find(arguments: Sequence[str], session: Context, local: bool = False, required: bool = True) -> list[str]:
    found = []
    for argument in arguments:
        matches = filesystem.glob(session.warehouse.resolve(argument, local))
        if required and not matches:
            raise FileError(f"`{argument}': No such file or directory.")
        found += matches
    return found


def _entries(arguments: Sequence[str], session: Context) -> list[Entry]:
    return filesystem.for_each(filesystem.entry, find(arguments or ["."], session))


def _children(directory: Entry) -> list[Entry]:
    entries = filesystem.list_entries(directory.path)
    return [each for each in entries if not (each.name.startswith(".") and each.name.endswith(".crc"))]


def _tree(top: Entry) -> Iterator[Entry]:
    yield top
    for child in _children(top) if top.is_directory and not os.path.islink(top.path) else ():
        yield from _tree(child)


def output(lines: Iterable[str]) -> Result:
    return Result.of_text([_HEADER], [[line] for line in lines])


def shown(path: str, session: Context) -> str:
    """Spell a path so that it can be typed back."""
    root = session.warehouse.resolve("/")
    return "/" + path.removeprefix(root).lstrip("/") if filesystem.is_within(path, root) else filesystem.uri(path)


def ls(command: Dfs, session: Context) -> Result:
    lines = []
    for found in _entries(command.arguments, session):
        listed = [found]
        if found.is_directory and "-d" not in command.options:
            recursive = command.action == "lsr" or "-R" in command.options
            listed = list(_tree(found))[1:] if recursive else _children(found)
            lines += [f"Found {len(listed)} items"] if listed and not recursive and "-C" not in command.options else []
        for each in _in_order(listed, command):
            lines.append(("" if "-C" in command.options else _status(each, command)) + shown(each.path, session))
    return output(lines)


def _in_order(entries: Sequence[Entry], command: Dfs) -> Sequence[Entry]:
    if "-t" in command.options:
        entries = sorted(entries, key=lambda each: -each.modified)
    elif "-S" in command.options:
        entries = sorted(entries, key=lambda each: -each.size)
    return entries[::-1] if "-r" in command.options else entries


def _status(found: Entry, command: Dfs) -> str:
    if not filesystem.is_local(found.path):  # as Hadoop shows objects: open to all, and the user's own
        mode = stat.S_IFDIR | 0o777 if found.is_directory else stat.S_IFREG | 0o666
        user, group, size, modified = os.getuid(), os.getgid(), found.size, found.modified or time.time()
    else:
        with reporting("read", found.path):
            mode, _, _, _, user, group, size, _, modified, _ = os.lstat(found.path)
    copies = "-" if stat.S_ISDIR(mode) else "1"
    owners = f"{_account(pwd.getpwuid, user)} {_account(grp.getgrgid, group)}"
    changed = time.strftime("%Y-%m-%d %H:%M", time.localtime(modified))
    return f"{stat.filemode(mode)} {copies:>3} {owners} {_size(size, command):>10} {changed} "


def _account(lookup: Callable[[int], Sequence[object]], number: int) -> object:
    try:
        return lookup(number)[0]
    except KeyError:
        return number


def _size(size: int, command: Dfs) -> str:
    power = (size.bit_length() - 1) // 10 if "-h" in command.options else 0
    return f"{size / 1024**power:.1f} {'KMGTP'[power - 1]}" if power > 0 else str(size)


def _usage(top: Entry) -> tuple[int, int, int]:
    """Count directories, files and bytes."""
    entries = list(_tree(top))
    sizes = [entry.size for entry in entries if not entry.is_directory]
    return len(entries) - len(sizes), len(sizes), sum(sizes)


def du(command: Dfs, session: Context) -> Result:
    tops = _entries(command.arguments, session)
    if command.action == "du" and "-s" not in command.options:
        tops = [each for top in tops for each in (_children(top) if top.is_directory else [top])]
    sizes = [_size(_usage(top)[2], command) for top in tops]
    width = max(map(len, sizes), default=0)
    return output(f"{n:{width}}  {n:{width}}  {shown(top.path, session)}" for n, top in zip(sizes, tops, strict=True))


def count(command: Dfs, session: Context) -> Result:
    usage = [(*_usage(top), shown(top.path, session)) for top in _entries(command.arguments, session)]
    return output(f"{folders:12} {files:12} {_size(size, command):>18} {path}" for folders, files, size, path in usage)


def cat(command: Dfs, session: Context) -> Result:
    entries = _entries(command.arguments, session)
    files = list(map(DataFile.of, entries))
    if directories := [each.path for each in entries if each.is_directory]:
        raise FileError(f"`{shown(directories[0], session)}': Is a directory. Add /* for its files.")

    def batches() -> Iterator[pl.DataFrame]:
        rest = b""
        for chunk in (chunk for file in files for chunk in content(file, command.action)):
            whole, newline, rest = (rest + chunk).rpartition(b"\n")
            if newline:
                yield pl.DataFrame({_HEADER: decode(whole).split("\n")})
        if rest:
            yield pl.DataFrame({_HEADER: [decode(rest)]})

    return Result((Field(_HEADER, STRING),), batches())


def content(file: DataFile, action: str) -> Iterator[bytes]:
    codec = codec_of_file(file.path) if action == "text" else None
    with reporting("read", file.path), file.open() as source:
        if action == "tail":
            source.seek(max(0, file.size - _GLIMPSE_BYTES))
        if action in ("head", "tail"):
            yield source.read(_GLIMPSE_BYTES)
        else:
            yield from codec.expand(source) if codec else iter(partial(source.read, _CHUNK_BYTES), b"")


def check(command: Dfs, session: Context) -> None:
    path = session.warehouse.resolve(command.arguments[0])
    entry = filesystem.entry(path) if filesystem.exists(path) else None
    holds = entry and {"-e": True, "-d": entry.is_directory, "-f": not entry.is_directory, "-s": entry.size > 0}
    if not (holds and all(holds.get(option, not holds["-s"]) for option in command.options)):
        raise ExecutionError(f"dfs -test {' '.join(sorted(command.options))} does not hold for {path}.")
