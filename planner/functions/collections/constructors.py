"""array, map, struct and named_struct."""

from collections.abc import Sequence

import polars as pl

from formats.conversion.conform import check_member_names
from formats.types import STRING, VOID, ArrayType, Field, HiveType, MapType, StructType, is_complex
from formats.values.maps import distinct_entries
from planner.errors import SemanticError, UnsupportedError
from planner.functions.calls import cast
from planner.functions.coercion import common_type
from planner.functions.registry import Args, FunctionContext, generic
from planner.plan.expressions import Call, Expr, Literal, ScalarFunction


def _shared_type(what: str, values: Args) -> HiveType:
    """Hive takes STRING where only NULLs, or nothing, are given."""
    types = list(dict.fromkeys(value.type for value in values if value.type != VOID))
    if (shared := common_type(types) if types else STRING) is None:
        raise SemanticError(f"The {what} have no type in common: {', '.join(map(str, types))}.")
    return shared


def lower_array(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    return pl.list(list(args)) if args else pl.lit([], dtype=call.type.dtype)


_ARRAY = ScalarFunction("array", lower_array, strict=False)


def make_array(elements: Sequence[Expr], element_type: HiveType) -> Expr:
    return Call(_ARRAY, tuple(cast(element, element_type) for element in elements), ArrayType(element_type))


@generic("array", (0, None))
def array(args: Args, context: FunctionContext) -> Expr:
    """array(x, y, ...) - An array of the arguments, cast to their common type.

    > array(1, 2, NULL)
    [1,2,null]
    """
    return make_array(args, _shared_type("elements of an array", args))


def _lower_map(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    entries = [pl.struct(key=key, value=value) for key, value in zip(args[::2], args[1::2], strict=True)]
    keys = call.args[::2]
    may_repeat = len(keys) > max(len({key for key in keys if isinstance(key, Literal)}), 1)
    return distinct_entries(pl.list(entries)) if may_repeat else lower_array(call, entries)


_MAP = ScalarFunction("map", _lower_map, strict=False)


@generic("map", (0, None))
def map_(args: Args, context: FunctionContext) -> Expr:
    """map(key, value, key, value, ...) - A map of the pairs. A repeated key takes its last value.

    > map('a', 1, 'b', 2)
    {"a":1,"b":2}
    """
    if len(args) % 2:
        raise SemanticError("map takes keys and values in pairs, so an even number of arguments.")
    types = _shared_type("keys of a map", args[::2]), _shared_type("values of a map", args[1::2])
    if is_complex(types[0]):
        raise SemanticError(f"The keys of a map must be of a primitive type, not {types[0]}.")
    return Call(_MAP, tuple(cast(arg, types[place % 2]) for place, arg in enumerate(args)), MapType(*types))


def _lower_struct(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    assert isinstance(call.type, StructType)
    return pl.struct(arg.alias(field.name) for field, arg in zip(call.type.fields, args, strict=True))


_STRUCT = ScalarFunction("struct", _lower_struct, strict=False)


def make_struct(names: Sequence[str], values: Sequence[Expr]) -> Expr:
    fields = tuple(Field(name, value.type) for name, value in zip(names, values, strict=True))
    check_member_names(fields)
    return Call(_STRUCT, tuple(values), StructType(fields))


@generic("struct", (1, None))
def struct(args: Args, context: FunctionContext) -> Expr:
    """struct(x, y, ...) - A struct with the fields col1, col2, ...

    > struct(1, 'a')
    {"col1":1,"col2":"a"}
    """
    return make_struct([f"col{place + 1}" for place in range(len(args))], args)


@generic("named_struct", (2, None))
def named_struct(args: Args, context: FunctionContext) -> Expr:
    """named_struct(name, value, name, value, ...) - A struct with the given fields.

    > named_struct('id', 1, 'tag', 'a')
    {"id":1,"tag":"a"}
    """
    if len(args) % 2:
        raise SemanticError("named_struct takes names and values in pairs, so an even number of arguments.")
    names = [str(name.value).lower() for name in args[::2] if isinstance(name, Literal) and name.value is not None]
    if len(names) < len(args) // 2:
        raise SemanticError("named_struct needs constant strings as the names of its fields.")
    if len(set(names)) < len(names):
        raise UnsupportedError("A struct with two fields of one name is not supported. Rename one of them.")
    return make_struct(names, args[1::2])
