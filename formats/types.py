"""Hive's types, and the Polars type that holds each.

TIMESTAMP spans years 1 to 9999 to the nanosecond, which no Polars `Datetime` does, so it is held as decimal seconds.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

MAX_PRECISION = 38
MAX_NESTING = 100
SECONDS = pl.Decimal(MAX_PRECISION, 9)


@dataclass(frozen=True, eq=False)
class HiveType:
    """`str()` gives Hive's spelling; `dtype` is the type of every column of it."""

    @property
    def dtype(self) -> pl.DataType:
        raise NotImplementedError

    @cached_property
    def nesting(self) -> int:
        """How many arrays, maps, structs and unions enclose the innermost value."""
        match self:
            case ArrayType(inner) | MapType(_, inner):
                return 1 + inner.nesting
            case StructType(members):
                return 1 + max((member.type.nesting for member in members), default=0)
            case UnionType(alternatives):
                return 1 + max((member.nesting for member in alternatives), default=0)
        return 0


@dataclass(frozen=True, eq=False)
class Primitive(HiveType):
    """A type without parameters. There is one instance of each, below."""

    name: str

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def __reduce__(self) -> str:
        """A copy would equal nothing, so it is pickled and copied by name."""
        return next(name for name, value in globals().items() if value is self)

    @cached_property
    def dtype(self) -> pl.DataType:
        return _PRIMITIVE_DTYPES[self.name]

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class DecimalType(HiveType):
    precision: int = 10
    scale: int = 0

    @cached_property
    def dtype(self) -> pl.DataType:
        # Polars widens every result to 38 digits, so one width saves a cast after each operation.
        return pl.Decimal(MAX_PRECISION, self.scale)

    def __str__(self) -> str:
        return f"decimal({self.precision},{self.scale})"


@dataclass(frozen=True)
class VarcharType(HiveType):
    length: int

    @property
    def dtype(self) -> pl.DataType:
        return pl.String()

    def __str__(self) -> str:
        return f"varchar({self.length})"


@dataclass(frozen=True)
class CharType(HiveType):
    """Held without its trailing spaces, so that equal values are equal strings. Output pads it."""

    length: int

    @property
    def dtype(self) -> pl.DataType:
        return pl.String()

    def __str__(self) -> str:
        return f"char({self.length})"


@dataclass(frozen=True)
class LocalTimestampType(HiveType):
    """An instant, held as seconds since the epoch in UTC and shown in `zone`, which is the session's."""

    zone: str = "UTC"

    @property
    def dtype(self) -> pl.DataType:
        return SECONDS

    def __str__(self) -> str:
        return "timestamp with local time zone"


@dataclass(frozen=True)
class ArrayType(HiveType):
    element: HiveType

    @cached_property
    def dtype(self) -> pl.DataType:
        return pl.List(self.element.dtype)

    def __str__(self) -> str:
        return f"array<{self.element}>"


@dataclass(frozen=True)
class MapType(HiveType):
    """Held as a list of entries, in order and with distinct keys. Unlike `pl.Map`, that allows Hive's NULL key."""

    key: HiveType
    value: HiveType

    @cached_property
    def dtype(self) -> pl.DataType:
        return pl.List(pl.Struct({"key": self.key.dtype, "value": self.value.dtype}))

    def __str__(self) -> str:
        return f"map<{self.key},{self.value}>"


@dataclass(frozen=True)
class Field:
    """A table's column, or a struct's member."""

    name: str
    type: HiveType
    comment: str | None = None
    spelling: str | None = field(default=None, compare=False)  # a member's declared name, if that has capitals

    @property
    def declared_name(self) -> str:
        return self.spelling or self.name


@dataclass(frozen=True)
class StructType(HiveType):
    fields: tuple[Field, ...]

    @cached_property
    def dtype(self) -> pl.DataType:
        return pl.Struct({member.name: member.type.dtype for member in self.fields})

    def __str__(self) -> str:
        return f"struct<{','.join(f'{member.declared_name}:{member.type}' for member in self.fields)}>"


@dataclass(frozen=True)
class UnionType(HiveType):
    """Held as a struct of `tag` and `field0`, `field1`, ..., of which only the tagged one is set."""

    alternatives: tuple[HiveType, ...]

    @cached_property
    def dtype(self) -> pl.DataType:
        members = {f"field{tag}": member.dtype for tag, member in enumerate(self.alternatives)}
        return pl.Struct({"tag": pl.Int8(), **members})

    def __str__(self) -> str:
        return f"uniontype<{','.join(map(str, self.alternatives))}>"


_PRIMITIVE_DTYPES: dict[str, pl.DataType] = {
    "void": pl.Null(),
    "boolean": pl.Boolean(),
    "tinyint": pl.Int8(),
    "smallint": pl.Int16(),
    "int": pl.Int32(),
    "bigint": pl.Int64(),
    "float": pl.Float32(),
    "double": pl.Float64(),
    "string": pl.String(),
    "binary": pl.Binary(),
    "date": pl.Date(),
    "timestamp": SECONDS,  # wall-clock time since 1970-01-01 00:00:00, in no zone
    "interval_year_month": pl.Int32(),  # months
    "interval_day_time": SECONDS,
}
PRIMITIVES = {name: Primitive(name) for name in _PRIMITIVE_DTYPES}

VOID = PRIMITIVES["void"]
BOOLEAN = PRIMITIVES["boolean"]
TINYINT = PRIMITIVES["tinyint"]
SMALLINT = PRIMITIVES["smallint"]
INT = PRIMITIVES["int"]
BIGINT = PRIMITIVES["bigint"]
FLOAT = PRIMITIVES["float"]
DOUBLE = PRIMITIVES["double"]
STRING = PRIMITIVES["string"]
BINARY = PRIMITIVES["binary"]
DATE = PRIMITIVES["date"]
TIMESTAMP = PRIMITIVES["timestamp"]
INTERVAL_YEAR_MONTH = PRIMITIVES["interval_year_month"]
INTERVAL_DAY_TIME = PRIMITIVES["interval_day_time"]

INTEGERS = (TINYINT, SMALLINT, INT, BIGINT)
FLOATS = (FLOAT, DOUBLE)


def is_numeric(hive_type: HiveType) -> bool:
    return hive_type in INTEGERS or hive_type in FLOATS or isinstance(hive_type, DecimalType)


def is_text(hive_type: HiveType) -> bool:
    return hive_type == STRING or isinstance(hive_type, VarcharType | CharType)


def is_complex(hive_type: HiveType) -> bool:
    return isinstance(hive_type, ArrayType | MapType | StructType | UnionType)


def integer_limit(integer: HiveType) -> int:
    """The first number that is too large for the type. Its negative is the type's least."""
    return 1 << (8 << INTEGERS.index(integer)) - 1


def names_and_types(columns: Iterable[Field]) -> list[tuple[str, HiveType]]:
    """Give what stored rows depend on, which a comment is not."""
    return [(column.name, column.type) for column in columns]
