"""Python's annotations as Hive's types."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, is_dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from inspect import Parameter
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints, is_typeddict

from formats import types
from formats.types import MAX_NESTING, ArrayType, DecimalType, Field, HiveType, MapType, StructType
from planner.hiveql.types import parse_type

_PRIMITIVES: dict[Any, HiveType] = {
    bool: types.BOOLEAN,
    int: types.BIGINT,
    float: types.DOUBLE,
    str: types.STRING,
    bytes: types.BINARY,
    Decimal: DecimalType(38, 18),
    date: types.DATE,
    datetime: types.TIMESTAMP,
    timedelta: types.INTERVAL_DAY_TIME,
}


@dataclass(frozen=True)
class Annotation:
    """An annotation without its `| None` and `Annotated[..., "hive type"]`."""

    python: Any
    stated: HiveType | None = None
    nullable: bool = False

    @staticmethod
    def of(annotation: Any) -> "Annotation":
        origin, parts = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            inner = Annotation.of(parts[0])
            text = next((part for part in parts[1:] if isinstance(part, str)), None)
            return Annotation(inner.python, parse_type(text) if text else inner.stated, inner.nullable)
        if origin in (Union, UnionType) and len(parts) == 2 and NoneType in parts:
            inner = Annotation.of(parts[parts[0] is NoneType])
            return Annotation(inner.python, inner.stated, nullable=True)
        return Annotation(annotation)

    @property
    def is_open(self) -> bool:
        """Whether it allows a value of any type."""
        return self.python in (Parameter.empty, Any, object)

    @property
    def element(self) -> "Annotation":
        """That of a list's or an iterator's items."""
        return Annotation.of(next(iter(get_args(self.python)), Any))

    def hive_type(self, is_result: bool, depth: int = 0) -> HiveType:
        """Raise ValueError if there is none. A struct arrives as a dict, so only a result may be another class."""
        python, origin, parts = self.python, get_origin(self.python), get_args(self.python)
        if depth > MAX_NESTING:
            raise ValueError(f"{python} holds itself")

        def inner(annotation: Any) -> HiveType:
            return Annotation.of(annotation).hive_type(is_result, depth + 1)

        if found := self.stated or _PRIMITIVES.get(python):
            return found
        if parts and (origin in (list, Sequence) or (is_result and (origin in (set, Set) or parts[-1] is ...))):
            return ArrayType(inner(parts[0]))
        if parts and origin in (dict, Mapping) and not types.is_complex(key := inner(parts[0])):
            return MapType(key, inner(parts[1]))
        if is_result and parts and origin is tuple:
            return StructType(tuple(Field(f"col{place}", inner(part)) for place, part in enumerate(parts, 1)))
        is_record = is_typeddict(python) or (is_result and (is_dataclass(python) or hasattr(python, "_fields")))
        if is_record and (members := get_type_hints(python, include_extras=True)):
            return StructType(tuple(Field(name.lower(), inner(member)) for name, member in members.items()))
        raise ValueError("it has no annotation" if python is Parameter.empty else f"{python} names no Hive type")
