"""Builds Polars' scan of Parquet files: a bare one where their types are the table's."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby

import polars as pl

from formats import types
from formats.conversion.conform import conform_column, match_names, match_places, named, project
from formats.errors import reading
from formats.interface import OFFSET, Condition, Encoding, Request, Split
from formats.layout import DataFile
from formats.parquet.footer import Outline, int96_columns, read_footer, read_outline, read_schema, read_writer
from formats.parquet.statistics import group_offsets, read_groups
from formats.scanning.zones import writer_zone
from formats.types import DecimalType, Field

_ROW = " row"
_TICKS = {"ms": 10**3, "us": 10**6, "ns": 10**9}


@dataclass(frozen=True)
class _Shape:
    """All that a scan needs to know of a file. Neighbours of one shape share a scan."""

    sources: tuple[tuple[str, str, pl.DataType], ...]  # a wanted column, its name in the file, and its dtype there
    int96: frozenset[str]
    zone: str | None
    part: Split | None  # set if only some row groups are read
    trusted: bool  # Polars may skip row groups by their statistics


def scan_in_place(request: Request) -> pl.LazyFrame:
    frames = []
    first = 0
    for shape, run in groupby(_shapes(request, request.splits)):
        files = [split.file for split in request.splits[first : first + len(list(run))]]
        with reading(files[0].path):
            frames.append(_scan_alike(request, shape, files, request.constants.slice(first, len(files))))
        first += len(files)
    return frames[0] if len(frames) == 1 else pl.concat(frames)


def scan_copy(request: Request, split: Split, group: int, path: str) -> pl.LazyFrame:
    """Scan one row group of a split's file, from a copy of it."""
    (shape,) = _shapes(request, [split])
    return _scan_alike(request, shape, [split.file], request.constants, (path, group))


def find_columns(file: DataFile, encoding: Encoding, wanted: Sequence[Field]) -> Mapping[str, str]:
    names = list(read_schema(file))
    if encoding.is_set("parquet.column.index.access"):
        return match_places(wanted, encoding.columns, names)
    return match_names(wanted, names)


def int96_zone(file: DataFile, encoding: Encoding) -> str | None:
    """Hive and Spark store INT96 in UTC; other writers store the wall-clock time."""
    footer = read_footer(file)
    in_utc = footer.written_by_hive or not encoding.is_set("hive.parquet.timestamp.skip.conversion", True)
    return writer_zone(footer.writer_zone) if in_utc else None


def _shapes(request: Request, splits: Sequence[Split]) -> Iterator[_Shape]:
    """One file stands for all that share its outline."""
    known: dict[Outline, _Shape] = {}
    for split in splits:
        if (outline := read_outline(split.file)) not in known:
            known[outline] = _shape_of(split.file, request)
        yield replace(known[outline], part=split) if split.length < split.file.size else known[outline]


def _shape_of(file: DataFile, request: Request) -> _Shape:
    schema, writer = read_schema(file), read_writer(file)
    found = find_columns(file, request.encoding, request.wanted)
    sources = tuple((name, source, schema[source]) for name, source in found.items())
    trusted = writer.is_recent or all(writer.is_trusted(dtype) for _, _, dtype in sources)
    int96 = int96_columns(file).intersection(found.values())
    return _Shape(sources, int96, int96_zone(file, request.encoding) if int96 else None, None, trusted)


def _scan_alike(
    request: Request,
    shape: _Shape,
    files: Sequence[DataFile],
    constants: pl.DataFrame,
    copy: tuple[str, int] | None = None,
) -> pl.LazyFrame:
    wanted = {column.name: column.type for column in request.wanted}
    schema: dict[str, pl.DataType] = {}
    computed = {}
    for name, source, dtype in shape.sources:
        target = wanted[name]
        schema[source] = dtype
        if _widens(dtype, target):
            schema[source], expr = target.dtype, None
        elif source in shape.int96:
            from formats.parquet.int96 import read_int96

            expr = read_int96(files, source, _ROW, target, shape.zone)
        else:
            expr = conform_column(source, dtype, target)
        if expr is not None or name != source:
            computed[name] = named(source) if expr is None else expr
    found = {name for name, _, _ in shape.sources}
    computed |= {name: pl.lit(None, target.dtype) for name, target in wanted.items() if name not in found}
    if request.offsets:
        computed[OFFSET] = pl.lit(shape.part.start if shape.part else 0, pl.Int64)

    frame = pl.scan_parquet(
        [copy[0]] if copy else [file.path for file in files],
        schema=schema or {_ROW + "s": pl.Null()},
        missing_columns="raise" if schema else "insert",
        extra_columns="ignore",
        cast_options=_upcast(),
        row_index_name=_ROW if shape.int96 else None,
        use_statistics=shape.trusted,
        glob=False,
        hive_partitioning=False,
        _expand_paths=False,
        _hive_partitions=constants if constants.width else None,
    )
    if copy:
        counts = read_footer(files[0]).group_rows
        frame = frame.slice(sum(counts[: copy[1]]), counts[copy[1]])
    elif shape.part:
        groups = list(zip(group_offsets(files[0]), read_groups(files[0], frozenset()).rows, strict=True))
        before = sum(rows for offset, rows in groups if offset < shape.part.start)
        frame = frame.slice(before, sum(rows for offset, rows in groups if offset < shape.part.end) - before)
    for name, source, dtype in shape.sources:
        if isinstance(dtype, pl.Datetime) and wanted[name] == types.TIMESTAMP and source not in shape.int96:
            for condition in request.conditions:
                if condition.column == name:
                    frame = _filter_time(frame, source, dtype, condition)
    names = list(request.schema)
    return project(frame, computed, names) if computed or not schema or list(schema) != names else frame


@cache
def _upcast() -> pl.ScanCastOptions:
    return pl.ScanCastOptions(integer_cast="upcast")


def _widens(dtype: pl.DataType, target: types.HiveType) -> bool:
    """Say whether the scan itself can convert a column, which keeps pruning by statistics."""
    if isinstance(dtype, pl.Decimal) and isinstance(target, DecimalType):
        return dtype.scale == target.scale and dtype.precision <= target.precision
    return (target == types.BIGINT and dtype.is_signed_integer()) or (
        target == types.INT and dtype in (pl.Int8, pl.Int16)
    )


def _filter_time(frame: pl.LazyFrame, name: str, dtype: pl.Datetime, condition: Condition) -> pl.LazyFrame:
    """Restate a condition on seconds in the file's own unit, in which Polars can skip row groups."""
    values = condition.value if condition.operator == "in" else [condition.value]
    ticks = [value * _TICKS[dtype.time_unit] for value in values if value is not None]
    if not ticks or max(map(abs, ticks)) >= 2**63 - 1:
        return frame
    column = named(name)
    if condition.operator not in ("<", "<="):
        frame = frame.filter(column >= pl.lit(math.floor(min(ticks)), pl.Int64).cast(dtype))
    if condition.operator not in (">", ">="):
        frame = frame.filter(column <= pl.lit(math.ceil(max(ticks)), pl.Int64).cast(dtype))
    return frame
