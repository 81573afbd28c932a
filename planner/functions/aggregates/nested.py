"""min of arrays and structs. In Hive's min a NULL member is the largest value, while in Polars it is the smallest."""

import polars as pl

from formats.conversion.conform import struct_where
from formats.types import BOOLEAN, ArrayType, Field, HiveType, StructType
from planner.functions.primitive_aggregates import MIN
from planner.plan.expressions import AggregateCall, Call, Expr, ScalarFunction


def nested_min(value: Expr) -> Expr:
    """Put an "is NULL" flag before each member, take the smallest, and drop the flags."""
    flagged = Call(_ADD_FLAGS, (value,), _flagged_type(value.type))
    return Call(_DROP_FLAGS, (AggregateCall(MIN, (flagged,), flagged.type),), value.type)


def _flagged_type(given: HiveType) -> HiveType:
    def flagged(*members: HiveType) -> StructType:
        parts = [part for member in members for part in (BOOLEAN, _flagged_type(member))]
        return StructType(tuple(Field(f"_{place}", part) for place, part in enumerate(parts)))

    match given:
        case ArrayType(element):
            return ArrayType(flagged(element))
        case StructType(fields):
            return flagged(*(field.type for field in fields))
    return given


def _add_flags(value: pl.Expr, given: HiveType) -> pl.Expr:
    def flagged(*members: tuple[pl.Expr, HiveType]) -> dict[str, pl.Expr]:
        parts = [part for member, kind in members for part in (member.is_null(), _add_flags(member, kind))]
        return {f"_{place}": part for place, part in enumerate(parts)}

    match given:
        case ArrayType(element):
            parts = flagged((pl.element(), element))
            return value.list.eval(pl.struct(part.alias(name) for name, part in parts.items()))
        case StructType(fields):
            members = [(value.struct[place], field.type) for place, field in enumerate(fields)]
            return struct_where(value.is_not_null(), flagged(*members))
    return value


def _drop_flags(value: pl.Expr, given: HiveType) -> pl.Expr:
    match given:
        case ArrayType(element):
            return value.list.eval(_drop_flags(pl.element().struct[1], element))
        case StructType(fields):
            members = {f.name: _drop_flags(value.struct[2 * place + 1], f.type) for place, f in enumerate(fields)}
            return struct_where(value.is_not_null(), members)
    return value


_ADD_FLAGS = ScalarFunction("add_null_flags", lambda call, args: _add_flags(args[0], call.args[0].type))
_DROP_FLAGS = ScalarFunction("drop_null_flags", lambda call, args: _drop_flags(args[0], call.type))
