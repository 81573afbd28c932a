"""Functions of tuples, bags and maps."""

from collections.abc import Sequence

import polars as pl

from formats.values.java_regex import translate
from formats.values.maps import distinct_entries
from planner.errors import SemanticError
from planner.functions import call
from planner.functions.collections.constructors import make_array
from planner.pig.functions.registry import builtin, constant_of
from planner.pig.values import bags, operators
from planner.pig.values.bags import Elements
from planner.pig.values.casts import cast, implicit
from planner.pig.values.types import (
    BYTEARRAY,
    CHARARRAY,
    INT,
    LONG,
    NULL,
    OPEN,
    REST,
    Bag,
    Map,
    PigType,
    Slot,
    Tuple,
)
from planner.pig.values.value import Value, constant, field_at, hive, only_if, pack, polars, unpack, untyped


def _holding(values: Sequence[Value], otherwise: PigType) -> PigType:
    """One type for values that Pig would keep each as it is, so that an int among doubles still prints as an int."""
    kinds = [value.type for value in values if value.type is not NULL]
    if all(isinstance(kind, Tuple | Bag | Map) for kind in kinds):
        return kinds[0] if kinds and len({kind.hive for kind in kinds}) == 1 else otherwise
    return kinds[0] if len(set(kinds)) == 1 else otherwise


@builtin("TOTUPLE")
def to_tuple(*values: Value) -> Value:
    return pack(values)


@builtin("TOBAG")
def to_bag(*values: Value) -> Value:
    if any(value.type is REST for value in values):
        return bag_of(untyped(values), Slot(None, BYTEARRAY))
    tuples = [value if isinstance(value.type, Tuple) else pack([value.named(None)]) for value in values]
    if not any(isinstance(value.type, Tuple) for value in values) and values:
        kind = _holding(values, BYTEARRAY)
        tuples = [pack([cast(value, kind).named(None)]) for value in values]
    row = _holding(tuples, OPEN)
    assert isinstance(row, Tuple)
    return Value(make_array([cast(each, row).expr for each in tuples], row.hive), Bag(row))


def bag_of(texts: Value, slot: Slot, row_name: str | None = None) -> Value:
    """A bag with a tuple for each field of a run of them."""
    return polars("bag", Bag(Tuple((slot,)), row_name), lambda each: each.list.eval(pl.struct(f0=pl.element())), texts)


@builtin("TOMAP")
def to_map(*pairs: Value) -> Value:
    if len(pairs) == 1 and isinstance(pairs[0].type, Bag):
        elements = Elements(pairs[0], "TOMAP")
        key, item = cast(field_at(elements.row, 0), CHARARRAY), field_at(elements.row, 1)
        entry = pl.element().struct.rename_fields(["key", "value"])
        return polars(
            "TOMAP", Map(item.type), lambda bag: distinct_entries(bag.list.eval(entry)), elements.project([key, item])
        )
    if len(pairs) % 2:
        raise SemanticError("TOMAP takes keys and values in pairs, or one bag of pairs.")
    kind = _holding(pairs[1::2], BYTEARRAY)
    args = [
        cast(each, kind) if n % 2 else implicit(each, CHARARRAY, "The key of a map") for n, each in enumerate(pairs)
    ]
    return Value(call("map", *(arg.expr for arg in args)), Map(kind))


def _as_map(value: Value, user: str) -> tuple[Value, PigType]:
    value = cast(value, Map()) if value.type is BYTEARRAY else value
    if not isinstance(value.type, Map):
        raise SemanticError(f"{user} takes a map, not {value.type}.")
    return value, value.type.value


def entries(value: Value) -> Value:
    """A map as a bag of its keys and values."""
    value, item = _as_map(value, "FLATTEN")
    kind, entry = (
        Bag(Tuple((Slot("key", CHARARRAY), Slot("value", item)))),
        pl.element().struct.rename_fields(["f0", "f1"]),
    )
    return polars("entries", kind, lambda pairs: pairs.list.eval(entry), value).named(value.name)


def _side(name: str, place: int, distinct: bool) -> None:
    @builtin(name)
    def side(values: Value) -> Value:
        elements = Elements(entries(_as_map(values, name)[0]), name)
        bag = elements.project([elements.row[place].named(None)]).named(None)
        return Elements(bag, name).distinct() if distinct else bag


_side("KEYSET", 0, distinct=False)
_side("VALUELIST", 1, distinct=False)
_side("VALUESET", 1, distinct=True)


@builtin("SIZE")
def size(value: Value) -> Value:
    if isinstance(value.type, Bag | Map):
        return bags.size(value)
    if value.type in (CHARARRAY, BYTEARRAY):
        return cast(hive("length" if value.type is CHARARRAY else "octet_length", INT, value), LONG)
    width = constant(1, LONG)
    if isinstance(value.type, Tuple):
        row = unpack(value)
        last = (
            polars("SIZE", LONG, lambda rest: rest.list.len().cast(pl.Int64), row[-1]) if value.type.is_open else width
        )
        width = operators.binary("+", constant(len(row) - 1, LONG), last)
    return Value(only_if(call("isnotnull", value.expr), width.expr), LONG)


@builtin("IsEmpty")
def is_empty(value: Value) -> Value:
    value = value if isinstance(value.type, Map) else bags.as_bag(value, "IsEmpty")
    return operators.binary("==", bags.size(value), constant(0, LONG))


@builtin("TOP", LONG, INT)
def top(count: Value, column: Value, bag: Value, *, options: Sequence[str] = ("DESC",)) -> Value:
    elements = Elements(bag, "TOP")
    key = operators.comparable(field_at(elements.row, max(constant_of(column, "The column of TOP"), 0)))
    return bags.limit(elements.order([(key, options[0].upper() != "ASC")]), count).named(None)


def _without(first: pl.Expr, second: pl.Expr) -> pl.Expr:
    """Those that come for the first time after all of the second's."""
    return pl.concat_list(second, first).list.unique(maintain_order=True).list.slice(second.list.unique().list.len())


def _alike(name: str, first: Value, second: Value) -> tuple[Value, Value]:
    both = bags.as_bag(first, name), bags.as_bag(second, name)
    kind = operators.shared_type(both, name)
    one, other = (Value(call("coalesce", cast(bag, kind).expr, cast(to_bag(), kind).expr), kind) for bag in both)
    return one, other


@builtin("SUBTRACT")
def subtract(first: Value, second: Value) -> Value:
    first, second = _alike("SUBTRACT", first, second)
    return polars("SUBTRACT", first.type, _without, first, second)


@builtin("DIFF")
def difference(first: Value, second: Value) -> Value:
    if not isinstance(first.type, Bag):
        return operators.choice([(operators.binary("!=", first, second), to_bag(first, second))], to_bag())
    first, second = _alike("DIFF", first, second)
    return polars("DIFF", first.type, lambda a, b: pl.concat_list(_without(a, b), _without(b, a)), first, second)


def _all_fields(name: str, bag: Value) -> Value:
    elements = Elements(bag, name)
    return elements.each(untyped(elements.row))


@builtin("BagToTuple")
def bag_to_tuple(bag: Value) -> Value:
    return pack([_all_fields("BagToTuple", bag).named(None)])


@builtin("BagToString", None, CHARARRAY)
def bag_to_string(bag: Value, delimiter: Value | None = None) -> Value:
    def joined(fields: pl.Expr, between: pl.Expr) -> pl.Expr:
        return fields.list.eval(pl.element().fill_null("null")).list.join(between)

    return polars(
        "BagToString", CHARARRAY, joined, _all_fields("BagToString", bag), delimiter or constant("_", CHARARRAY)
    )


@builtin("PluckTuple")
def pluck_tuple(*fields: Value, options: Sequence[str] = ()) -> Value:
    if not options:
        raise SemanticError("PluckTuple needs a prefix, as in DEFINE pluck PluckTuple('a::').")
    pattern, wanted = translate(options[0]), [option.lower() for option in options[1:]] != ["false"]
    names = [field.name or "" for field in fields]
    chosen = [
        f
        for f, name in zip(fields, names, strict=True)
        if (name.startswith(options[0]) or bool(pattern.fullmatch(name))) == wanted
    ]
    return pack(chosen).named("plucked")
