"""An expression with its Pig type and name, and the rows and tuples that are made of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import polars as pl

from formats.types import STRING
from planner.errors import SemanticError, did_you_mean
from planner.functions import aggregate_call, call, fold
from planner.functions.collections.constructors import make_struct
from planner.pig.values.text import to_text
from planner.pig.values.types import BYTEARRAY, INT, NULL, REST, Bag, PigType, Slot, Tuple
from planner.plan.expressions import AggregateCall, Call, Column, Expr, Literal, ScalarFunction, extract_calls


@dataclass(frozen=True)
class Value:
    expr: Expr
    type: PigType
    name: str | None = None
    members: Members | None = None  # for a bag that a GROUP is yet to build: the rows that it would hold

    def named(self, name: str | None) -> Value:
        return replace(self, name=name)


Row: TypeAlias = tuple[Value, ...]


@dataclass
class Groups:
    """The aggregates that a statement asks of a GROUP's input."""

    aggregates: dict[AggregateCall, Column] = field(default_factory=dict)

    def aggregate(self, name: str, *args: Expr, distinct: bool = False) -> Expr:
        return extract_calls(aggregate_call(name, *args, distinct=distinct), AggregateCall, self.aggregates)


@dataclass(frozen=True)
class Members:
    groups: Groups
    row: Row
    condition: Expr | None = None
    distinct: bool = False

    def bag(self, name: str | None) -> Value:
        rows = only_if(self.condition, pack(self.row).expr)
        collected = self.groups.aggregate("collect_list", rows, distinct=self.distinct)
        return Value(collected, Bag(row_type(self.row)), name, self)


def constant(value: Any, kind: PigType) -> Value:
    return Value(Literal(value, kind.hive), kind)


def polars(name: str, kind: PigType, body: Callable[..., pl.Expr], *args: Value, strict: bool = True) -> Value:
    """A function that HiveQL lacks. `strict` promises NULL for any NULL argument."""
    function = ScalarFunction(name, lambda _, lowered: body(*lowered), strict)
    return Value(fold(Call(function, tuple(arg.expr for arg in args), kind.hive)), kind)


def hive(name: str, kind: PigType, *args: Value) -> Value:
    """A function that means in HiveQL what it means in Pig."""
    result = call(name, *(arg.expr for arg in args))
    assert result.type == kind.hive, (name, result.type)
    return Value(result, kind)


def only_if(condition: Expr | None, value: Expr) -> Expr:
    return value if condition is None else call("if", condition, value, Literal(None, value.type))


def row_type(row: Iterable[Value]) -> Tuple:
    return Tuple(tuple(Slot(value.name, value.type) for value in row))


def row_from(exprs: Iterable[Expr], fields: Iterable[Value | Slot]) -> Row:
    """The expressions, with the types and names of the fields."""
    return tuple(Value(expr, each.type, each.name) for expr, each in zip(exprs, fields, strict=True))


def storable(value: Value) -> Value:
    return constant(None, BYTEARRAY).named(value.name) if value.type is NULL else value


def as_row(values: Sequence[Value]) -> Row:
    """Fields that follow an unknown number of others have no fixed place, so they become untyped too."""
    fixed = next((place for place, value in enumerate(values[:-1]) if value.type is REST), len(values))
    return (*map(storable, values[:fixed]), *([untyped(values[fixed:])] if values[fixed:] else []))


def untyped(values: Sequence[Value]) -> Value:
    """The fields as one run of text."""

    def joined(*parts: pl.Expr) -> pl.Expr:
        pairs = zip(parts, values, strict=True)
        return pl.concat_list(
            part.fill_null(pl.lit([None], pl.List(pl.String))) if v.type is REST else pl.list([to_text(part, v.type)])
            for part, v in pairs
        )

    return polars("fields", REST, joined, *values, strict=False)


def pack(values: Sequence[Value]) -> Value:
    row = as_row(values) if values else (polars("fields", REST, lambda: pl.lit([], REST.hive.dtype)),)
    kind = row_type(row)
    return Value(make_struct([member.name for member in kind.hive.fields], [value.expr for value in row]), kind)


def unpack(value: Value) -> Row:
    assert isinstance(value.type, Tuple)
    if isinstance(value.expr, Call) and value.expr.name == "struct":
        parts: Sequence[Expr] = value.expr.args
    else:
        parts = [call(".", value.expr, Literal(member.name, STRING)) for member in value.type.hive.fields]
    return row_from(parts, value.type.slots)


def field_at(row: Row, place: int) -> Value:
    if row[-1].type is REST and place >= len(row) - 1:
        return hive("index", BYTEARRAY, row[-1], constant(min(place - len(row) + 1, 2**31 - 1), INT))
    if place >= len(row):
        raise SemanticError(f"There is no field ${place} in the schema {row_type(row)}.")
    return row[place]


def find_place(row: Row, name: str) -> int | None:
    """A name may leave out the aliases before its `::`, unless that makes it ambiguous."""
    names = [value.name or "" for value in row]
    if name in names:
        return names.index(name)
    found = [place for place, each in enumerate(names) if each.endswith("::" + name)]
    if len(found) > 1:
        raise SemanticError(f"'{name}' is ambiguous. Write {' or '.join(names[place] for place in found)}.")
    return found[0] if found else None


def place_of(row: Row, reference: str) -> int:
    """Resolve `$1` or a name."""
    place = int(reference[1:]) if reference.startswith("$") else find_place(row, reference)
    if place is None:
        if row[-1].type is REST:
            raise SemanticError(f"There is no field '{reference}', since the schema is unknown. Use $0, $1, ... or AS.")
        hint = did_you_mean(reference, [value.name.rpartition("::")[2] for value in row if value.name])
        raise SemanticError(f"There is no field '{reference}' in the schema {row_type(row)}.{hint}")
    return place


def between(row: Row, first: int, last: int | None) -> Row:
    """The fields of `first .. last`. Without a last, to the end."""
    if last is None and row[-1].type is REST:
        skipped = max(first - len(row) + 1, 0)
        return (*row[first:-1], polars("fields", REST, lambda rest: rest.list.slice(skipped), row[-1]))
    last = len(row) - 1 if last is None else last
    if first > last:
        raise SemanticError(f"The range of fields ${first} .. ${last} is empty.")
    return tuple(field_at(row, place) for place in range(first, last + 1))


def prefixed(row: Row, alias: str | None) -> Row:
    return tuple(value.named(f"{alias}::{value.name}") if alias and value.name else value for value in row)
