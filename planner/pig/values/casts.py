"""Pig's casts."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import polars as pl

from formats.conversion.conform import struct_where
from formats.values.convert import convert
from planner import functions
from planner.errors import SemanticError
from planner.pig.values import datetimes, types
from planner.pig.values.text import from_text, to_text
from planner.pig.values.value import Value, constant
from planner.plan.expressions import Call, ScalarFunction

Convert = Callable[[pl.Expr], pl.Expr]
_TEXTS = (types.CHARARRAY, types.BYTEARRAY)


def cast(value: Value, target: types.PigType) -> Value:
    source = value.type
    if source is types.NULL:
        return constant(None, target).named(value.name)
    if source in (*types.NUMBERS, types.BOOLEAN) and target in (*types.NUMBERS, types.BOOLEAN):
        return Value(functions.cast(value.expr, target.hive), target, value.name)
    if _is_free(source, target):
        return replace(value, type=target, members=value.members if source == target else None)
    zone = datetimes.default_zone() if "millis" in str(target.hive) else ""
    return Value(functions.fold(Call(_function(source, target, zone), (value.expr,), target.hive)), target, value.name)


def implicit(value: Value, target: types.PigType, place: str) -> Value:
    if types.common_type(target, value.type) != target:
        raise SemanticError(f"{place} must be {target}, not {value.type}. Cast it.")
    return cast(value, target)


def completed(stated: types.PigType, actual: types.PigType) -> types.PigType:
    """The type that an AS clause means. What it leaves out stays as it is."""
    match stated, actual:
        case types.Map(one), types.Map(other):
            return types.Map(completed(one, other))
        case types.Bag(one), types.Bag(other):
            row = completed(one, other)
            assert isinstance(row, types.Tuple)
            return replace(stated, row=row)
        case types.Tuple() as one, types.Tuple() as other if one.is_open:
            return other
        case types.Tuple(ones), types.Tuple(others) if len(ones) == len(others) and others[-1].type is not types.REST:
            return types.Tuple(
                tuple(
                    types.Slot(a.name or b.name, completed(a.type, b.type)) for a, b in zip(ones, others, strict=True)
                )
            )
        case types.Tuple(ones), _:
            return types.Tuple(tuple(types.Slot(slot.name, completed(slot.type, types.BYTEARRAY)) for slot in ones))
        case types.Bag(), _:
            return completed(stated, types.Bag(types.OPEN))
        case types.Map(), _:
            return completed(stated, types.Map())
    return actual if stated is types.NULL else stated


def _is_free(source: types.PigType, target: types.PigType) -> bool:
    return source == target or (target in _TEXTS and source in (*_TEXTS, *types.BIG_NUMBERS))


@lru_cache(maxsize=1024)
def _function(source: types.PigType, target: types.PigType, zone: str) -> ScalarFunction:
    change = _converter(source, target, zone)
    return ScalarFunction(
        f"to_{type(target).__name__.lower() if not isinstance(target, types.Atom) else target}",
        lambda _, args: change(args[0]),
    )


def _converter(source: types.PigType, target: types.PigType, zone: str) -> Convert:
    if _is_free(source, target):
        return lambda value: value
    if target is types.BYTEARRAY or (target is types.CHARARRAY and isinstance(source, types.Atom)):
        return lambda value: to_text(value, source)
    if source is types.BYTEARRAY or (
        source in (types.CHARARRAY, *types.BIG_NUMBERS) and isinstance(target, types.Atom)
    ):
        return lambda value: from_text(value, target, zone)
    if source in types.NUMBERS and target in types.BIG_NUMBERS:
        through = types.LONG if target is types.BIGINTEGER else source
        return lambda value: to_text(convert(value, source.hive, through.hive), through)
    if source in (*types.NUMBERS, types.BOOLEAN) and target in (*types.NUMBERS, types.BOOLEAN):
        return lambda value: convert(value, source.hive, target.hive)
    if source in types.NUMBERS and target is types.DATETIME:
        return lambda value: datetimes.at_instant(convert(value, source.hive, types.LONG.hive), zone)
    if source is types.DATETIME and target in types.NUMBERS:
        return lambda value: convert(datetimes.instant(value), types.LONG.hive, target.hive)
    match source, target:
        case types.Bag(one), types.Bag(other):
            row = _converter(one, other, zone)
            return lambda value: value.list.eval(row(pl.element()))
        case types.Map(one), types.Map(other):
            return convert_entries(lambda key: key, _converter(one, other, zone))
        case types.Tuple() as one, types.Tuple() as other if (
            one.is_open or other.is_open or len(one.slots) == len(other.slots)
        ):
            members = [_member(one, place, slot.type, zone) for place, slot in enumerate(other.slots)]
            return lambda value: struct_where(value.is_not_null(), {f"f{n}": m(value) for n, m in enumerate(members)})
    raise SemanticError(f"Cannot cast {source} to {target}.")


def _member(source: types.Tuple, place: int, target: types.PigType, zone: str) -> Convert:
    last = len(source.slots) - 1
    if target is types.REST:
        return lambda value: pl.concat_list(
            value.struct[n] if slot.type is types.REST else pl.list([to_text(value.struct[n], slot.type)])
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
