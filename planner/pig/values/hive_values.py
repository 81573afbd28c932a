"""Between Pig's types and those of a Hive table, as HCatalog maps them."""

import polars as pl

from formats import types
from formats.conversion.conform import struct_where
from formats.types import ArrayType, DecimalType, Field, HiveType, MapType, StructType
from formats.values import text, utf8
from formats.values.convert import convert
from planner.errors import SemanticError, UnsupportedError
from planner.pig.values import datetimes
from planner.pig.values import types as pig
from planner.pig.values.casts import Convert, convert_entries
from planner.pig.values.text import to_text
from planner.pig.values.value import Value
from planner.plan.expressions import Call, Expr, ScalarFunction

_SAME: dict[HiveType, pig.PigType] = {kind.hive: kind for kind in (*pig.NUMBERS, pig.BOOLEAN, pig.CHARARRAY)}


def from_hive(expr: Expr, name: str | None = None) -> Value:
    kind, change = _reader(expr.type)
    if expr.type in _SAME:  # as it is, so that a filter on it can skip partitions and stripes
        return Value(expr, kind, name)
    return Value(Call(ScalarFunction("from_hive", lambda _, args: change(args[0])), (expr,), kind.hive), kind, name)


def to_hive(value: Value, target: HiveType | None = None, as_text: bool = False) -> Expr:
    """A struct takes the names of `target`, if any. With `as_text`, datetimes and untyped values become strings."""
    kind, change = _writer(value.type, target, as_text)
    if value.type.hive == kind:
        return value.expr
    return Call(ScalarFunction("to_hive", lambda _, args: change(args[0])), (value.expr,), kind)


def _struct(names: list[str], changes: list[Convert]) -> Convert:
    pairs = list(enumerate(zip(names, changes, strict=True)))
    return lambda value: struct_where(value.is_not_null(), {name: f(value.struct[n]) for n, (name, f) in pairs})


def _reader(source: HiveType) -> tuple[pig.PigType, Convert]:
    match source:
        case StructType(members):
            parts = [_reader(member.type) for member in members]
            row = pig.Tuple(
                tuple(pig.Slot(member.name, kind) for member, (kind, _) in zip(members, parts, strict=True))
            )
            return row, _struct([member.name for member in row.hive.fields], [change for _, change in parts])
        case ArrayType(element):
            kind, change = _reader(element)
            if isinstance(kind, pig.Tuple):
                return pig.Bag(kind, "innertuple"), lambda value: value.list.eval(change(pl.element()))
            bag = pig.Bag(pig.Tuple((pig.Slot("innerfield", kind),)), "innertuple")
            return bag, lambda value: value.list.eval(pl.struct(f0=change(pl.element())))
        case MapType(key, item):
            kind, change = _reader(item)
            return pig.Map(kind), convert_entries(lambda each: text.to_text(each, key), change)
        case types.DATE | types.TIMESTAMP:
            zone = datetimes.default_zone()
            return pig.DATETIME, lambda v: datetimes.at_wall(
                datetimes.to_millis(convert(v, source, types.TIMESTAMP)), zone
            )
        case types.TINYINT | types.SMALLINT:
            return pig.INT, lambda value: value.cast(pl.Int32)
        case types.BINARY:
            return pig.BYTEARRAY, utf8.decode_column
        case DecimalType():
            return pig.BIGDECIMAL, lambda value: text.to_text(value, source)
    if source not in _SAME and not types.is_text(source):
        raise UnsupportedError(f"Pig has no type for {source}.")
    return _SAME.get(source, pig.CHARARRAY), lambda value: value


def _writer(source: pig.PigType, target: HiveType | None, as_text: bool) -> tuple[HiveType, Convert]:
    match source:
        case pig.Tuple(slots):
            if source.is_open:
                raise SemanticError("Storing a tuple in this format needs its schema. Give it one with AS.")
            wanted = target.fields if isinstance(target, StructType) and len(target.fields) == len(slots) else ()
            names = [m.name for m in wanted] or [slot.name or f"val_{n}" for n, slot in enumerate(slots)]
            parts = [_writer(slot.type, wanted[n].type if wanted else None, as_text) for n, slot in enumerate(slots)]
            struct = StructType(tuple(Field(name, kind) for name, (kind, _) in zip(names, parts, strict=True)))
            return struct, _struct(names, [change for _, change in parts])
        case pig.Bag(row):
            element = target.element if isinstance(target, ArrayType) else None
            if element and not isinstance(element, StructType) and len(row.slots) == 1:
                kind, change = _writer(row.slots[0].type, element, as_text)
                return ArrayType(kind), lambda value: value.list.eval(change(pl.element().struct[0]))
            kind, change = _writer(row, element, as_text)
            return ArrayType(kind), lambda value: value.list.eval(change(pl.element()))
        case pig.Map(item):
            kind, change = _writer(item, target.value if isinstance(target, MapType) else None, as_text)
            return MapType(types.STRING, kind), convert_entries(lambda key: key, change)
    if source is pig.DATETIME and not as_text:
        return types.TIMESTAMP, lambda value: datetimes.to_seconds(datetimes.wall(value))
    if source is pig.BYTEARRAY and not as_text and target in (None, types.BINARY):
        return types.BINARY, utf8.encode_column
    if source is pig.DATETIME or source in pig.BIG_NUMBERS:
        return types.STRING, lambda value: to_text(value, source)
    return source.hive, lambda value: value
