"""Batches in the types that Polars, Arrow and pandas users expect.

The engine holds a TIMESTAMP as decimal seconds and a map as a list of entries. Here they are a Datetime and a Map.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import polars as pl

from formats import types
from formats.cancellation import unchecked
from formats.conversion.conform import conform_column, contains, frame_of, layout, struct_where, type_of
from formats.errors import DataError
from formats.types import ArrayType, CharType, DecimalType, Field, HiveType, LocalTimestampType, MapType, StructType
from formats.values.time import Unit, from_datetime, to_datetime

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_PYTHON_DAYS = (date.min - date(1970, 1, 1)).days, (date.max - date(1970, 1, 1)).days


def to_polars(batch: pl.DataFrame, columns: Sequence[Field], unit: Unit = "us") -> pl.DataFrame:
    """Convert a result's batch. Columns go by position, and a repeated name gets a number."""
    named = zip(batch, columns, _distinct_names(columns), strict=True)
    return frame_of([to_series(series, column.type, unit).alias(name) for series, column, name in named], batch.height)


def to_arrow(batch: pl.DataFrame, columns: Sequence[Field], unit: Unit = "us") -> pa.Table:
    return to_polars(batch, columns, unit).to_arrow()


def to_pandas(batch: pl.DataFrame, columns: Sequence[Field], unit: Unit = "us") -> pd.DataFrame:
    """Integers and booleans get pandas' nullable types, since its default would round a BIGINT beside a NULL."""
    import pandas as pd
    import pyarrow as pa

    nullable = {
        pa.bool_(): pd.BooleanDtype(),
        pa.int8(): pd.Int8Dtype(),
        pa.int16(): pd.Int16Dtype(),
        pa.int32(): pd.Int32Dtype(),
        pa.int64(): pd.Int64Dtype(),
    }
    frame = to_polars(batch, columns, unit)
    for series in frame:  # pandas holds dates, and all that is nested, as Python's objects
        if series.dtype != pl.Datetime:
            check_python_years(series)
    return frame.to_arrow().to_pandas(types_mapper=nullable.get, maps_as_pydicts="strict")


def check_python_years(series: pl.Series) -> None:
    """Refuse a date or time that Python's classes cannot hold. Polars would print a panic over some."""
    if not _has_dates(series.dtype):
        return
    for leaf in _leaves(series):
        if _has_dates(leaf.dtype) and not leaf.cast(pl.Date).to_physical().is_between(*_PYTHON_DAYS).all():
            raise DataError("Python cannot hold a date or time outside the years 1 to 9999. Cast it to STRING.")


def _has_dates(dtype: Any) -> bool:
    match dtype:
        case pl.List():
            return _has_dates(dtype.inner)
        case pl.Map():
            return _has_dates(dtype.key) or _has_dates(dtype.value)
        case pl.Struct():
            return any(_has_dates(member.dtype) for member in dtype.fields)
    return isinstance(dtype, pl.Date | pl.Datetime)


def to_series(series: pl.Series, hive_type: HiveType, unit: Unit = "us", maps: bool = True) -> pl.Series:
    """Without `maps`, a map stays a list of entries, which unlike a Map may have a NULL key."""
    if (expr := _conversion(hive_type, unit, maps)) is None:
        return series
    try:
        converted = series.to_frame().select(expr).to_series()
    except pl.exceptions.InvalidOperationError as error:
        if not contains(hive_type, MapType):
            raise
        raise DataError("A data frame cannot hold a map with a NULL key. Fetch rows, or replace the key.") from error
    if _timestamps_lost(series, converted):
        raise DataError(f"A time is outside the range of Datetime('{unit}'). Use a coarser unit, or cast it to STRING.")
    return converted


def natural(expr: pl.Expr, hive_type: HiveType, unit: Unit = "us", maps: bool = True) -> pl.Expr:
    """Return the same expression if its type is natural already. Times are rounded down to the unit."""
    match hive_type:
        case types.TIMESTAMP:
            return to_datetime(expr, unit)
        case LocalTimestampType():
            return to_datetime(expr, unit).dt.replace_time_zone("UTC")
        case types.INTERVAL_DAY_TIME:
            return to_datetime(expr, unit).to_physical().cast(pl.Duration(unit))
        case DecimalType(precision, scale) if precision < types.MAX_PRECISION:
            return expr.cast(pl.Decimal(precision, scale))
        case CharType(length):
            return expr.str.pad_end(length)
    match layout(hive_type):
        case ArrayType(element):
            converted = natural(original := pl.element(), element, unit, maps)
            expr = expr if converted is original else expr.list.eval(converted)
            return expr.list.to_map() if maps and isinstance(hive_type, MapType) else expr
        case StructType(members):
            originals = [expr.struct[place] for place in range(len(members))]
            parts = {m.name: natural(part, m.type, unit, maps) for m, part in zip(members, originals, strict=True)}
            if any(new is not old for new, old in zip(parts.values(), originals, strict=True)):
                return struct_where(expr.is_not_null(), parts)
    return expr


def is_frame(data: object) -> bool:
    return isinstance(data, pl.DataFrame | pl.LazyFrame) or hasattr(data, "__arrow_c_stream__")


def as_frame(data: Any) -> pl.DataFrame | pl.LazyFrame:
    """Take a Polars or pandas frame, or anything that gives an Arrow stream. pandas' index is left out."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data
    if not is_frame(data):
        raise TypeError(f"A Polars, Arrow or pandas frame is needed, not a {type(data).__name__}.")
    try:
        frame = pl.from_pandas(data) if type(data).__module__.startswith("pandas") else pl.DataFrame(data)
    except (TypeError, ValueError) as error:
        raise DataError(f"Cannot read the frame, whose columns must each have one type and name: {error}") from None
    return frame.to_frame() if isinstance(frame, pl.Series) else frame


def hive_type_of(dtype: Any) -> HiveType:
    """Return the Hive type of a user's column."""
    match dtype:
        case pl.Duration():
            return types.INTERVAL_DAY_TIME
        case pl.Datetime(time_zone=str()):
            return LocalTimestampType()
    _check_holdable(dtype)
    return type_of(dtype)


def _check_holdable(dtype: Any) -> None:
    """`type_of` reads these from a file as bare numbers."""
    match dtype:
        case pl.Time() | pl.Duration():
            raise ValueError(f"there is no type for {dtype} here. Cast it to a string or a number")
        case pl.List() | pl.Array():
            _check_holdable(dtype.inner)
        case pl.Map():
            _check_holdable(pl.Struct({"key": dtype.key, "value": dtype.value}))
        case pl.Struct():
            for member in dtype.fields:
                _check_holdable(member.dtype)


def from_series(series: pl.Series, target: HiveType) -> pl.Series:
    """Bring a user's column to the engine's form of a type. Raise ValueError if its kind or a value does not fit."""
    if series.dtype == target.dtype and _takes_any_value(target):
        return series
    if series.null_count() == len(series):
        return pl.Series(series.name, dtype=target.dtype).clear(len(series))
    source = hive_type_of(series.dtype)
    if not _is_same_kind(source, target):
        raise ValueError(f"it holds {source} values, where {target} is declared")
    column = series.to_frame("value")
    if isinstance(series.dtype, pl.Duration | pl.Datetime):
        held = from_datetime(pl.nth(0), series.dtype.time_unit)  # a time with a zone counts in UTC
    elif (conformed := conform_column("value", series.dtype, target)) is None:
        return series
    else:
        held = conformed
    converted = column.select(held).to_series().alias(series.name)
    if (misfit := _first_lost(series, converted)) is not None:
        raise ValueError(f"the value {misfit} does not fit {target}")
    return converted


@lru_cache(maxsize=1024)
@unchecked
def _conversion(hive_type: HiveType, unit: Unit, maps: bool) -> pl.Expr | None:
    converted = natural(original := pl.nth(0), hive_type, unit, maps)
    return None if converted is original else converted


def _timestamps_lost(before: pl.Series, after: pl.Series) -> bool:
    return any(new.null_count() > old.null_count() for old, new in zip(_leaves(before), _leaves(after), strict=True))


def _first_lost(before: pl.Series, after: pl.Series) -> object:
    """Return the first value, at any depth, that a conversion has made NULL or cut short."""
    if isinstance(before.dtype, pl.Struct):
        given = {name.lower(): name for name in before.struct.fields}
        pairs = [(before.struct[given[name.lower()]], after.struct[name]) for name in after.struct.fields]
        return next((found for pair in pairs if (found := _first_lost(*pair)) is not None), None)
    if before.dtype.is_nested():
        return _first_lost(_elements(before), _elements(after))
    if before.dtype == after.dtype == pl.String:  # a CHAR or VARCHAR may lose only spaces
        return next(iter(before.filter(before.str.strip_chars_end(" ").str.len_bytes() > after.str.len_bytes())), None)
    lost = after.null_count() > before.null_count()
    return before.filter(after.is_null()).drop_nulls()[0] if lost else None


def _leaves(series: pl.Series) -> list[pl.Series]:
    if isinstance(series.dtype, pl.Struct):
        return [leaf for member in series.struct.unnest() for leaf in _leaves(member)]
    return _leaves(_elements(series)) if series.dtype.is_nested() else [series]


def _elements(series: pl.Series) -> pl.Series:
    lists = series.map.entries() if isinstance(series.dtype, pl.Map) else series
    return lists.explode(empty_as_null=False, keep_nulls=False)


def _takes_any_value(hive_type: HiveType) -> bool:
    """Whether every column of the type's dtype is a column of the type."""
    return isinstance(hive_type, types.Primitive) and hive_type.dtype != types.SECONDS


def _is_same_kind(source: HiveType, target: HiveType) -> bool:
    if source in (target, types.VOID):
        return True
    match layout(source), layout(target):
        case ArrayType(given), ArrayType(wanted):
            return isinstance(source, MapType) == isinstance(target, MapType) and _is_same_kind(given, wanted)
        case StructType(given_members), StructType(members):
            found = {member.name.lower(): member.type for member in given_members}
            names = [member.name.lower() for member in members]
            return found.keys() == set(names) and all(_is_same_kind(found[m.name.lower()], m.type) for m in members)
    if target in types.INTEGERS:
        return source in types.INTEGERS or (isinstance(source, DecimalType) and not source.scale)
    if target == types.TIMESTAMP or isinstance(target, LocalTimestampType):
        return source in (types.TIMESTAMP, LocalTimestampType())
    if target == types.INTERVAL_YEAR_MONTH:
        return source in types.INTEGERS
    return any(is_kind(source) and is_kind(target) for is_kind in (types.is_numeric, types.is_text))


def _distinct_names(columns: Sequence[Field]) -> list[str]:
    taken, names = {column.name for column in columns}, dict[str, None]()
    for column in columns:
        name, number = column.name, 0
        while name in names or (number and name in taken):
            number += 1
            name = f"{column.name}_{number}"
        names[name] = None
    return list(names)
