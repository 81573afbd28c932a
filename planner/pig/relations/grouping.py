"""GROUP and COGROUP. Each statement that reads one aggregates for itself, and asks only for what it uses."""

from collections.abc import Sequence
from dataclasses import dataclass

from formats.types import INT
from planner.binder.plans import bigint, reader
from planner.errors import SemanticError
from planner.functions import call
from planner.pig.expressions import Binder
from planner.pig.relation import Reading, Relation, as_columns, columns_of
from planner.pig.scope import Scope
from planner.pig.syntax.parser import Node
from planner.pig.values import bags, types
from planner.pig.values.casts import cast
from planner.pig.values.operators import shared_type
from planner.pig.values.types import CHARARRAY, REST, check_names
from planner.pig.values.value import Groups, Members, Row, Value, constant, only_if, pack, row_from, row_type
from planner.plan.expressions import Column, Literal
from planner.plan.operators import Aggregate, Operator, Union


@dataclass(frozen=True)
class KeyedInput:
    alias: str
    relation: Relation
    keys: Node | None  # None for ALL


def matched_keys(inputs: Sequence[KeyedInput], readings: Sequence[Reading], scope: Scope) -> list[list[Value]]:
    """Each input's keys, cast to the types that they have in common."""
    keys = [
        Binder.of(reading, scope).keys(each.keys) if each.keys else []
        for each, reading in zip(inputs, readings, strict=True)
    ]
    if len(set(map(len, keys))) > 1:
        raise SemanticError("All the inputs must have the same number of keys.")
    kinds = [shared_type(values, "the keys") for values in zip(*keys, strict=True)]
    return [[cast(key, kind) for key, kind in zip(own, kinds, strict=True)] for own in keys]


def group(inputs: Sequence[KeyedInput], inner: Sequence[bool], scope: Scope) -> Relation:
    """A group must have a row of each input that is `inner`."""
    readings = [each.relation.open() for each in inputs]
    keys = matched_keys(inputs, readings, scope)
    plan, key_row, rows = _together(readings, keys)

    def open() -> Reading:
        shared, fresh = reader(plan)

        def read(row: Row) -> Row:
            return row_from((fresh[column] for column in columns_of(row)), row)

        groups, own_keys = Groups(), read(key_row)
        sides = (
            [None] if len(inputs) == 1 else [call("=", shared.output[-2], Literal(n, INT)) for n in range(len(rows))]
        )
        held = [
            Members(groups, read(row), side).bag(each.alias)
            for each, row, side in zip(inputs, rows, sides, strict=True)
        ]
        by = (*columns_of(own_keys), *(shared.output[-1:] if len(inputs) > 1 else ()))
        reading = Reading(
            (_group_field(own_keys), *held),
            lambda: Aggregate(shared, by, {column: each for each, column in groups.aggregates.items()}),
        )
        for bag, required in zip(held, inner, strict=True):
            if required or not by:  # unlike SQL's, an aggregate of no rows gives none
                reading.keep(call(">", bags.size(bag).expr, bigint(0)))
        return reading

    row = open().row
    check_names(row_type(row).slots)
    return Relation(row_type(row), open)


def _group_field(keys: Row) -> Value:
    if not keys:
        return constant("all", CHARARRAY).named("group")
    return (keys[0] if len(keys) == 1 and keys[0].type is not REST else pack(keys)).named("group")


def _together(readings: Sequence[Reading], keys: Sequence[Sequence[Value]]) -> tuple[Operator, Row, list[Row]]:
    """Stack the inputs' rows: the keys, then every input's fields.

    With several inputs, two columns follow. One numbers each row's input. The other does so only where a key is
    NULL, since such rows of different inputs stay in different groups.
    """
    branches = []
    for number, (reading, own_keys) in enumerate(zip(readings, keys, strict=True)):
        fields = [
            value if other is reading else constant(None, value.type).named(value.name)
            for other in readings
            for value in other.row
        ]
        side = constant(number, types.INT)
        has_null = call("or", *(call("isnull", key.expr) for key in own_keys))
        marks = [side, Value(only_if(has_null, side.expr), types.INT)] if len(readings) > 1 else []
        branches.append(as_columns(reading.plan(), [*own_keys, *fields, *marks]))
    plan: Operator
    plan, values = branches[0]
    if len(branches) > 1:
        plan = Union(tuple(branch for branch, _ in branches), tuple(map(Column.fresh, plan.output)))
        values = row_from(plan.output, values)
    remaining = iter(values)
    key_row, *rows = (tuple(next(remaining) for _ in part) for part in (keys[0], *(each.row for each in readings)))
    return plan, key_row, rows
