"""Hive's rules for the type in which two others meet, and for the casts that it adds unasked."""

from collections.abc import Callable, Iterable
from decimal import Decimal

from formats.types import (
    BIGINT,
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOAT,
    INT,
    MAX_PRECISION,
    SMALLINT,
    STRING,
    TIMESTAMP,
    TINYINT,
    VOID,
    ArrayType,
    CharType,
    DecimalType,
    Field,
    HiveType,
    MapType,
    StructType,
    VarcharType,
    is_complex,
    is_numeric,
    is_text,
)
from formats.values.convert import AS_DECIMAL, can_convert, is_moment
from planner.plan.expressions import Literal

_Meet = Callable[[HiveType, HiveType], HiveType | None]
_RANKS: dict[HiveType, int] = {TINYINT: 0, SMALLINT: 1, INT: 2, BIGINT: 3, FLOAT: 5, DOUBLE: 6, DATE: 0, TIMESTAMP: 1}


def _rank(hive_type: HiveType) -> int:
    """The place among numbers, or among dates and times. Decimals, and zoned timestamps, come above the integers."""
    return _RANKS.get(hive_type, 4)


def as_decimal(exact: HiveType) -> DecimalType:
    return exact if isinstance(exact, DecimalType) else AS_DECIMAL[exact]


def tightest_decimal(number: Literal) -> Literal:
    """An integer or decimal constant, in the decimal type that has just its digits."""
    whole, _, fraction = f"{Decimal(number.value).copy_abs():f}".partition(".")
    whole, fraction = whole.lstrip("0"), fraction.rstrip("0")
    value = Decimal(f"{'-' if number.value < 0 else ''}0{whole}.{fraction}")
    return Literal(value, DecimalType(max(len(whole) + len(fraction), 1), len(fraction)))


def conversion_cost(given: HiveType, wanted: HiveType) -> int | None:
    """How far an argument is from a parameter, or None if Hive would not cast it unasked."""
    if given in (wanted, VOID):
        return 0
    if isinstance(given, ArrayType) and isinstance(wanted, ArrayType):
        return conversion_cost(given.element, wanted.element)
    if isinstance(given, MapType) and isinstance(wanted, MapType):
        key, value = conversion_cost(given.key, wanted.key), conversion_cost(given.value, wanted.value)
        return None if key is None or value is None else max(key, value)
    if is_numeric(given) and is_numeric(wanted):
        return 10 + _rank(wanted) if _rank(given) <= _rank(wanted) else None
    if is_text(wanted):
        return 10 if is_text(given) else 30 if is_numeric(given) or is_moment(given) else None
    return 20 if is_text(given) and wanted == DOUBLE else None


def _within_group(a: HiveType, b: HiveType, meet: _Meet) -> HiveType | None:
    """What all three rules agree on: two numbers, two texts, two times, and nested types member by member."""
    if b in (a, VOID):
        return a
    if a == VOID:
        return b
    if is_complex(a) or is_complex(b):
        return _member_by_member(a, b, meet)
    if is_text(a) and is_text(b):
        if isinstance(a, CharType | VarcharType) and isinstance(b, type(a)):
            return type(a)(max(a.length, b.length))
        return STRING
    if not ((is_numeric(a) and is_numeric(b)) or (is_moment(a) and is_moment(b))):
        return None
    higher = max(a, b, key=_rank)
    if not isinstance(higher, DecimalType):
        return higher
    x, y = as_decimal(a), as_decimal(b)
    whole = max(x.precision - x.scale, y.precision - y.scale)
    scale = min(max(x.scale, y.scale), MAX_PRECISION - whole)
    return DecimalType(whole + scale, scale)


def _member_by_member(a: HiveType, b: HiveType, meet: _Meet) -> HiveType | None:
    if isinstance(a, ArrayType) and isinstance(b, ArrayType):
        element = meet(a.element, b.element)
        return element and ArrayType(element)
    if isinstance(a, MapType) and isinstance(b, MapType):
        key, value = meet(a.key, b.key), meet(a.value, b.value)
        return key and value and MapType(key, value)
    if not (isinstance(a, StructType) and isinstance(b, StructType)):
        return None
    if [field.name.lower() for field in a.fields] != [field.name.lower() for field in b.fields]:
        return None
    fields = [Field(x.name, met) for x, y in zip(a.fields, b.fields, strict=True) if (met := meet(x.type, y.type))]
    return StructType(tuple(fields)) if len(fields) == len(a.fields) else None


def _common(a: HiveType, b: HiveType) -> HiveType | None:
    for text, other in ((a, b), (b, a)):
        if is_text(text) and (is_numeric(other) or is_moment(other)):
            return STRING
    return _within_group(a, b, _common)


def common_type(types: Iterable[HiveType]) -> HiveType | None:
    """The type of CASE, IF, COALESCE and an array's elements: text wins over numbers and times."""
    result: HiveType | None = VOID
    for hive_type in types:
        result = result and _common(result, hive_type)
    return result


def comparison_type(a: HiveType, b: HiveType) -> HiveType | None:
    """The type in which two values are compared: text is read as the time or the number that it meets."""
    if met := _within_group(a, b, comparison_type):
        return met
    for text, other in ((a, b), (b, a)):
        if is_text(text) and not (is_numeric(other) or is_complex(other) or other == BOOLEAN):
            return other if can_convert(text, other) else None
    if DATE in (a, b) and (is_numeric(a) or is_numeric(b)):
        return STRING
    comparable = all(is_numeric(one) or is_text(one) or one in (BOOLEAN, TIMESTAMP) for one in (a, b))
    return DOUBLE if comparable else None


def union_type(a: HiveType, b: HiveType) -> HiveType | None:
    """The type of a column of UNION. Numbers, texts and times do not mix."""
    return _within_group(a, b, union_type)
