"""CAST. A value that the target cannot hold gives NULL, except where Java wraps or saturates."""

import polars as pl

from formats import types
from formats.values import decimals, floats, time, utf8, zones
from formats.values.text import from_text, parse_integer, to_text

# The narrowest decimal that holds every value of each type.
AS_DECIMAL: dict[types.HiveType, types.DecimalType] = {
    types.BOOLEAN: types.DecimalType(1, 0),
    types.TINYINT: types.DecimalType(3, 0),
    types.SMALLINT: types.DecimalType(5, 0),
    types.INT: types.DecimalType(10, 0),
    types.BIGINT: types.DecimalType(19, 0),
}
_SECONDS = types.DecimalType(38, 9)
_LAST_SECOND = 10**14  # three million years: past this, no calendar function has an answer
_FALSE_WORDS = ["", "0", "no", "off", "false"]


def is_moment(hive_type: types.HiveType) -> bool:
    return hive_type in (types.DATE, types.TIMESTAMP) or isinstance(hive_type, types.LocalTimestampType)


def can_convert(source: types.HiveType, target: types.HiveType) -> bool:
    if source in (target, types.VOID):
        return True
    if types.is_complex(source) or types.is_complex(target):
        given, wanted = members_of(source), members_of(target)
        return type(source) is type(target) and len(given) == len(wanted) and all(map(can_convert, given, wanted))
    if types.is_text(target) or types.is_text(source):
        return target != types.VOID
    if types.is_numeric(target) or target == types.BOOLEAN:
        return types.is_numeric(source) or source in (types.BOOLEAN, types.TIMESTAMP, types.DATE)
    if target == types.TIMESTAMP and (types.is_numeric(source) or source == types.BOOLEAN):
        return True
    return is_moment(source) and is_moment(target)


def members_of(hive_type: types.HiveType) -> tuple[types.HiveType, ...]:
    match hive_type:
        case types.ArrayType(element):
            return (element,)
        case types.MapType(key, value):
            return (key, value)
        case types.StructType(fields):
            return tuple(field.type for field in fields)
        case types.UnionType(alternatives):
            return alternatives
    return ()


def convert(value: pl.Expr, source: types.HiveType, target: types.HiveType) -> pl.Expr:
    """Requires `can_convert(source, target)`."""
    if source == target:
        return value
    if source == types.VOID:
        return value.cast(target.dtype)
    if types.is_complex(target):
        return _convert_members(value, source, target)
    if types.is_text(target):
        return _to_text(value, source, target)
    if types.is_text(source):
        return _from_text(to_text(value, source) if target == types.BINARY else value, target)
    if is_moment(target):
        return _to_moment(value, source, target)
    if source == types.DATE:
        return pl.when(value.is_null()).then(pl.lit(None, target.dtype))
    if source == types.TIMESTAMP:
        return _from_timestamp(value, target)
    return _between_numbers(value, source, target)


def _convert_members(value: pl.Expr, source: types.HiveType, target: types.HiveType) -> pl.Expr:
    if isinstance(source, types.ArrayType) and isinstance(target, types.ArrayType):
        return value.list.eval(convert(pl.element(), source.element, target.element))
    if isinstance(source, types.MapType):
        return value.list.eval(_convert_members(pl.element(), _as_struct(source), _as_struct(target)))
    members = [
        convert(value.struct[place], old.type, new.type).alias(new.name)
        for place, (old, new) in enumerate(zip(_as_struct(source).fields, _as_struct(target).fields, strict=True))
    ]
    return pl.when(value.is_not_null()).then(pl.struct(members))


def _as_struct(hive_type: types.HiveType) -> types.StructType:
    """The struct that holds a map's entry, a union or a struct."""
    if isinstance(hive_type, types.StructType):
        return hive_type
    if isinstance(hive_type, types.MapType):
        return types.StructType((types.Field("key", hive_type.key), types.Field("value", hive_type.value)))
    members = [types.Field(f"field{tag}", member) for tag, member in enumerate(members_of(hive_type))]
    return types.StructType((types.Field("tag", types.TINYINT), *members))


def _to_text(value: pl.Expr, source: types.HiveType, target: types.HiveType) -> pl.Expr:
    if isinstance(source, types.CharType | types.VarcharType) and isinstance(target, type(source) | types.VarcharType):
        return value if source.length <= target.length else from_text(value, target)
    if source == types.BOOLEAN:
        value = pl.when(value).then(pl.lit("TRUE")).when(~value).then(pl.lit("FALSE"))
    elif source == types.BINARY:
        value = utf8.decode_column(value)
    elif isinstance(source, types.DecimalType):
        value = decimals.trimmed_text(value, source.scale)
    elif not types.is_text(source):
        value = to_text(value, source)
    return value if target == types.STRING else from_text(value, target)


def _from_text(text: pl.Expr, target: types.HiveType) -> pl.Expr:
    if target in types.INTEGERS:
        return parse_integer(text, target.dtype, trim=True)
    if isinstance(target, types.DecimalType):
        return decimals.parse_decimal(text.str.strip_chars(floats.BLANKS), target)
    if target == types.BOOLEAN:
        return ~text.str.to_lowercase().is_in(_FALSE_WORDS)
    if target == types.BINARY:
        return utf8.encode_column(text)
    if target == types.DATE:
        return time.parse_date(text)
    if target == types.TIMESTAMP:
        return time.parse_timestamp(text)
    is_interval = target in (types.INTERVAL_YEAR_MONTH, types.INTERVAL_DAY_TIME)
    assert is_interval or target in types.FLOATS or isinstance(target, types.LocalTimestampType)
    return from_text(text, target)


def _to_moment(value: pl.Expr, source: types.HiveType, target: types.HiveType) -> pl.Expr:
    if isinstance(source, types.LocalTimestampType):
        if isinstance(target, types.LocalTimestampType):
            return value
        value = zones.to_zone(value, source.zone)
    elif source == types.DATE:
        value = time.from_date(value)
    elif source != types.TIMESTAMP:
        value = _number_to_timestamp(value, source)
    if isinstance(target, types.LocalTimestampType):
        return zones.from_zone(value, target.zone)
    return time.to_date(value) if target == types.DATE else value


def _number_to_timestamp(number: pl.Expr, source: types.HiveType) -> pl.Expr:
    """An integer counts milliseconds; a number with a fraction counts seconds."""
    if source in AS_DECIMAL:
        nanos = number.cast(pl.Int128) * decimals.wide(10**6)
    elif isinstance(source, types.DecimalType):
        cut = number.truncate(9) if source.scale > 9 else number
        nanos = decimals.rescale(cut, source, _SECONDS).to_physical()
    else:
        nanos = _between_numbers(number.cast(pl.Float64), types.DOUBLE, types.DecimalType(38, 20)).to_physical()
        nanos = nanos.truncdiv(decimals.wide(10**11))
    return time.from_nanos(pl.when(nanos.abs() < decimals.wide(_LAST_SECOND * time.NANOS_PER_SECOND)).then(nanos))


def _from_timestamp(seconds: pl.Expr, target: types.HiveType) -> pl.Expr:
    if target in types.INTEGERS:
        return time.whole_seconds(seconds).cast(target.dtype, strict=False)
    if target == types.BOOLEAN:
        return _between_numbers(seconds, _SECONDS, target)
    fraction = floats.divide(time.nanos_of_second(seconds).cast(pl.Float64), 1e9)
    return convert(time.whole_seconds(seconds).cast(pl.Float64) + fraction, types.DOUBLE, target)


def _between_numbers(number: pl.Expr, source: types.HiveType, target: types.HiveType) -> pl.Expr:
    if target == types.BOOLEAN:
        return number.to_physical() != 0
    if isinstance(target, types.DecimalType):
        if source in types.FLOATS:
            return decimals.from_float(number, source.dtype, target)
        if isinstance(source, types.DecimalType):
            return decimals.rescale(number, source, target)
        return decimals.rescale(decimals.scaled(number.cast(pl.Int128), 0), AS_DECIMAL[source], target)
    if target in types.FLOATS or source == types.BOOLEAN:
        return number.cast(target.dtype)
    if isinstance(source, types.DecimalType):
        return number.to_physical().truncdiv(decimals.wide(10**source.scale)).cast(target.dtype, strict=False)
    if source in types.FLOATS:
        # Java saturates to int or long, and wraps from there.
        number = number.cast(pl.Int64 if target == types.BIGINT else pl.Int32, wrap_numerical=True)
    elif types.INTEGERS.index(source) < types.INTEGERS.index(target):
        return number.cast(target.dtype)
    return number.cast(target.dtype, wrap_numerical=True)
