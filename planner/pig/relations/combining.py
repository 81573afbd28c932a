"""JOIN, CROSS and UNION."""

from collections.abc import Sequence
from functools import reduce

from planner.algebra.predicates import conjunction
from planner.errors import SemanticError
from planner.functions import call
from planner.pig.relation import Reading, Relation, as_columns
from planner.pig.relations.grouping import KeyedInput, matched_keys
from planner.pig.scope import Scope
from planner.pig.values.casts import cast
from planner.pig.values.operators import comparable
from planner.pig.values.types import BYTEARRAY, NULL, PigType, merged_type
from planner.pig.values.value import Row, Value, constant, find_place, prefixed, untyped
from planner.plan.expressions import Column
from planner.plan.operators import Join, JoinKind, Operator, Union


def join(inputs: Sequence[KeyedInput], kind: JoinKind, replicated: bool, scope: Scope) -> Relation:
    if len(inputs) < 2 or (kind is not JoinKind.INNER and len(inputs) > 2):
        raise SemanticError("A join takes at least two relations, and an outer join exactly two.")
    if replicated and kind in (JoinKind.RIGHT, JoinKind.FULL):
        raise SemanticError("A replicated join can only be inner or LEFT OUTER.")
    padded = {JoinKind.LEFT: inputs[1:], JoinKind.RIGHT: inputs[:1], JoinKind.FULL: inputs}.get(kind, ())
    for each in padded:
        if each.relation.row.is_open:
            raise SemanticError(f"An outer join needs the schema of {each.alias}, to fill its fields with nulls.")
    readings = [each.relation.open() for each in inputs]
    keys = [[comparable(key).expr for key in own] for own in matched_keys(inputs, readings, scope)]
    plan = readings[0].plan()
    for reading, own in zip(readings[1:], keys[1:], strict=True):
        condition = conjunction(call("=", first, key) for first, key in zip(keys[0], own, strict=True))
        plan = Join(plan, reading.plan(), kind, condition, broadcast=replicated)
    return Relation.of(plan, _side_by_side([each.alias for each in inputs], readings))


def cross(inputs: Sequence[tuple[str, Relation]]) -> Relation:
    readings = [relation.open() for _, relation in inputs]
    plan = reduce(lambda left, right: Join(left, right, JoinKind.INNER), [reading.plan() for reading in readings])
    return Relation.of(plan, _side_by_side([alias for alias, _ in inputs], readings))


def _side_by_side(aliases: Sequence[str], readings: Sequence[Reading]) -> list[Value]:
    return [value for alias, each in zip(aliases, readings, strict=True) for value in prefixed(each.row, alias)]


def union(relations: Sequence[Relation], by_name: bool) -> Relation:
    readings = [relation.open() for relation in relations]
    rows = [reading.row for reading in readings]
    if by_name:
        rows = _by_name(rows)
    elif len(set(map(len, rows))) > 1 or any(relation.row.is_open for relation in relations):
        rows = [(untyped(row),) for row in rows]
    kinds = [_merged(values, by_name) for values in zip(*rows, strict=True)]
    branches: list[Operator] = [
        as_columns(reading.plan(), list(map(cast, row, kinds)))[0] for reading, row in zip(readings, rows, strict=True)
    ]
    plan = Union(tuple(branches), tuple(map(Column.fresh, branches[0].output)))
    return Relation.of(plan, [Value(c, kind, v.name) for c, kind, v in zip(plan.output, kinds, rows[0], strict=True)])


def _merged(values: Sequence[Value], strictly: bool) -> PigType:
    kind = merged_type(value.type for value in values)
    if kind is None and strictly:
        kinds = " and ".join(str(value.type) for value in values if value.type is not NULL)
        raise SemanticError(f"UNION ONSCHEMA cannot merge the types of {values[0].name}: {kinds}.")
    return kind or BYTEARRAY


def _by_name(rows: Sequence[Row]) -> list[Row]:
    """`a::x` merges with `x`, but not with `b::x`."""
    merged: list[Value] = []
    places: list[dict[int, Value]] = []
    for row in rows:
        places.append({})
        known = tuple(merged)
        for value in row:
            if not value.name:
                raise SemanticError("UNION ONSCHEMA needs a schema with a name for every field of every input.")
            shorter = [n for n, each in enumerate(known) if value.name.endswith(f"::{each.name}")]
            place = find_place(known, value.name)
            place = shorter[0] if place is None and shorter else place
            if place is None or place in places[-1]:
                place = len(merged)
                merged.append(value)
            merged[place] = min(merged[place], value, key=lambda each: len(each.name or ""))
            places[-1][place] = value
    return [tuple(own.get(n, constant(None, NULL)).named(v.name) for n, v in enumerate(merged)) for own in places]
