"""What can be done to a bag.

A bag that comes straight from a GROUP has `members`. Projecting, filtering and DISTINCT then only describe other
members, and an aggregate of them joins the GROUP's own, so the bag is never built unless something else needs it.
Any other bag is a list, and Polars evaluates expressions on the elements of all the lists of a batch at once.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from formats.types import HiveType
from formats.values.batches import over_batches
from planner.errors import SemanticError
from planner.functions import aggregate_call, call
from planner.functions.guards import guarded
from planner.functions.lowering import lower
from planner.pig.values.casts import cast
from planner.pig.values.types import BYTEARRAY, LONG, OPEN, Bag, PigType, Slot, Tuple
from planner.pig.values.value import Row, Value, as_row, only_if, pack, polars, row_from, row_type, unpack
from planner.plan.expressions import AggregateCall, Call, Column, Expr, ScalarFunction, map_calls, substitute, walk


def as_bag(value: Value, user: str) -> Value:
    value = cast(value, Bag(OPEN)) if value.type is BYTEARRAY else value
    if not isinstance(value.type, Bag):
        raise SemanticError(f"{user} takes a bag, not {value.type}. GROUP makes bags.")
    return value


def row_of(bag: Value) -> Tuple:
    assert isinstance(bag.type, Bag)
    return bag.type.row


class Elements:
    """One operation on a bag. Its expressions read `row`, and may also read the row that holds the bag."""

    def __init__(self, bag: Value, user: str) -> None:
        self._bag = as_bag(bag, user)
        slots = row_of(self._bag).slots
        self._columns = [Column(slot.name or "field", slot.type.hive) for slot in slots]
        self.row = row_from(self._columns, slots)

    def project(self, values: Sequence[Value]) -> Value:
        row, members = as_row(values), self._bag.members
        if members and not members.distinct and (exprs := self._of_members([value.expr for value in row])):
            return replace(members, row=row_from(exprs, row)).bag(self._bag.name)
        return self._over("FOREACH", Bag(row_type(row)), lambda bag, item: bag.list.eval(item), pack(row).expr)

    def filter(self, condition: Value) -> Value:
        if (members := self._bag.members) and (exprs := self._of_members([condition.expr])):
            both = exprs[0] if members.condition is None else call("and", members.condition, exprs[0])
            return replace(members, condition=both).bag(self._bag.name)
        return self._over("FILTER", self._bag.type, _filtered, condition.expr)

    def distinct(self) -> Value:
        if self._bag.members:
            return replace(self._bag.members, distinct=True).bag(self._bag.name)
        return self._over("DISTINCT", self._bag.type, lambda bag: bag.list.unique(maintain_order=True))

    def order(self, keys: Sequence[tuple[Value, bool]]) -> Value:
        descending = [down for _, down in keys]

        def ordered(bag: pl.Expr, *by: pl.Expr) -> pl.Expr:
            rows = pl.element().sort_by(by, descending=descending, nulls_last=descending, maintain_order=True)
            return bag.list.eval(rows)

        return self._over("ORDER", self._bag.type, ordered, *(key.expr for key, _ in keys))

    def each(self, inner: Value) -> Value:
        """All the tuples of the bags that `inner` gives for each element."""

        def chained(bag: pl.Expr, item: pl.Expr) -> pl.Expr:
            return bag.list.eval(item).list.eval(pl.element().explode(empty_as_null=False, keep_nulls=False))

        return self._over("FLATTEN", inner.type, chained, inner.expr)

    def aggregate(self, name: str, value: Expr) -> Expr:
        """HiveQL's aggregate of that name. Of distinct members, it may only be of their one field, or a count."""
        members = self._bag.members
        if members and (exprs := self._of_members([value])):
            if not members.distinct or name in ("min", "max") or (len(self.row) == 1 and value is self.row[0].expr):
                return members.groups.aggregate(name, only_if(members.condition, exprs[0]), distinct=members.distinct)
            if name == "count":
                counted = only_if(call("isnotnull", exprs[0]), pack(members.row).expr)
                return members.groups.aggregate(name, only_if(members.condition, counted), distinct=True)

        def of_list(leaf: AggregateCall) -> Expr:
            def body(bag: pl.Expr, *args: pl.Expr) -> pl.Expr:
                return bag.list.agg(leaf.function.lower(leaf, args))

            return self._call(name.upper(), leaf.type, body, leaf.args)

        return map_calls(aggregate_call(name, value), AggregateCall, of_list)

    def _of_members(self, exprs: Sequence[Expr]) -> list[Expr] | None:
        """The expressions on the GROUP's input, unless they read what is known only after grouping."""
        assert self._bag.members
        if not all(expr.deterministic and expr.columns.issubset(self._columns) for expr in exprs):
            return None
        fields = {column: value.expr for column, value in zip(self._columns, self._bag.members.row, strict=True)}
        return [substitute(expr, fields) for expr in exprs]

    def _over(self, name: str, kind: PigType, body: Callable[..., pl.Expr], *inner: Expr) -> Value:
        return Value(self._call(name, kind.hive, body, inner), kind, self._bag.name)

    def _outer_parts(self, expr: Expr) -> list[Expr]:
        """What is the same for all of a bag's tuples, and so is computed once for the bag."""
        if expr.columns and expr.deterministic and expr.columns.isdisjoint(self._columns):
            return [expr]
        return [part for arg in expr.args if not arg.columns.issubset(self._columns) for part in self._outer_parts(arg)]

    def _call(self, name: str, kind: HiveType, body: Callable[..., pl.Expr], inner: Sequence[Expr]) -> Expr:
        """`body` gets the lists, then each of `inner` as an expression of `pl.element()`."""
        inner = [guarded(expr) for expr in inner]
        outer = list(dict.fromkeys(part for expr in inner for part in self._outer_parts(expr)))
        calls = [part for expr in inner for part in walk(expr) if isinstance(part, Call)]

        def lowered(_: Call, args: Sequence[pl.Expr]) -> pl.Expr:
            known: dict[Expr, pl.Expr] = {c: pl.element().struct[place] for place, c in enumerate(self._columns)}
            known.update(zip(outer, args[1:], strict=True))
            return body(args[0], *(lower(expr, known) for expr in inner))

        deterministic = all(expr.deterministic for expr in inner)
        in_python = any(part.function.in_python(part) for part in calls)
        function = ScalarFunction(name, lowered, False, deterministic, lambda _: in_python)
        return Call(function, (self._bag.expr, *outer), kind)


def _filtered(bag: pl.Expr, condition: pl.Expr) -> pl.Expr:
    return bag.list.eval(pl.element().filter(condition))


def size(bag: Value) -> Value:
    if (members := bag.members) and not members.distinct:
        counted = [] if members.condition is None else [only_if(members.condition, members.condition)]
        return Value(members.groups.aggregate("count", *counted), LONG)
    return polars("SIZE", LONG, lambda rows: rows.list.len().cast(pl.Int64), bag)


def limit(bag: Value, count: Value) -> Value:
    first = polars("LIMIT", bag.type, lambda rows, n: rows.list.head(n.clip(0)), bag, count)
    return first.named(bag.name)


def or_row_of_nulls(bag: Value) -> Value:
    """FLATTEN drops the row of an empty bag, but keeps that of a null one."""
    nothing = pl.lit([None], bag.type.hive.dtype)
    return polars("FLATTEN", bag.type, lambda rows: rows.fill_null(nothing), bag, strict=False)


def cross(bags: Sequence[Value], arrange: Callable[[Sequence[Row]], Sequence[Value]]) -> Value:
    """Every combination of a tuple from each bag. `arrange` picks the result's fields from theirs."""
    kind = Bag(Tuple(tuple(Slot(None, row_of(bag)) for bag in bags)))
    product = partial(_product, dtype=kind.hive.dtype)
    combined = polars("CROSS", kind, lambda *lists: over_batches(product, lists, kind.hive.dtype), *bags, strict=False)
    elements = Elements(combined, "CROSS")
    return elements.project(arrange([unpack(part) for part in elements.row]))


def _product(*lists: pl.Series, dtype: pl.DataType) -> pl.Series:
    names = [f"f{place}" for place in range(len(lists))]
    rows = combined = pl.LazyFrame(dict(zip(names, lists, strict=True))).with_row_index()
    for name in names:
        combined = combined.explode(name, empty_as_null=False, keep_nulls=False)
    bags = combined.group_by("index").agg(bag=pl.struct(names))
    found = rows.select("index").join(bags, on="index", how="left", maintain_order="left")
    return found.select(pl.col("bag").fill_null(pl.lit([], dtype))).collect().to_series()
