"""Pig's casts."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import polars as pl

from formats.conversion.conform import struct_where
from formats.values.convert import convert
from planner import functions
from planner.errors import SemanticError
from planner.pig.values import datetimes
from planner.pig.values.text import from_text, to_text
from planner.pig.values.types import (
    BIG_NUMBERS,
    BIGINTEGER,
    BOOLEAN,
    BYTEARRAY,
    CHARARRAY,
    DATETIME,
    LONG,
    NULL,
    NUMBERS,
    OPEN,
    REST,
    Atom,
    Bag,
    Map,
    PigType,
    Slot,
    Tuple,
    common_type,
)
from planner.pig.values.value import Value, constant
from planner.plan.expressions import Call, ScalarFunction

Convert = Callable[[pl.Expr], pl.Expr]
_TEXTS = (CHARARRAY, BYTEARRAY)


def cast(value: Value, target: PigType) -> Value:
    source = value.type
    if source is NULL:
        return constant(None, target).named(value.name)
    if source in (*NUMBERS, BOOLEAN) and target in (*NUMBERS, BOOLEAN):
        return Value(functions.cast(value.expr, target.hive), target, value.name)
    if _is_free(source, target):
        return replace(value, type=target, members=value.members if source == target else None)
    zone = datetimes.default_zone() if "millis" in str(target.hive) else ""
    return Value(functions.fold(Call(_function(source, target, zone), (value.expr,), target.hive)), target, value.name)


def implicit(value: Value, target: PigType, place: str) -> Value:
    if common_type(target, value.type) != target:
        raise SemanticError(f"{place} must be {target}, not {value.type}. Cast it.")
    return cast(value, target)


def completed(stated: PigType, actual: PigType) -> PigType:
    """The type that an AS clause means. What it leaves out stays as it is."""
    match stated, actual:
        case Map(one), Map(other):
            return Map(completed(one, other))
        case Bag(one), Bag(other):
            row = completed(one, other)
            assert isinstance(row, Tuple)
            return replace(stated, row=row)
        case Tuple() as one, Tuple() as other if one.is_open:
            return other
        case Tuple(ones), Tuple(others) if len(ones) == len(others) and others[-1].type is not REST:
            return Tuple(
                tuple(Slot(a.name or b.name, completed(a.type, b.type)) for a, b in zip(ones, others, strict=True))
            )
        case Tuple(ones), _:
            return Tuple(tuple(Slot(slot.name, completed(slot.type, BYTEARRAY)) for slot in ones))
        case Bag(), _:
            return completed(stated, Bag(OPEN))
        case Map(), _:
            return completed(stated, Map())
    return actual if stated is NULL else stated


def _is_free(source: PigType, target: PigType) -> bool:
    return source == target or (target in _TEXTS and source in (*_TEXTS, *BIG_NUMBERS))


@lru_cache(maxsize=1024)
def _function(source: PigType, target: PigType, zone: str) -> ScalarFunction:
    change = _converter(source, target, zone)
    return ScalarFunction(
        f"to_{type(target).__name__.lower() if not isinstance(target, Atom) else target}",
        lambda _, args: change(args[0]),
    )


def _converter(source: PigType, target: PigType, zone: str) -> Convert:
    if _is_free(source, target):
        return lambda value: value
    if target is BYTEARRAY or (target is CHARARRAY and isinstance(source, Atom)):
        return lambda value: to_text(value, source)
    if source is BYTEARRAY or (source in (CHARARRAY, *BIG_NUMBERS) and isinstance(target, Atom)):
        return lambda value: from_text(value, target, zone)
    if source in NUMBERS and target in BIG_NUMBERS:
        through = LONG if target is BIGINTEGER else source
        return lambda value: to_text(convert(value, source.hive, through.hive), through)
    if source in (*NUMBERS, BOOLEAN) and target in (*NUMBERS, BOOLEAN):
        return lambda value: convert(value, source.hive, target.hive)
    if source in NUMBERS and target is DATETIME:
        return lambda value: datetimes.at_instant(convert(value, source.hive, LONG.hive), zone)
    if source is DATETIME and target in NUMBERS:
        return lambda value: convert(datetimes.instant(value), LONG.hive, target.hive)
    match source, target:
        case Bag(one), Bag(other):
            row = _converter(one, other, zone)
            return lambda value: value.list.eval(row(pl.element()))
        case Map(one), Map(other):
            return convert_entries(lambda key: key, _converter(one, other, zone))
        case Tuple() as one, Tuple() as other if one.is_open or other.is_open or len(one.slots) == len(other.slots):
            members = [_member(one, place, slot.type, zone) for place, slot in enumerate(other.slots)]
            return lambda value: struct_where(value.is_not_null(), {f"f{n}": m(value) for n, m in enumerate(members)})
    raise SemanticError(f"Cannot cast {source} to {target}.")


def _member(source: Tuple, place: int, target: PigType, zone: str) -> Convert:
    last = len(source.slots) - 1
    if target is REST:
        return lambda value: pl.concat_list(
            value.struct[n] if slot.type is REST else pl.list([to_text(value.struct[n], slot.type)])
            for n, slot in enumerate(source.slots)
            if n >= place
        )
    if source.is_open and place >= last:
        return lambda value: from_text(value.struct[last].list.get(place - last, null_on_oob=True), target, zone)
    change = _converter(source.slots[place].type, target, zone)
    return lambda value: change(value.struct[place])


def convert_entries(key: Convert, item: Convert) -> Convert:
    entry = pl.element().struct
    return lambda value: value.list.eval(pl.struct(key=key(entry[0]), value=item(entry[1])))
