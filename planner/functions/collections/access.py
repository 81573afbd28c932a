"""Reading arrays, maps and structs."""

from collections.abc import Sequence

import polars as pl

from formats.conversion.conform import check_member_names
from formats.types import INT, STRING, VOID, ArrayType, Field, HiveType, MapType, StructType
from planner.errors import SemanticError, did_you_mean
from planner.functions.calls import cast
from planner.functions.coercion import conversion_cost
from planner.functions.registry import Args, FunctionContext, generic
from planner.plan.expressions import Call, Expr, Literal, ScalarFunction


def _each(lists: pl.Expr, name: str) -> pl.Expr:
    return lists.list.eval(pl.element().struct.field(name))


def _lower_element(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    array, place = args
    return array.list.get(pl.when(place >= 0).then(place), null_on_oob=True)  # Polars counts back from the end


def _lower_value(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    entries, key = args
    matches = entries.list.eval(pl.element().struct.field("key") == key)
    place = pl.when(matches.list.any()).then(matches.list.arg_max())
    return entries.list.get(place, null_on_oob=True).struct.field("value")


_ELEMENT = ScalarFunction("index", _lower_element)
_VALUE = ScalarFunction("index", _lower_value)


def _subscript(collection: HiveType, given: Expr, wanted: HiveType) -> Expr:
    if conversion_cost(given.type, wanted) is None:
        raise SemanticError(f"The subscript of {collection} must be of type {wanted}, not {given.type}. Cast it.")
    return cast(given, wanted)


@generic("index", 2)
def index(args: Args, context: FunctionContext) -> Expr:
    """array[n], map[key] - The element at a place, from 0, or the value of a key. NULL if there is none.

    > array('a', 'b')[1]
    b
    > map('a', 1)['z']
    NULL
    """
    collection, subscript = args
    match collection.type:
        case ArrayType(element):
            return Call(_ELEMENT, (collection, _subscript(collection.type, subscript, INT)), element)
        case MapType(key, value):
            return Call(_VALUE, (collection, _subscript(collection.type, subscript, key)), value)
    raise SemanticError(f"Only an array or a map takes a subscript, not {collection.type}.")


def find_field(struct: StructType, name: str) -> Field:
    for field in struct.fields:
        if field.name.lower() == name.lower():
            return field
    names = [field.name for field in struct.fields]
    raise SemanticError(f"There is no field '{name}' in {struct}.{did_you_mean(name, names)}")


def _lower_field(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    owner, name = call.args
    assert isinstance(name, Literal)
    return _each(args[0], name.value) if isinstance(owner.type, ArrayType) else args[0].struct.field(name.value)


_FIELD = ScalarFunction(".", _lower_field)


@generic(".", 2)
def field_of(args: Args, context: FunctionContext) -> Expr:
    owner, name = args
    assert isinstance(name, Literal)
    struct = owner.type.element if isinstance(owner.type, ArrayType) else owner.type
    if not isinstance(struct, StructType):
        raise SemanticError(
            f"Only a struct or an array of structs has fields such as '{name.value}', not {owner.type}."
        )
    field = find_field(struct, name.value)
    check_member_names([field])
    return Call(
        _FIELD, (owner, Literal(field.name, STRING)), field.type if struct is owner.type else ArrayType(field.type)
    )


_SIZE = ScalarFunction("size", lambda _, args: args[0].list.len().cast(pl.Int32).fill_null(-1), strict=False)


@generic("size", 1)
def size(args: Args, context: FunctionContext) -> Expr:
    """size(collection) - The number of elements in an array or map, or -1 for NULL.

    > size(array('a', 'b'))
    2
    """
    if args[0].type == VOID:
        return Literal(-1, INT)
    if not isinstance(args[0].type, ArrayType | MapType):
        raise SemanticError(f"size takes an array or a map, not {args[0].type}.")
    return Call(_SIZE, args, INT)


def _map_part(name: str, part: str, doc: str) -> None:
    function = ScalarFunction(
        name, lambda call, args: _each(args[0], part).fill_null(pl.lit([], dtype=call.type.dtype)), strict=False
    )

    @generic(name, 1, doc=doc)
    def resolve(args: Args, context: FunctionContext) -> Expr:
        if not isinstance(given := args[0].type, MapType):
            raise SemanticError(f"{name} takes a map, not {given}.")
        return Call(function, args, ArrayType(given.key if part == "key" else given.value))


_map_part("map_keys", "key", "map_keys(map) - An array of the keys; empty for NULL.\n\n> map_keys(map(1, 2))\n[1]")
_map_part(
    "map_values", "value", "map_values(map) - An array of the values; empty for NULL.\n\n> map_values(map(1, 2))\n[2]"
)
