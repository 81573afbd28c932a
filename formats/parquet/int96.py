"""Hive's INT96 timestamps span years 1 to 9999, but Polars clamps them to 1677 to 2262. This reads those again."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import polars as pl

from formats.conversion.conform import Origin, conform_batch, evolve, layout, named, type_of
from formats.errors import reading
from formats.layout import DataFile
from formats.parquet.footer import read_footer
from formats.types import TIMESTAMP, ArrayType, Field, HiveType, StructType
from formats.values.batches import over_batches
from formats.values.decimals import wide
from formats.values.time import from_nanos
from formats.values.zones import to_zone


def read_int96(files: Sequence[DataFile], name: str, row: str, target: HiveType, zone: str | None) -> pl.Expr:
    """Convert a scanned column. `row` names the scan's row index, by which clamped values are found again."""

    def convert(values: pl.Series, rows: pl.Series) -> pl.Series:
        if not _is_clamped(values):
            return conform_batch(values.to_frame(name), [Field(name, target)], {name: name}, zone).to_series()
        stored = type_of(values.dtype)
        return pl.concat(exact_timestamps(*both, stored, target, zone) for both in _read_again(files, name, rows))

    return over_batches(convert, [named(name).alias("values"), pl.col(row)], target.dtype)


def exact_timestamps(
    micros: pl.Series, nanos: pl.Series, stored: HiveType, target: HiveType, zone: str | None
) -> pl.Series:
    """Convert a column that Arrow has read in both units."""
    exact = _combine(micros, nanos, stored, zone)
    return exact.to_frame().select(evolve(pl.nth(0), stored, target, Origin.FILE)).to_series()


def _is_clamped(values: pl.Series) -> bool:
    match values.dtype:
        case pl.Datetime():
            return bool(values.to_physical().is_in([-(2**63), 2**63 - 1]).any())
        case pl.Map():
            return _is_clamped(values.map.entries())
        case pl.List():
            return _is_clamped(values.explode())
        case pl.Struct():
            return any(map(_is_clamped, values.struct.unnest()))
    return False


def _read_again(files: Sequence[DataFile], name: str, rows: pl.Series) -> Iterator[tuple[pl.Series, pl.Series]]:
    groups = [(file, place, size) for file in files for place, size in enumerate(read_footer(file).group_rows)]
    starts = list(accumulate((size for _, _, size in groups), initial=0))
    owners = pl.Series(starts, dtype=pl.Int64).search_sorted(rows.cast(pl.Int64), "right").rle()
    taken = 0
    for count, owner in owners.struct.unnest().iter_rows():
        file, group, _ = groups[owner - 1]
        places = rows.slice(taken, count) - starts[owner - 1]
        taken += count
        with reading(file.path):
            both = pl.DataFrame({unit: _read_group(file, group, name, unit)[places] for unit in ("us", "ns")})
        yield both["us"], both["ns"]


def _read_group(file: DataFile, group: int, name: str, unit: str) -> pl.Series:
    import pyarrow.parquet as pq

    from formats.conversion.arrow import from_arrow

    with file.open() as source:
        table: Any = pq.ParquetFile(source, coerce_int96_timestamp_unit=unit).read_row_group(group, [name])
    return from_arrow(table).to_series()


def _combine(micros: pl.Series, nanos: pl.Series, stored: HiveType, zone: str | None) -> pl.Series:
    """Microseconds hold the whole range. Nanoseconds wrap around, but still tell the last three digits."""
    if stored == TIMESTAMP:
        coarse = micros.dt.cast_time_unit("us").to_physical()
        rest = nanos.dt.cast_time_unit("ns").to_physical() - coarse * 1000
        seconds = from_nanos(pl.lit(coarse).cast(pl.Int128) * wide(1000) + pl.lit(rest))
        return pl.select(to_zone(seconds, zone) if zone else seconds).to_series()
    match layout(stored):
        case ArrayType(element):
            from formats.conversion.arrow import flatten, regroup

            return regroup(_combine(flatten(micros), flatten(nanos), element, zone), micros.list.len())
        case StructType(members):
            parts = {
                member.name: _combine(micros.struct[place], nanos.struct[place], member.type, zone)
                for place, member in enumerate(members)
            }
            return pl.select(pl.when(micros.is_not_null()).then(pl.DataFrame(parts).to_struct())).to_series()
    return micros.cast(stored.dtype)
