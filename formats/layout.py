"""Lists the data files under a path as Hadoop does, and names partitions and files as Hive does."""

from __future__ import annotations

import os
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from formats import filesystem
from formats.errors import FileError
from formats.stores.local import LOCAL
from formats.stores.store import Entry, Store
from formats.table import DEFAULT_PARTITION, Partition
from formats.types import Field

_ESCAPES = {code: f"%{code:02X}" for code in (*range(32), *b"\"#%'*/:=?\\\x7f{[]^")}
_TRANSACTIONAL = r"base_\d+(_v\d+)?|(delete_)?delta_\d+_\d+(_\d+)?(_v\d+)?"
_FEW_COPIES = 32
_QUERY_OUTPUT = r"0\d{5}_\d+(_copy_\d+)*(%s)?(\.(gz|bz2|deflate|snappy|lz4|zst|avro|orc|parquet))?"


@dataclass(frozen=True)
class DataFile:
    """`version` changes whenever the content may have, so a DataFile can key a cache."""

    path: str
    size: int
    version: tuple[int, ...] = ()
    store: Store = LOCAL  # carries the session's credentials to the thread that reads the file

    @staticmethod
    def of(found: Entry) -> DataFile:
        return DataFile(found.path, found.size, found.version, filesystem.store_of(found.path))

    def open(self) -> BinaryIO:
        return self.store.open(Entry(self.path, False, self.size, self.version))


Listing = tuple[Partition, Sequence[DataFile]]


def data_file(path: str) -> DataFile:
    return DataFile.of(filesystem.entry(path))


def is_hidden(name: str) -> bool:
    return name.startswith(("_", "."))


def list_files(location: str) -> list[DataFile]:
    """Return the files in and below a location, in name order. Empty ones stay, as position gives the bucket."""
    if not filesystem.is_local(location):
        return _objects_in(location)
    if not filesystem.exists(location):
        return []
    return list(_files_in(filesystem.entry(location), ()))


def _files_in(found: Entry, parents: tuple[tuple[int, ...], ...]) -> Iterator[DataFile]:
    if not found.is_directory:
        yield DataFile(found.path, found.size, found.version)
        return
    if found.version in parents:
        raise FileError(f"Cannot list {found.path}: it is a link to a directory that holds it.")
    for name in filesystem.list_names(found.path):
        if is_hidden(name):
            continue
        child = filesystem.entry(os.path.join(found.path, name))
        if child.is_directory:
            _refuse_transactional(name, child.path)
        yield from _files_in(child, (*parents, found.version))


def _objects_in(location: str) -> list[DataFile]:
    """One listing covers all the directories below."""
    store = filesystem.store_of(location)
    found = sorted((each.path[len(location) :].split("/"), each) for each in store.walk(location))
    files = []
    for names, each in found:
        if not (each.is_directory or any(map(is_hidden, names)) or names[-1].endswith("_$folder$")):
            for directory in names[1:-1]:
                _refuse_transactional(directory, each.path)
            files.append(DataFile(each.path, each.size, each.version, store))
    return files


def _refuse_transactional(directory_name: str, path: str) -> None:
    if re.fullmatch(_TRANSACTIONAL, directory_name):
        raise FileError(
            f"{path} belongs to a transactional (ACID) table, and those are not supported. "
            "In Hive, copy the table to one with 'transactional'='false', and read that."
        )


def escape(text: str) -> str:
    """Spell a partition's column or value so that it is safe in one directory name."""
    return text.translate(_ESCAPES) or DEFAULT_PARTITION


def unescape(text: str) -> str:
    if "%" not in text:
        return text
    return re.sub(r"%([0-9A-Fa-f]{2})", lambda code: chr(int(code[1], 16)), text)


def partition_name(columns: Sequence[Field], values: Sequence[str]) -> str:
    """Return `country=NO/year=2020`. Fewer values than columns give the name of a parent directory."""
    return "/".join(f"{escape(column.name)}={escape(value)}" for column, value in zip(columns, values, strict=False))


def parse_partition_name(name: str) -> list[tuple[str, str]]:
    """Return each directory's column, in lower case, and value. One that is not `column=value` has no value."""
    pairs = (directory.partition("=") for directory in name.split("/"))
    return [(unescape(column).lower(), unescape(value)) for column, _, value in pairs]


def task_file_name(number: int, suffix: str = "") -> str:
    """Return the name of a task's or a bucket's file."""
    return f"{number:06}_0{suffix}"


def with_prefix(name: str, prefix: str) -> str:
    """Given a prefix such as `part-r-`, name a task's file as Hadoop's jobs do."""
    number, _, suffix = name.partition("_0")
    return f"{prefix}{int(number):05}{suffix}" if prefix else name


def unused_name(name: str, is_taken: Callable[[str], bool]) -> str:
    """Return the name, or the first free one of `a_copy_1.txt`, `a_copy_2.txt`, ... Among many, it may skip a gap."""
    task = re.fullmatch(r"(\d+_\d+)(\..*)", name)  # whose file may have a codec's suffix after its extension
    stem, extension = task.groups() if task else os.path.splitext(name)

    def copy(number: int) -> str:
        return f"{stem}_copy_{number}{extension}" if number else name

    taken, free = -1, 0
    while is_taken(copy(free)):
        taken, free = free, free + 1 if free < _FEW_COPIES else free * 2
    return copy(bisect_left(range(free), True, taken + 1, key=lambda number: not is_taken(copy(number))))


def folded(name: str) -> str:
    """Return a name without the differences of case and of Unicode form that some disks ignore."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).upper().casefold())


def is_query_output(found: Entry, extension: str) -> bool:
    """Say whether a directory's entry is one that a query, ours or Hive's, could have left there."""
    name = found.name
    if found.is_directory:
        is_hives = name.startswith(("HIVE_UNION_SUBDIR_", ".hive-staging"))
        return is_hives and all(is_query_output(each, extension) for each in filesystem.list_entries(found.path))
    output = _QUERY_OUTPUT % re.escape(extension)
    return bool(re.fullmatch(rf"{output}|\.{output}\.crc|_SUCCESS|\._SUCCESS\.crc|\.DS_Store", name))
