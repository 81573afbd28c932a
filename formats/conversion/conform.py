"""Brings what a file holds to the types that its table declares."""

from collections.abc import Collection, Mapping, Sequence
from enum import Enum
from functools import lru_cache
from typing import Any, TypeVar

import polars as pl

from formats import types
from formats.cancellation import unchecked
from formats.errors import StorageError
from formats.scanning.blocks import keeps_values
from formats.types import ArrayType, DecimalType, Field, HiveType, MapType, StructType, UnionType
from formats.values.convert import can_convert, convert
from formats.values.maps import distinct_entries
from formats.values.time import from_datetime, whole_seconds
from formats.values.zones import to_zone

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

_PRIMITIVES: dict[Any, HiveType] = {
    pl.Null: types.VOID,
    pl.Boolean: types.BOOLEAN,
    pl.Int8: types.TINYINT,
    pl.Int16: types.SMALLINT,
    pl.Int32: types.INT,
    pl.Int64: types.BIGINT,
    pl.UInt8: types.SMALLINT,
    pl.UInt16: types.INT,
    pl.UInt32: types.BIGINT,
    pl.UInt64: DecimalType(20, 0),
    pl.Float16: types.FLOAT,
    pl.Float32: types.FLOAT,
    pl.Float64: types.DOUBLE,
    pl.String: types.STRING,
    pl.Categorical: types.STRING,
    pl.Enum: types.STRING,
    pl.Binary: types.BINARY,
    pl.Date: types.DATE,
    pl.Datetime: types.TIMESTAMP,
    pl.Time: types.BIGINT,
    pl.Duration: types.BIGINT,
}


class Origin(Enum):
    """What gave a value its older type. Each of Hive's readers converts in its own way."""

    SCHEMA = "a partition's columns"
    FILE = "a self-describing file"
    ORC = "an ORC file"


def named(name: str) -> pl.Expr:
    """Use this for a name that a user chose: `pl.col` takes `*` and `^...$` as patterns."""
    return pl.selectors.by_name(name).as_expr() if _is_pattern(name) else pl.col(name)


def _is_pattern(name: str) -> bool:
    return name == "*" or (name.startswith("^") and name.endswith("$"))


def check_member_names(members: Sequence[Field]) -> None:
    """Polars cannot reach a struct's field whose name is a pattern. Hive's types do not allow such names either."""
    for name in filter(_is_pattern, (member.name for member in members)):
        raise StorageError(f"A struct's field cannot be named '{name}'. Use letters, digits and _.")


def unreachable_member(hive_type: HiveType) -> str | None:
    """Find a struct's field, at any depth, whose name is a pattern. A table of an earlier release may have one."""
    match layout(hive_type):
        case ArrayType(element):
            return unreachable_member(element)
        case StructType(members):
            names = (each.name if _is_pattern(each.name) else unreachable_member(each.type) for each in members)
            return next(filter(None, names), None)
    return None


def project(frame: Frame, computed: Mapping[str, pl.Expr], names: Sequence[str]) -> Frame:
    """Compute some columns and keep those named. Unlike `select`, this keeps the height whatever they are."""
    if computed:
        frame = frame.with_columns(expr.alias(name) for name, expr in computed.items())
    return frame.select(map(named, names)) if names else frame.drop(pl.selectors.all())


def frame_of(columns: Sequence[pl.Series], height: int) -> pl.DataFrame:
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=height)


def struct_where(present: pl.Expr, members: Mapping[str, pl.Expr]) -> pl.Expr:
    return pl.when(present).then(pl.struct([value.alias(name) for name, value in members.items()]))


def type_of(dtype: Any) -> HiveType:
    """Give the Hive type that holds every value of a file's column."""
    match dtype:
        case pl.BaseExtension():
            return type_of(dtype.ext_storage())
        case pl.Decimal():
            return DecimalType(dtype.precision, dtype.scale)
        case pl.Map():
            return MapType(type_of(dtype.key), type_of(dtype.value))
        case pl.List() | pl.Array():
            return ArrayType(type_of(dtype.inner))
        case pl.Struct():
            return StructType(tuple(Field(member.name, type_of(member.dtype)) for member in dtype.fields))
    if dtype.base_type() not in _PRIMITIVES:
        raise ValueError(f"Hive has no type for {dtype}")
    return _PRIMITIVES[dtype.base_type()]


def layout(hive_type: HiveType) -> HiveType:
    """Give the array or struct as which a map or union is held."""
    match hive_type:
        case MapType(key, value):
            return ArrayType(StructType((Field("key", key), Field("value", value))))
        case UnionType(alternatives):
            members = (Field(f"field{tag}", member) for tag, member in enumerate(alternatives))
            return StructType((Field("tag", types.TINYINT), *members))
    return hive_type


def contains(hive_type: HiveType, kind: HiveType | type[HiveType]) -> bool:
    """Say whether a type is, or holds at any depth, the given type or class of types."""
    if isinstance(hive_type, kind) if isinstance(kind, type) else hive_type == kind:
        return True
    match layout(hive_type):
        case ArrayType(element):
            return contains(element, kind)
        case StructType(members):
            return any(contains(member.type, kind) for member in members)
    return False


def refuse_types(columns: Sequence[Field], holder: str, *kinds: HiveType | type[HiveType]) -> None:
    """Refuse columns of the given types, and of those that only text can store."""
    text_only = (types.INTERVAL_DAY_TIME, types.INTERVAL_YEAR_MONTH, types.LocalTimestampType)
    for column in columns:
        if any(contains(column.type, kind) for kind in (*kinds, *text_only)):
            raise StorageError(
                f"{holder} cannot store the column {column.name} of type {column.type}. Cast it, or use a text table."
            )


def match_names(wanted: Sequence[Field], stored: Sequence[str]) -> dict[str, str]:
    """Find each column in a file, whatever the case of its name. Those that the file lacks are left out."""
    spellings = {name.lower(): name for name in reversed(stored)} | {name: name for name in stored}
    found = ((column.name, spellings.get(column.name, spellings.get(column.name.lower()))) for column in wanted)
    return {name: spelling for name, spelling in found if spelling is not None}


def match_places(wanted: Sequence[Field], columns: Sequence[Field], stored: Sequence[str]) -> dict[str, str]:
    names = {column.name for column in wanted}
    return {column.name: name for column, name in zip(columns, stored, strict=False) if column.name in names}


def conform_batch(
    batch: pl.DataFrame,
    wanted: Sequence[Field],
    sources: Mapping[str, str],
    zone: str | None = None,
    origin: Origin = Origin.FILE,
) -> pl.DataFrame:
    """Give the wanted columns of a file's batch. `sources` has their names in the file; the others are NULL."""
    columns = []
    for column in wanted:
        if column.name not in sources:
            columns.append(pl.Series(column.name, dtype=column.type.dtype).clear(batch.height))
            continue
        series = batch[sources[column.name]]
        expr = conform_column(series.name, series.dtype, column.type, zone, origin)
        if isinstance(series.dtype, pl.Decimal) and keeps_values(type_of(series.dtype), column.type):
            series, expr = series.cast(column.type.dtype), None  # without the cost of a query
        columns.append((series if expr is None else batch.select(expr).to_series()).alias(column.name))
    return frame_of(columns, batch.height)


@lru_cache(maxsize=4096)
@unchecked
def conform_column(
    name: str, dtype: pl.DataType, target: HiveType, zone: str | None = None, origin: Origin = Origin.FILE
) -> pl.Expr | None:
    """Convert a file's column, or give None if it is right already. With a `zone`, its timestamps are in UTC."""
    column = pl.nth(0) if not name else named(name)
    if isinstance(dtype, pl.Datetime) and target in types.INTEGERS:
        return evolve(column.to_physical(), types.BIGINT, target, origin)
    source = type_of(dtype)
    try:
        expr = evolve(_normalize(column, dtype, zone), source, target, origin)
    except StorageError:
        raise ValueError(f"its column {name} holds {source}, where the table has {target}") from None
    return None if expr is column else expr


def evolve(expr: pl.Expr, source: HiveType, target: HiveType, origin: Origin = Origin.SCHEMA) -> pl.Expr:
    """Convert a value of an older schema. A self-describing file's structs match by name, and others by position."""
    if source == target:
        return expr
    if source == types.VOID:
        return expr.cast(target.dtype)
    match layout(source), layout(target):
        case ArrayType(old), ArrayType(new):
            element = pl.element()
            if isinstance(target, MapType) and isinstance(source, ArrayType) and isinstance(old, StructType):
                # Old writers name a map's key and value as they like.
                old = StructType(tuple(map(Field, ("key", "value"), (member.type for member in old.fields))))
                entry = element.struct.rename_fields([member.name for member in old.fields])
                return distinct_entries(expr.list.eval(evolve(entry, old, new, origin)))
            changed = evolve(element, old, new, origin)
            return expr if changed is element else expr.list.eval(changed)
        case StructType(old_members), StructType(new_members):
            return _evolve_struct(expr, old_members, new_members, origin)
        case DecimalType(digits, scale), DecimalType(new_digits, new_scale) if scale == new_scale:
            if digits <= new_digits:
                return expr
    if origin is Origin.ORC and (converted := _evolve_as_orc(expr, source, target)) is not None:
        return converted
    in_file = origin is not Origin.SCHEMA
    if not in_file and source == types.TIMESTAMP and target in types.INTEGERS:  # this wraps, unlike a cast
        return convert(whole_seconds(expr), types.BIGINT, target)
    if origin is Origin.FILE and source == types.BOOLEAN and types.is_text(target):  # in lower case, unlike a cast
        return convert(expr.cast(pl.String), types.STRING, target)
    if in_file and source in types.INTEGERS and target in (*types.INTEGERS, types.DATE):
        return expr.cast(target.dtype, strict=False)
    if in_file and types.is_numeric(source) and target in types.INTEGERS:  # what does not fit is NULL, unlike in a cast
        return expr.truncate(0).cast(target.dtype, strict=False)
    if types.is_complex(source) or types.is_complex(target):
        raise StorageError(f"Stored values of type {source} cannot be read as {target}. Change the column back.")
    if can_convert(source, target):
        return convert(expr, source, target)
    return convert(convert(expr, source, types.STRING), types.STRING, target)


def _evolve_as_orc(expr: pl.Expr, source: HiveType, target: HiveType) -> pl.Expr | None:
    if source == types.FLOAT and target == types.DOUBLE:  # by its digits, so that 0.1 stays 0.1
        return expr.cast(pl.String).cast(pl.Float64)
    if target == types.BOOLEAN and (source in types.FLOATS or types.is_text(source)):
        return evolve(expr, source, types.BIGINT, Origin.ORC) != 0
    if source == types.BINARY and types.is_text(target):
        spaced = expr.bin.encode("hex").str.replace_all("..", "$0 ").str.strip_chars_end()
        return convert(spaced, types.STRING, target)
    return None


def _evolve_struct(expr: pl.Expr, old: Sequence[Field], new: Sequence[Field], origin: Origin) -> pl.Expr:
    old_types = {member.name: member.type for member in old}
    sources = match_places(new, new, list(old_types)) if origin is Origin.SCHEMA else match_names(new, list(old_types))
    members = {}
    unchanged = list(old_types) == [member.name for member in new]
    for member in new:
        if (name := sources.get(member.name)) is None:
            members[member.name] = pl.lit(None, member.type.dtype)
            continue
        value = _member(expr, old_types, name)
        members[member.name] = evolve(value, old_types[name], member.type, origin)
        unchanged &= members[member.name] is value
    return expr if unchanged else struct_where(expr.is_not_null(), members)


def _member(struct: pl.Expr, names: Collection[str], name: str) -> pl.Expr:
    if _is_pattern(name):
        places = {each: str(place) for place, each in enumerate(names)}
        struct, name = struct.struct.rename_fields(list(places.values())), places[name]
    return struct.struct.field(name)


def _normalize(expr: pl.Expr, dtype: Any, zone: str | None) -> pl.Expr:
    """Give a file's column the dtype of its own Hive type."""
    hive_type = type_of(dtype)
    if dtype == hive_type.dtype:
        return expr
    if not (contains(hive_type, types.TIMESTAMP) or _has_extension(dtype)):
        return expr.cast(hive_type.dtype)
    match dtype:
        case pl.BaseExtension():
            return _normalize(expr.ext.storage(), dtype.ext_storage(), zone)
        case pl.Datetime():
            seconds = from_datetime(expr, dtype.time_unit)
            return to_zone(seconds, zone) if zone else seconds
        case pl.Map():
            entries = pl.List(pl.Struct({"key": dtype.key, "value": dtype.value}))
            return _normalize(expr.cast(entries), entries, zone)
        case pl.Struct():
            kinds = dtype.to_schema()
            members = {name: _normalize(_member(expr, kinds, name), kinds[name], zone) for name in kinds}
            return struct_where(expr.is_not_null(), members)
    return expr.cast(pl.List(dtype.inner)).list.eval(_normalize(pl.element(), dtype.inner, zone))


def _has_extension(dtype: Any) -> bool:
    """Polars casts no Arrow extension type."""
    match dtype:
        case pl.Map():
            return _has_extension(dtype.key) or _has_extension(dtype.value)
        case pl.List() | pl.Array():
            return _has_extension(dtype.inner)
        case pl.Struct():
            return any(_has_extension(member.dtype) for member in dtype.fields)
    return isinstance(dtype, pl.BaseExtension)
