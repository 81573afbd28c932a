"""Sorting and searching arrays."""

from collections.abc import Sequence

import polars as pl

from formats.types import BOOLEAN, STRING, VOID, ArrayType, DecimalType, Field, HiveType, MapType, StructType, UnionType
from formats.values.convert import members_of
from planner.errors import SemanticError
from planner.functions.calls import cast
from planner.functions.coercion import comparison_type
from planner.functions.collections.access import find_field
from planner.functions.registry import Args, FunctionContext, generic
from planner.plan.expressions import TRUE, Call, Expr, Literal, ScalarFunction


def _is_comparable(given: HiveType) -> bool:
    return not isinstance(given, MapType | UnionType) and all(map(_is_comparable, members_of(given)))


def check_comparable(name: str, given: HiveType) -> None:
    if not _is_comparable(given):
        raise SemanticError(f"{name} cannot compare values of {given}.")


def _element(name: str, array: Expr) -> HiveType:
    if not isinstance(array.type, ArrayType):
        raise SemanticError(f"{name} takes an array, not {array.type}.")
    return array.type.element


_CONTAINS = ScalarFunction(
    "array_contains", lambda _, args: args[0].list.contains(args[1], nulls_equal=False).fill_null(False), strict=False
)


@generic("array_contains", 2)
def array_contains(args: Args, context: FunctionContext) -> Expr:
    """array_contains(array, value) - Whether the array holds the value. It is false, never NULL, for a NULL.

    > array_contains(array(1, 2, 3), 2)
    true
    """
    array, value = args
    element = _element("array_contains", array)
    check_comparable("array_contains", element)
    if isinstance(element, DecimalType) and isinstance(value.type, DecimalType):
        element = comparison_type(element, value.type) or element
    elif value.type not in (element, VOID):
        raise SemanticError(f"array_contains needs a value of the array's type, {element}, not {value.type}. Cast it.")
    return Call(_CONTAINS, (cast(array, ArrayType(element)), cast(value, element)), BOOLEAN)


def _sort_key(value: pl.Expr, given: HiveType) -> pl.Expr:
    """Maps sort by their size, then by their entries in the order of the keys. All else sorts as Polars has it."""
    match given:
        case MapType(key, member):
            entry = _sort_key(pl.element(), StructType((Field("key", key), Field("value", member))))
            parts = [value.list.len(), value.list.eval(entry).list.sort()]
        case StructType(fields):
            parts = [_sort_key(value.struct.field(field.name), field.type) for field in fields]
        case ArrayType(element):
            return value.list.eval(_sort_key(pl.element(), element))
        case _:
            return value
    return pl.when(value.is_not_null()).then(pl.struct(part.alias(str(place)) for place, part in enumerate(parts)))


def _lower_sort(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    if _is_comparable(element := _element("sort_array", call)):
        return args[0].list.eval(pl.element().sort())  # list.sort wakes another thread for each row
    return args[0].list.eval(pl.element().sort_by(_sort_key(pl.element(), element), maintain_order=True))


_SORT = ScalarFunction("sort_array", _lower_sort)


@generic("sort_array", 1)
def sort_array(args: Args, context: FunctionContext) -> Expr:
    """sort_array(array) - The array in ascending order, NULLs first.

    > sort_array(array('b', NULL, 'a'))
    [null,"a","b"]
    """
    if isinstance(element := _element("sort_array", args[0]), UnionType):
        raise SemanticError(f"sort_array cannot compare values of {element}.")
    return Call(_SORT, args, args[0].type)


def _lower_sort_by(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    descending = call.args[1] == TRUE
    keys = [pl.element().struct.field(name.value) for name in call.args[2:] if isinstance(name, Literal)]
    return args[0].list.eval(
        pl.element().sort_by(keys, descending=descending, nulls_last=descending, maintain_order=True)
    )


_SORT_BY = ScalarFunction("sort_array_by", _lower_sort_by)


@generic("sort_array_by", (2, None))
def sort_array_by(args: Args, context: FunctionContext) -> Expr:
    """sort_array_by(array, field[, field...][, 'ASC' | 'DESC']) - An array of structs, sorted by the named fields.

    > sort_array_by(array(struct('a', 1), struct('b', 2)), 'col2', 'DESC')
    [{"col1":"b","col2":2},{"col1":"a","col2":1}]
    """
    element = _element("sort_array_by", args[0])
    if not isinstance(element, StructType):
        raise SemanticError(f"sort_array_by takes an array of structs, not {args[0].type}.")
    names = [arg.value for arg in args[1:] if isinstance(arg, Literal) and isinstance(arg.value, str)]
    if len(names) < len(args[1:]):
        raise SemanticError("sort_array_by needs constant strings as the names of its fields.")
    has_order = len(names) > 1 and names[-1].strip().upper() in ("ASC", "DESC")
    descending = has_order and names.pop().strip().upper() == "DESC"
    keys = [Literal(find_field(element, name).name, STRING) for name in names]
    return Call(_SORT_BY, (args[0], Literal(descending, BOOLEAN), *keys), args[0].type)
