"""Moves batches between Polars and Arrow, whose maps, unions and timestamps differ from ours."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from formats import types
from formats.errors import DataError
from formats.types import ArrayType, DecimalType, Field, HiveType, MapType, StructType, UnionType
from formats.values import utf8
from formats.values.time import nanos_of_second, whole_seconds

Numbers = NDArray[np.int64]
Adjustment = Callable[[Any], Any]  # of each array of one type, at any depth


def from_arrow(batch: Any) -> pl.DataFrame:
    """Import a table or record batch."""
    arrays = (column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column for column in batch.columns)
    return frame_of_arrays(dict(zip(batch.schema.names, map(for_polars, arrays), strict=True)), batch.num_rows)


def for_polars(array: Any, timestamps: Adjustment = lambda array: array) -> Any:
    """Make maps lists of entries and unions structs, and escape invalid UTF-8."""
    array = _plain(array, timestamps)
    # Polars holds strings as views. Arrow makes them sooner, and lets other threads run meanwhile.
    return array.cast(pa.string_view()) if pa.types.is_string(array.type) else array


def frame_of_arrays(arrays: Mapping[str, Any], height: int) -> pl.DataFrame:
    return pl.DataFrame(pa.RecordBatch.from_pydict(arrays)) if arrays else pl.DataFrame(height=height)


def to_arrow(frame: pl.DataFrame, columns: Sequence[Field], timestamps: Callable[[pl.Series], Any]) -> Any:
    """Export a table. `timestamps` makes the array of each TIMESTAMP, at any depth."""
    arrays = [_export(series, column.type, timestamps) for series, column in zip(frame, columns, strict=True)]
    return pa.table(arrays, names=[column.name for column in columns])


def plain_array(series: pl.Series) -> Any:
    return series.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())


def flatten(lists: pl.Series) -> pl.Series:
    return lists.explode(empty_as_null=False, keep_nulls=False)


def regroup(elements: pl.Series, lengths: pl.Series) -> pl.Series:
    """Undo `flatten`. A null length makes a null list."""
    lists = pa.LargeListArray.from_arrays(_offsets(lengths), elements.rechunk().to_arrow(), mask=_nulls(lengths))
    return pl.Series(lists).cast(pl.List(elements.dtype))


def split_seconds(timestamps: pl.Series) -> tuple[Numbers, Numbers]:
    """Give whole seconds and the nanoseconds after them, with zeros for NULL."""
    parts = timestamps.to_frame().select(seconds=whole_seconds(pl.nth(0)), nanos=nanos_of_second(pl.nth(0)))
    seconds, nanos = parts.cast(pl.Int64).fill_null(0)
    return seconds.to_numpy(), nanos.to_numpy()


def valid_text(array: Any) -> Any:
    """Escape the invalid bytes of a string array, which Polars would take on trust."""
    data = array.buffers()[2]
    if not data or np.frombuffer(data, np.uint8).max() < 128:
        return array
    try:
        array.validate(full=True)
    except pa.ArrowInvalid:
        raw = array.view(pa.large_binary() if array.type == pa.large_string() else pa.binary())
        return pa.array([None if value is None else utf8.decode(value) for value in raw.to_pylist()], array.type)
    return array


def _plain(array: Any, timestamps: Adjustment) -> Any:
    kind = array.type
    if not kind.num_fields:
        if pa.types.is_string(kind) or pa.types.is_large_string(kind):
            return valid_text(array)
        return timestamps(array) if pa.types.is_timestamp(kind) else array
    if pa.types.is_map(kind):
        entries = pa.StructArray.from_arrays(
            [_plain(member, timestamps) for member in array.values.flatten()], ["key", "value"]
        )
        return _lists_like(array, entries)
    if pa.types.is_list(kind):
        return _lists_like(array, _plain(array.values, timestamps))
    if pa.types.is_struct(kind):
        members = [_plain(member, timestamps) for member in array.flatten()]
        return pa.StructArray.from_arrays(members, kind.names, mask=array.is_null())
    return _union_as_struct(array, timestamps) if pa.types.is_union(kind) else array


def _lists_like(array: Any, elements: Any) -> Any:
    return pa.ListArray.from_arrays(pa.array(array.offsets.to_numpy()), elements, mask=array.is_null())


def _union_as_struct(array: Any, timestamps: Adjustment) -> Any:
    tags = array.type_codes.to_numpy()
    places = array.offsets.to_numpy() if array.type.mode == "dense" else np.arange(len(array))
    count = array.type.num_fields
    members = [_plain(array.field(tag), timestamps).take(pa.array(places, mask=tags != tag)) for tag in range(count)]
    # Arrow has no null union: it stands for one by a null in the first alternative.
    nulls = pa.array((tags == 0) & members[0].is_null().to_numpy(zero_copy_only=False))
    names = ["tag", *(f"field{tag}" for tag in range(count))]
    return pa.StructArray.from_arrays([pa.array(tags), *members], names, mask=nulls)


def _export(series: pl.Series, hive_type: HiveType, timestamps: Callable[[pl.Series], Any]) -> Any:
    match hive_type:
        case ArrayType(element):
            elements = _export(flatten(series), element, timestamps)
            return pa.LargeListArray.from_arrays(_offsets(series.list.len()), elements, mask=_nulls(series))
        case MapType(key, value):
            keys, values = flatten(series).struct.unnest()
            if keys.has_nulls():
                raise DataError("A map with a NULL key cannot be stored in this format. Remove or replace the key.")
            pair = _export(keys, key, timestamps), _export(values, value, timestamps)
            return pa.MapArray.from_arrays(_offsets(series.list.len()).cast(pa.int32()), *pair, mask=_nulls(series))
        case StructType(members):
            arrays = [_export(series.struct[place], each.type, timestamps) for place, each in enumerate(members)]
            return pa.StructArray.from_arrays(arrays, [each.declared_name for each in members], mask=_nulls(series))
        case UnionType(alternatives):
            arrays = [_export(series.struct[tag + 1], each, timestamps) for tag, each in enumerate(alternatives)]
            return pa.UnionArray.from_sparse(plain_array(series.struct[0].fill_null(0)), arrays)
        case DecimalType(precision, scale):
            return plain_array(series).view(pa.decimal128(precision, scale))
    return timestamps(series) if hive_type == types.TIMESTAMP else plain_array(series)


def _offsets(lengths: pl.Series) -> Any:
    return pa.array(np.concatenate([[0], lengths.fill_null(0).cast(pl.Int64).cum_sum().to_numpy()]))


def _nulls(series: pl.Series) -> Any:
    return plain_array(series.is_null())
