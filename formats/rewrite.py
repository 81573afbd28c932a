"""Plans the rewrites of CONCATENATE and TRUNCATE COLUMNS. They follow each file's own schema, not the table's."""

import os
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from formats.hadoop import rcfile, rcfile_groups
from formats.interface import Encoding, WriteOptions
from formats.layout import DataFile
from formats.registry import ORC
from formats.tuning import FormatTuning

Shape = TypeVar("Shape", bound=Hashable)


class Rewrite(NamedTuple):
    """One new file, which belongs in the directory of those that it replaces."""

    files: Sequence[DataFile]
    write: Callable[[Iterable[DataFile], str], None]  # takes those files and the new path


def plan_merges(files: Sequence[DataFile], encoding: Encoding, options: WriteOptions) -> Iterator[Rewrite]:
    """Merge the ORC files or RCFiles that have the same schema. As in Hive, the others stay as they are."""
    if encoding.storage.input_format == ORC.input_format:
        from formats.orc import rewriting

        for columns, alike in _merge_groups(files, rewriting.own_columns, options.tuning):
            merge = partial(rewriting.merge, columns=columns, properties=encoding.properties, options=options)
            yield Rewrite(alike, merge)
    else:
        for layout, alike in _merge_groups(files, rcfile_groups.layout_of, options.tuning):
            yield Rewrite(alike, partial(rcfile_groups.merge, layout=layout, null=rcfile.null_value(encoding)))


def plan_emptying(files: Sequence[DataFile], encoding: Encoding, places: Collection[int]) -> Iterator[Rewrite]:
    """Set the columns at these places to NULL in each RCFile."""
    empty = partial(rcfile_groups.merge, null=rcfile.null_value(encoding), emptied=places)
    return (Rewrite([file], partial(empty, layout=rcfile_groups.layout_of(file))) for file in files if file.size)


def _merge_groups(
    files: Sequence[DataFile], shape_of: Callable[[DataFile], Shape | None], tuning: FormatTuning
) -> Iterator[tuple[Shape, list[DataFile]]]:
    """Give sets of two or more files that share a directory and a shape, and are not too large together."""
    sets: dict[tuple[str, Shape], list[list[DataFile]]] = {}
    bytes_left: dict[tuple[str, Shape], int] = {}
    for file in files:
        if 0 < file.size < tuning.merged_file_bytes and (shape := shape_of(file)) is not None:
            key = os.path.dirname(file.path), shape
            if bytes_left.get(key, 0) < file.size:
                sets.setdefault(key, []).append([])
                bytes_left[key] = tuning.merged_file_bytes
            sets[key][-1].append(file)
            bytes_left[key] -= file.size
    return ((shape, alike) for (_, shape), found in sets.items() for alike in found if len(alike) > 1)
