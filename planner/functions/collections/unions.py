"""create_union and extract_union."""

from collections.abc import Sequence

import polars as pl

from formats.types import INT, STRING, ArrayType, Field, HiveType, MapType, StructType, UnionType
from planner.errors import SemanticError
from planner.functions.calls import call
from planner.functions.registry import Args, FunctionContext, generic
from planner.plan.expressions import TRUE, Call, Expr, Literal, ScalarFunction


def _lower_create(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    tag, *values = args
    members = [pl.when(tag == place).then(value).alias(f"field{place}") for place, value in enumerate(values)]
    return pl.struct(tag.cast(pl.Int8, strict=False).alias("tag"), *members)


_CREATE = ScalarFunction("create_union", _lower_create, strict=False)


@generic("create_union", (2, 128))
def create_union(args: Args, context: FunctionContext) -> Expr:
    """create_union(tag, x, y, ...) - A union of the arguments' types that holds the one at place tag, from 0.

    > create_union(1, 10, 'ten')
    {1:"ten"}
    """
    tag, *values = args
    if tag.type != INT:
        raise SemanticError(f"create_union needs an INT as its tag, not {tag.type}.")
    in_range = call("between", tag, Literal(0, INT), Literal(len(values) - 1, INT))
    message = Literal(f"create_union needs a tag from 0 to {len(values) - 1}.", STRING)
    if in_range != TRUE:
        tag = call("if", call("enforce_constraint", call("istrue", in_range), message), tag, Literal(None, INT))
    return Call(_CREATE, (tag, *values), UnionType(tuple(value.type for value in values)))


def _without_unions(given: HiveType) -> HiveType:
    match given:
        case UnionType(members):
            return StructType(tuple(Field(f"tag_{tag}", _without_unions(one)) for tag, one in enumerate(members)))
        case StructType(fields):
            return StructType(tuple(Field(field.name, _without_unions(field.type), field.comment) for field in fields))
        case ArrayType(element):
            return ArrayType(_without_unions(element))
        case MapType(key, value):
            return MapType(key, _without_unions(value))
    return given


def _as_structs(value: pl.Expr, given: HiveType) -> pl.Expr:
    match given:
        case UnionType(members):
            parts = {f"tag_{tag}": _as_structs(value.struct[f"field{tag}"], one) for tag, one in enumerate(members)}
        case StructType(fields):
            parts = {field.name: _as_structs(value.struct[field.name], field.type) for field in fields}
        case ArrayType(element):
            return value.list.eval(_as_structs(pl.element(), element))
        case MapType(key, member):
            return _as_structs(value, ArrayType(StructType((Field("key", key), Field("value", member)))))
        case _:
            return value
    return pl.when(value.is_not_null()).then(pl.struct(part.alias(name) for name, part in parts.items()))


def _lower_extract(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    if isinstance(tag := call.args[-1], Literal) and len(args) == 2:
        return args[0].struct.field(f"field{tag.value}")
    return _as_structs(args[0], call.args[0].type)


_EXTRACT = ScalarFunction("extract_union", _lower_extract)


@generic("extract_union", (1, 2))
def extract_union(args: Args, context: FunctionContext) -> Expr:
    """extract_union(x[, tag]) - Turns every union within x into a struct of tag_0, tag_1, ..., or reads one tag.

    > extract_union(create_union(1, 10, 'ten'))
    {"tag_0":null,"tag_1":"ten"}
    > extract_union(create_union(1, 10, 'ten'), 0)
    NULL
    """
    given = args[0].type
    if len(args) == 1:
        if (result := _without_unions(given)) == given:
            raise SemanticError(f"extract_union found no union in {given}.")
        return Call(_EXTRACT, args, result)
    if not isinstance(given, UnionType):
        raise SemanticError(f"extract_union reads a tag only from a union, not from {given}.")
    tag, count = args[1], len(given.alternatives)
    if not (isinstance(tag, Literal) and tag.type == INT and tag.value in range(count)):
        raise SemanticError(f"extract_union needs a constant tag from 0 to {count - 1} for {given}.")
    return Call(_EXTRACT, args, given.alternatives[tag.value])
