"""Columns as Python objects. A map or a struct is a dict, an array a list, and a union a pair of tag and value."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from numbers import Integral, Real
from reprlib import repr as brief
from typing import Any

import polars as pl

from formats import types
from formats.conversion.conform import contains
from formats.errors import DataError
from formats.python.frames import check_python_years, from_series, to_series
from formats.types import ArrayType, DecimalType, HiveType, LocalTimestampType, MapType, StructType, UnionType

_DIGITS = Context(prec=types.MAX_PRECISION, rounding=ROUND_HALF_UP)


def to_rows(batch: pl.DataFrame, column_types: Sequence[HiveType]) -> list[tuple[Any, ...]]:
    """Convert a result's batch, whose columns go by position."""
    return list(zip(*map(to_objects, batch, column_types), strict=True))


def to_objects(series: pl.Series, hive_type: HiveType) -> list[Any]:
    converted = to_series(series, hive_type, maps=False)
    check_python_years(converted)
    try:
        values = converted.to_list()
    except (ValueError, OverflowError, pl.exceptions.PanicException) as error:
        raise DataError(f"Python cannot hold a value of type {hive_type}: {error}. Cast it to STRING.") from None
    if contains(hive_type, MapType) or contains(hive_type, UnionType):
        return [_with_dicts(value, hive_type) for value in values]
    return values


def from_objects(values: Sequence[Any], hive_type: HiveType) -> pl.Series:
    """Return a column in the engine's form. Raise ValueError for a value that is not of the type."""
    if not types.is_complex(hive_type):
        return _primitives(values, hive_type)
    from formats.conversion.objects import from_python

    return from_python([_shaped(value, hive_type) for value in values], hive_type, _primitives)


def members_of(row: Any, names: Sequence[str]) -> Sequence[Any]:
    """Return the values of a row or struct, given as a sequence, a dict or a dataclass."""
    if is_dataclass(row):
        row = {member.name: getattr(row, member.name) for member in fields(row)}
    if isinstance(row, Mapping):
        named = {str(key).lower(): value for key, value in row.items()}
        if unknown := named.keys() - {name.lower() for name in names}:
            raise ValueError(f"'{min(unknown)}' is not one of {', '.join(names)}")
        return [named.get(name.lower()) for name in names]
    if not isinstance(row, tuple | list) or len(row) != len(names):
        raise ValueError(f"{brief(row)} is not a tuple or dict of {', '.join(names)}")
    return row


def _with_dicts(value: Any, hive_type: HiveType) -> Any:
    if value is None:
        return None
    match hive_type:
        case ArrayType(element):
            return [_with_dicts(item, element) for item in value]
        case MapType(_, item_type):
            return {entry["key"]: _with_dicts(entry["value"], item_type) for entry in value}
        case StructType(members):
            return {member.name: _with_dicts(value[member.name], member.type) for member in members}
        case UnionType(alternatives):
            return (tag := value["tag"]), _with_dicts(value[f"field{tag}"], alternatives[tag])
    return value


def _shaped(value: Any, hive_type: HiveType) -> Any:
    """Check a nested value, and make its structs tuples."""
    if value is None or not types.is_complex(hive_type):
        return value
    match hive_type, value:
        case ArrayType(element), list() | tuple() | set() | frozenset() | range():
            return [_shaped(item, element) for item in value] if types.is_complex(element) else value
        case MapType(_, item_type), Mapping():
            return {key: _shaped(item, item_type) for key, item in value.items()}
        case StructType(members), _:
            parts = members_of(value, [member.name for member in members])
            return tuple(_shaped(part, member.type) for part, member in zip(parts, members, strict=True))
        case UnionType(alternatives), (int(tag), item) if 0 <= tag < len(alternatives):
            return tag, _shaped(item, alternatives[tag])
    raise _misfit(value, hive_type)


def _primitives(values: Sequence[Any], hive_type: HiveType) -> pl.Series:
    exact, dtype, convert = _reader(hive_type)
    if not set(map(type, values)) <= {exact, type(None)}:
        values = [None if value is None else _converted(value, convert, hive_type) for value in values]
    try:
        series = pl.Series(values, dtype=dtype)
    except (TypeError, OverflowError, UnicodeError):
        misfit = next(value for value in values if not _fits(value, dtype))
        raise ValueError(f"the value {brief(misfit)} does not fit {hive_type}") from None
    return from_series(series, hive_type)


def _fits(value: Any, dtype: pl.DataType) -> bool:
    try:
        pl.Series([value], dtype=dtype)
    except (TypeError, OverflowError, UnicodeError):
        return False
    return True


def _converted(value: Any, convert: Callable[[Any], Any], hive_type: HiveType) -> Any:
    try:
        if (converted := convert(value)) is not None:
            return converted
    except (ValueError, ArithmeticError):
        pass
    raise _misfit(value, hive_type)


def _misfit(value: Any, hive_type: HiveType) -> ValueError:
    return ValueError(f"the {type(value).__name__} {brief(value)} is not a value of type {hive_type}")


def _reader(hive_type: HiveType) -> tuple[type | None, pl.DataType, Callable[[Any], Any]]:
    """Return the class that Polars takes as it is, its dtype, and a function that converts others or gives None."""
    if types.is_text(hive_type):
        return str, pl.String(), lambda value: str.__str__(value) if isinstance(value, str) else None
    if hive_type in (*types.INTEGERS, types.INTERVAL_YEAR_MONTH):
        return int, hive_type.dtype, lambda value: int(value) if isinstance(value, Integral) else None
    if hive_type in types.FLOATS:
        return float, hive_type.dtype, lambda value: float(value) if isinstance(value, Real | Decimal) else None
    match hive_type:
        case DecimalType(_, scale):
            return None, hive_type.dtype, lambda value: _decimal(value, scale)
        case types.BOOLEAN:
            return (
                bool,
                pl.Boolean(),
                lambda value: bool(value) if type(value).__name__ == "bool" else None,
            )  # NumPy's too
        case types.BINARY:
            return bytes, pl.Binary(), lambda v: bytes(v) if isinstance(v, bytes | bytearray | memoryview) else None
        case types.DATE:
            return date, pl.Date(), _date
        case types.TIMESTAMP | LocalTimestampType():
            return None, pl.Datetime("us"), _datetime
        case types.INTERVAL_DAY_TIME:
            return timedelta, pl.Duration("us"), lambda value: value if isinstance(value, timedelta) else None
    return None, pl.Null(), lambda value: None


def _decimal(value: Any, scale: int) -> Decimal | None:
    if not isinstance(value, Real | Decimal | str) or not (number := Decimal(str(value))).is_finite():
        return None
    return number.quantize(Decimal(1).scaleb(-scale), context=_DIGITS)


def _date(value: Any) -> date | None:
    if isinstance(value, str):
        return date.fromisoformat(value)
    return value if isinstance(value, date) and not isinstance(value, datetime) else None


def _datetime(value: Any) -> datetime | None:
    moment = datetime.fromisoformat(value) if isinstance(value, str) else value
    if not isinstance(moment, datetime):
        return None
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
