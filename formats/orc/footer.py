"""What an ORC file says of its columns and stripes. pyorc tells more of them than pyarrow does."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import pyorc
from pyorc import TypeKind

from formats import types
from formats.errors import reading
from formats.interface import Split
from formats.layout import DataFile
from formats.scanning.zones import use_zone_files
from formats.types import ArrayType, CharType, DecimalType, Field, HiveType, MapType, StructType, UnionType, VarcharType
from formats.values.convert import members_of

_PRIMITIVES = {
    TypeKind.BOOLEAN: types.BOOLEAN,
    TypeKind.BYTE: types.TINYINT,
    TypeKind.SHORT: types.SMALLINT,
    TypeKind.INT: types.INT,
    TypeKind.LONG: types.BIGINT,
    TypeKind.FLOAT: types.FLOAT,
    TypeKind.DOUBLE: types.DOUBLE,
    TypeKind.STRING: types.STRING,
    TypeKind.BINARY: types.BINARY,
    TypeKind.DATE: types.DATE,
    TypeKind.TIMESTAMP: types.TIMESTAMP,
    TypeKind.TIMESTAMP_INSTANT: types.TIMESTAMP,
}


class _Days:
    from_orc = to_orc = staticmethod(int)


class _Seconds:
    @staticmethod
    def from_orc(seconds: int, nanos: int, zone: object) -> Decimal:
        return Decimal(seconds * 10**9 + nanos).scaleb(-9)

    @staticmethod
    def to_orc(value: Decimal, zone: object) -> tuple[int, int]:
        nanos = int(value.scaleb(9))
        # ORC cannot tell the last second of 1969 from the first of 1970, except by negative nanoseconds.
        return (0, nanos) if -1 < value < 0 else divmod(nanos, 10**9)


# Python's dates and times hold neither nanoseconds nor every year that a file may have.
CONVERTERS: dict[Any, Any] = {TypeKind.DATE: _Days, TypeKind.TIMESTAMP: _Seconds}
use_zone_files()


@dataclass(frozen=True)
class Footer:
    columns: Mapping[str, HiveType]
    rows: int
    stripe_offsets: Sequence[int]
    stripe_rows: Sequence[int]
    stripe_zones: Sequence[str]  # empty in old files
    bare: bool  # its rows are single values, not structs
    ids: Mapping[str, range]  # ORC numbers the columns, and what they hold, depth first

    def stripes_in(self, split: Split) -> list[int]:
        return [stripe for stripe, offset in enumerate(self.stripe_offsets) if split.start <= offset < split.end]


@contextmanager
def open_rows(file: DataFile, names: Sequence[str] = ()) -> Iterator[Any]:
    with reading(file.path), file.open() as source:
        yield pyorc.Reader(source, column_names=names, converters=CONVERTERS)


@lru_cache(maxsize=1 << 16)
def read_footer(file: DataFile) -> Footer:
    with open_rows(file) as reader:
        root = _type_of(reader.schema)
        members = root.fields if isinstance(root, StructType) else (Field("_col0", root),)
        stripes = list(reader.iter_stripes())
        first_ids = accumulate((len(nested_types(member.type)) for member in members), initial=1)
        return Footer(
            columns={member.name: member.type for member in members},
            rows=len(reader),
            stripe_offsets=[stripe.bytes_offset for stripe in stripes],
            stripe_rows=[len(stripe) for stripe in stripes],
            stripe_zones=[stripe.writer_timezone for stripe in stripes],
            bare=not isinstance(root, StructType),
            ids={member.name: range(*span) for member, span in zip(members, pairwise(first_ids), strict=True)},
        )


def nested_types(hive_type: HiveType) -> list[HiveType]:
    """Give a type and all those inside it, in the order of ORC's column numbers."""
    return [hive_type, *(inner for member in members_of(hive_type) for inner in nested_types(member))]


def _type_of(description: Any) -> HiveType:
    match description.kind:
        case TypeKind.DECIMAL:
            # Hive 0.11 recorded no scale, and the libraries read its decimals to six places.
            return (
                DecimalType(description.precision, description.scale) if description.precision else DecimalType(38, 6)
            )
        case TypeKind.CHAR:
            return CharType(description.max_length)
        case TypeKind.VARCHAR:
            return VarcharType(description.max_length)
        case TypeKind.LIST:
            return ArrayType(_type_of(description.type))
        case TypeKind.MAP:
            return MapType(_type_of(description.key), _type_of(description.value))
        case TypeKind.STRUCT:
            return StructType(tuple(Field(name, _type_of(member)) for name, member in description.fields.items()))
        case TypeKind.UNION:
            return UnionType(tuple(map(_type_of, description.cont_types)))
    return _PRIMITIVES[description.kind]
