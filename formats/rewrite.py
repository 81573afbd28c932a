"""Plans new files that take the place of old ones. Each goes by what its files hold, and never by a table's columns."""

import os
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from formats.hadoop import rcfile_groups
from formats.interface import WriteOptions
from formats.layout import DataFile
from formats.registry import ORC
from formats.table import Storage

Shape = TypeVar("Shape", bound=Hashable)

_MERGED_BYTES = 256 << 20  # Hive's default


class Rewrite(NamedTuple):
    """One new file, which belongs in the directory of those that it replaces."""

    files: Sequence[DataFile]
    write: Callable[[Iterable[DataFile], str], None]  # takes those files and the new path


def plan_merges(
    files: Sequence[DataFile], storage: Storage, properties: Mapping[str, str], options: WriteOptions
) -> Iterator[Rewrite]:
    """Merge the ORC files or RCFiles that have the same schema. As in Hive, the others stay as they are."""
    if storage.input_format == ORC.input_format:
        from formats.orc import rewriting

        properties = {**storage.properties, **properties}
        for columns, alike in _alike(files, rewriting.own_columns):
            merge = partial(rewriting.merge, columns=columns, properties=properties, options=options)
            yield Rewrite(alike, merge)
    else:
        for layout, alike in _alike(files, rcfile_groups.layout_of):
            yield Rewrite(alike, partial(rcfile_groups.merge, layout=layout))


def plan_emptying(files: Sequence[DataFile], places: Collection[int]) -> Iterator[Rewrite]:
    """Set the columns at these places to NULL in each RCFile."""
    for file in files:
        if file.size:
            yield Rewrite([file], partial(rcfile_groups.merge, layout=rcfile_groups.layout_of(file), emptied=places))


def _alike(
    files: Sequence[DataFile], shape_of: Callable[[DataFile], Shape | None]
) -> Iterator[tuple[Shape, list[DataFile]]]:
    """Give sets of two or more files that share a directory and a shape, and are not too large together."""
    sets: dict[tuple[str, Shape], list[list[DataFile]]] = {}
    room: dict[tuple[str, Shape], int] = {}
    for file in files:
        if 0 < file.size < _MERGED_BYTES and (shape := shape_of(file)) is not None:
            key = os.path.dirname(file.path), shape
            if room.get(key, 0) < file.size:
                sets.setdefault(key, []).append([])
                room[key] = _MERGED_BYTES
            sets[key][-1].append(file)
            room[key] -= file.size
    return ((shape, alike) for (_, shape), found in sets.items() for alike in found if len(alike) > 1)
