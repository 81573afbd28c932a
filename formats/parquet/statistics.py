"""What a Parquet file's row groups say of their columns."""

import json
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

import polars as pl

from formats import types
from formats.conversion.conform import type_of
from formats.errors import reading
from formats.layout import DataFile
from formats.parquet import footer
from formats.parquet.thrift import Struct
from formats.scanning.blocks import UNKNOWN, combine, keeps_values
from formats.statistics import ColumnStatistics
from formats.types import DecimalType, HiveType

_FULL_DICTIONARY_BYTES = 200_000  # a writer may have given up on a dictionary of this size
_FEW_VALUES = 1000
_FEW_GROUPS = 4
_TYPE_ORDER = 1


class _Chunk(NamedTuple):
    """One column of one row group."""

    start: int
    is_number: bool  # and not bytes
    low: Sequence[int] | None
    high: Sequence[int] | None
    nulls: int | None
    exact: bool  # its bounds are whole values, in the order of their type


@dataclass(frozen=True, eq=False)
class RowGroups:
    file: DataFile
    rows: Sequence[int]
    starts: Mapping[str, Sequence[int]]  # by column: where its chunk starts in each group
    columns: Mapping[str, Sequence[ColumnStatistics]]
    repeating: Set[str]  # columns whose groups have mostly the same bounds, and so mostly the same values

    @cached_property
    def whole(self) -> Mapping[str, ColumnStatistics]:
        return {name: combine(list(zip(parts, self.rows, strict=True))) for name, parts in self.columns.items()}

    def describes(self, name: str, declared: HiveType) -> bool:
        return name in self.columns and keeps_values(type_of(footer.read_schema(self.file)[name]), declared)


@lru_cache(maxsize=1 << 12)
def read_groups(file: DataFile, names: frozenset[str]) -> RowGroups:
    """Describe those of the named columns that are not nested."""
    with reading(file.path):
        flat = {name: dtype for name, dtype in footer.read_schema(file).items() if name in names and _is_flat(dtype)}
        rows, chunks = (not footer.needs_copy(file) and _from_polars(file, list(flat))) or _from_footer(
            file, list(flat)
        )
        writer = footer.read_writer(file)
        stored = {
            name: type_of(dtype)
            for name, dtype in flat.items()
            if not dtype.is_unsigned_integer()
            and (writer.is_trusted(dtype) or all(chunk.is_number for chunk in chunks[name]))
        }
        starts = {name: [chunk.start for chunk in chunks[name]] for name in flat}
        columns = {name: _statistics(chunks[name], rows, stored[name]) for name in stored}
        return RowGroups(file, rows, starts, columns, {name for name in flat if _repeat_bounds(chunks[name])})


def group_offsets(file: DataFile) -> list[int]:
    """Give the start of each row group."""
    first = next(iter(footer.read_schema(file)), "")
    starts = read_groups(file, frozenset([first])).starts.get(first)
    return footer.read_footer(file).group_offsets if starts is None else [min(start, file.size - 1) for start in starts]


@lru_cache(maxsize=1 << 12)
def guess_distinct(groups: RowGroups, name: str, rows: int) -> float:
    """Scale the first row group's dictionary up to a table of so many rows."""
    if not (groups.starts.get(name) and groups.rows[0]):
        return rows
    with reading(groups.file.path):
        page = footer.dictionary_header(groups.file, groups.starts[name][0])
    if not page:
        return rows
    entries, growth = page[7][1], rows / groups.rows[0]
    whole, first = groups.whole.get(name, UNKNOWN), groups.columns.get(name, [UNKNOWN])[0]
    if name in groups.repeating:  # a group that lacks many of the values has few of them twice
        return float(entries * min(1 + entries / groups.rows[0], growth))
    if entries * 8 >= groups.rows[0]:
        return float(entries * growth)
    if page[2] > _FULL_DICTIONARY_BYTES:
        return rows
    if type(whole.low) is not int or first.low is None:
        return float(entries)
    # Other groups bring other numbers if they hold other ranges, or if this one has many.
    ranges = (whole.high - whole.low + 1) / (first.high - first.low + 1)
    return float(entries * (growth if entries > _FEW_VALUES else min(ranges, growth)))


def _repeat_bounds(chunks: Sequence[_Chunk]) -> bool:
    if len(chunks) < _FEW_GROUPS or chunks[0].low is None:
        return False
    pairs = list(pairwise(chunks))
    return 3 * min(sum(a.low == b.low for a, b in pairs), sum(a.high == b.high for a, b in pairs)) >= len(pairs)


def _is_flat(dtype: pl.DataType) -> bool:
    """A time of day is left out too, since it is read in another unit than it is stored in."""
    return not (dtype.is_nested() or isinstance(dtype, pl.BaseExtension | pl.Time | pl.Duration))


def _from_polars(file: DataFile, names: list[str]) -> tuple[list[int], dict[str, list[_Chunk]]] | None:
    """Polars parses a footer fifty times as fast as Python does, but leaves out the bounds that old writers give."""
    try:
        from polars._plr import _parquet_metadata_pruned_json

        metadata = json.loads(_parquet_metadata_pruned_json(file.path, names, names))
        groups, orders = metadata["row_groups"], metadata["column_orders"]
        chunks: dict[str, list[_Chunk]] = {}
        for place, field in enumerate(metadata["schema_descr"]["fields"]):
            leaf = field["PrimitiveType"]
            is_number = leaf["physical_type"] in ("Int32", "Int64")
            is_ordered = bool(orders) and "TypeDefinedOrder" in orders[place]
            found = chunks[leaf["field_info"]["name"]] = []
            for group in groups:
                chunk = group["columns"][place]
                known = chunk["statistics"] or dict.fromkeys(("min_value", "max_value", "null_count"))
                low, high, nulls = known["min_value"], known["max_value"], known["null_count"]
                if is_number and chunk["statistics"] and (low is None or not is_ordered) and nulls != group["num_rows"]:
                    return None
                is_cut = False in (known.get("is_min_value_exact"), known.get("is_max_value_exact"))
                found.append(_Chunk(chunk["chunk_offset"], is_number, low, high, nulls, is_ordered and not is_cut))
        return [group["num_rows"] for group in groups], {name: chunks[name] for name in names}
    except (Exception, pl.exceptions.PanicException):  # the function is private, so any release may change it
        return None


def _from_footer(file: DataFile, names: list[str]) -> tuple[list[int], dict[str, list[_Chunk]]]:
    parsed = footer.read_footer(file)
    return parsed.group_rows, {
        name: [_chunk(each, parsed.orders.get(name)) for each in parsed.chunks.get(name, ())] for name in names
    }


def _chunk(chunk: Struct, order: Struct | None) -> _Chunk:
    known, is_number = chunk.get(12, {}), chunk[1] in (footer.INT32, footer.INT64)
    # Where no order is declared, values were compared as signed. That is right for numbers, and wrong for bytes.
    is_ordered = is_number if order is None else _TYPE_ORDER in order
    low, high = (2, 1) if is_number and 6 not in known else (6, 5)
    is_cut = False in (known.get(7), known.get(8))
    return _Chunk(
        footer.first_page(chunk), is_number, known.get(low), known.get(high), known.get(3), is_ordered and not is_cut
    )


def _statistics(chunks: Sequence[_Chunk], counts: Sequence[int], stored: HiveType) -> list[ColumnStatistics]:
    """Floats leave NaN out of their bounds, and strings may be cut short, so neither has certain ones."""
    scale = stored.scale if isinstance(stored, DecimalType) else None
    is_bounded = scale is not None or stored in types.INTEGERS or stored == types.DATE

    def describe(chunk: _Chunk, rows: int) -> ColumnStatistics:
        nulls = chunk.nulls if chunk.nulls is not None and 0 <= chunk.nulls <= rows else None
        if not (is_bounded and chunk.exact and chunk.low and chunk.high):
            return ColumnStatistics(nulls=nulls)
        order: Literal["little", "big"] = "little" if chunk.is_number else "big"
        low, high = int.from_bytes(chunk.low, order, signed=True), int.from_bytes(chunk.high, order, signed=True)
        if low > high:
            return ColumnStatistics(nulls=nulls)
        if scale is None:
            return ColumnStatistics(low, high, nulls)
        return ColumnStatistics(Decimal(f"{low}e-{scale}"), Decimal(f"{high}e-{scale}"), nulls)

    if stored == types.TIMESTAMP or len(chunks) != len(counts):  # INT96 has no statistics to trust
        return [UNKNOWN] * len(counts)
    return list(map(describe, chunks, counts))
