"""Pig's types. `str()` gives DESCRIBE's spelling, and `hive` the type that holds the values in a plan."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from formats import types
from formats.types import ArrayType, Field, HiveType, MapType, StructType
from planner.errors import SemanticError, UnsupportedError


@dataclass(frozen=True)
class PigType:
    @property
    def hive(self) -> HiveType:
        raise NotImplementedError


@dataclass(frozen=True)
class Atom(PigType):
    name: str
    held_as: HiveType

    @property
    def hive(self) -> HiveType:
        return self.held_as

    def __str__(self) -> str:
        return self.name


BOOLEAN = Atom("boolean", types.BOOLEAN)
INT = Atom("int", types.INT)
LONG = Atom("long", types.BIGINT)
FLOAT = Atom("float", types.FLOAT)
DOUBLE = Atom("double", types.DOUBLE)
CHARARRAY = Atom("chararray", types.STRING)
BYTEARRAY = Atom("bytearray", types.STRING)  # an untyped value, held as the text that it was read from
DATETIME = Atom("datetime", StructType((Field("millis", types.BIGINT), Field("offset", types.BIGINT))))
# Their precision has no limit, and each value has its own scale, so they are carried as text and never computed with.
BIGINTEGER = Atom("biginteger", types.STRING)
BIGDECIMAL = Atom("bigdecimal", types.STRING)
NULL = Atom("bytearray", types.VOID)  # of the constant null, and of a field whose AS clause states no type
# Where there is no schema, a tuple's last slot holds all its remaining fields, however many each row has.
REST = Atom("...", ArrayType(types.STRING))

NUMBERS = (INT, LONG, FLOAT, DOUBLE)  # each widens to those after it
BIG_NUMBERS = (BIGINTEGER, BIGDECIMAL)
UNTYPED = (BYTEARRAY, NULL)
ATOMS = {atom.name: atom for atom in (BOOLEAN, *NUMBERS, CHARARRAY, BYTEARRAY, DATETIME, *BIG_NUMBERS)}


@dataclass(frozen=True)
class Slot:
    name: str | None
    type: PigType

    def __str__(self) -> str:
        return f"{self.name}: {self.type}" if self.name else str(self.type)


@dataclass(frozen=True)
class Tuple(PigType):
    """Held as a struct whose members are named by position, so that renaming costs nothing."""

    slots: tuple[Slot, ...]

    @cached_property
    def hive(self) -> StructType:
        return StructType(tuple(Field(f"f{place}", slot.type.hive) for place, slot in enumerate(self.slots)))

    @property
    def is_open(self) -> bool:
        return self.slots[-1].type is REST

    def __str__(self) -> str:
        return "()" if self.is_open else f"({','.join(map(str, self.slots))})"


OPEN = Tuple((Slot(None, REST),))


@dataclass(frozen=True)
class Bag(PigType):
    row: Tuple
    row_name: str | None = field(default=None, compare=False)

    @cached_property
    def hive(self) -> HiveType:
        return ArrayType(self.row.hive)

    def __str__(self) -> str:
        return f"{{{Slot(self.row_name, self.row)}}}"


@dataclass(frozen=True)
class Map(PigType):
    value: PigType = BYTEARRAY

    @cached_property
    def hive(self) -> HiveType:
        return MapType(types.STRING, self.value.hive)

    def __str__(self) -> str:
        return "map[]" if self.value in UNTYPED else f"map[{self.value}]"


def check_names(fields: Iterable[Slot]) -> None:
    for name, count in Counter(each.name for each in fields).items():
        if name and count > 1:
            raise SemanticError(f"Duplicate schema alias: {name}. Rename one with AS.")


def check_computable(kind: PigType) -> None:
    if kind in BIG_NUMBERS:
        raise UnsupportedError(f"Computing with or ordering a {kind} is not supported. Cast it to double or long.")


def common_type(first: PigType, second: PigType) -> PigType | None:
    """The type that both are implicitly cast to, if there is one. It has the first one's names."""
    if first == second or second is NULL or (second is BYTEARRAY and first is not NULL):
        return first
    if first in UNTYPED:
        return second
    if first in NUMBERS and second in NUMBERS:
        return max(first, second, key=NUMBERS.index)
    match first, second:
        case Map(one), Map(other):
            return (value := common_type(one, other)) and Map(value)
        case Bag(one), Bag(other):
            return Bag(row) if isinstance(row := common_type(one, other), Tuple) else None
        case Tuple() as one, Tuple() as other if one.is_open or other.is_open:
            return OPEN if one.is_open and other.is_open else other if one.is_open else one
        case Tuple(ones), Tuple(others) if len(ones) == len(others):
            pairs = zip(ones, others, strict=True)
            slots = [Slot(a.name or b.name, kind) for a, b in pairs if (kind := common_type(a.type, b.type))]
            return Tuple(tuple(slots)) if len(slots) == len(ones) else None
    return None


def merged_type(kinds: Iterable[PigType]) -> PigType | None:
    """The common type of any number of types."""
    merged: PigType | None = NULL
    for kind in kinds:
        merged = merged and common_type(merged, kind)
    return merged
