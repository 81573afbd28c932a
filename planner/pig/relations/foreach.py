"""FOREACH, its nested block and FLATTEN."""

from collections.abc import Sequence
from dataclasses import dataclass

from planner.errors import SemanticError
from planner.pig.expressions import Binder
from planner.pig.functions.collections import entries, to_bag
from planner.pig.relation import Relation, as_columns
from planner.pig.scope import Scope
from planner.pig.syntax.parser import Node
from planner.pig.syntax.schemas import declared
from planner.pig.values import bags
from planner.pig.values.bags import Elements
from planner.pig.values.casts import cast, completed, implicit
from planner.pig.values.types import BYTEARRAY, LONG, NULL, OPEN, REST, Bag, Map, Tuple
from planner.pig.values.value import Row, Value, field_at, pack, prefixed, row_from, storable, unpack
from planner.plan.expressions import Column
from planner.plan.operators import Generate, Operator


@dataclass(frozen=True)
class _Output:
    """One item of GENERATE."""

    values: Sequence[Value]
    flatten: bool
    schema: Tuple | None

    @property
    def multiplies(self) -> bool:
        return self.flatten and isinstance(self.values[0].type, Bag)

    def fields(self, values: Sequence[Value]) -> Row:
        """Name and cast the values. If it multiplies, they are the fields of one of the bag's tuples."""
        prefix = self.values[0].name or "null"
        if self.flatten and not self.multiplies and isinstance(values[0].type, Tuple):
            values = prefixed(unpack(values[0]), prefix)
        elif self.multiplies:
            values = prefixed(tuple(values), prefix)
        return tuple(values) if self.schema is None else with_schema(tuple(values), self.schema)


def foreach(source: Relation, steps: Sequence[Node], generate: Node, scope: Scope) -> Relation:
    reading = source.open()
    binder = Binder.of(reading, scope)
    for name, operation in (step.children for step in steps):
        value = _step(operation, binder)
        binder.steps[str(name)] = value.named(str(name))
    outputs = _outputs(generate, binder)
    if not any(output.flatten for output in outputs):
        return reading.give([field for output in outputs for field in output.fields(output.values)])
    plan: Operator
    plan, computed = as_columns(reading.plan(), [value for output in outputs for value in output.values])
    fields: list[Value] = []
    for output in outputs:
        values, computed = computed[: len(output.values)], computed[len(output.values) :]
        if output.multiplies:
            slots = bags.row_of(values[0]).slots
            columns = tuple(Column(slot.name or "field", slot.type.hive) for slot in slots)
            plan = Generate(plan, "flatten", bags.or_row_of_nulls(values[0]).expr, columns, unnest=True)
            values = row_from(columns, slots)
        fields += output.fields(values)
    return Relation.of(plan, fields)


def with_schema(row: Row, schema: Tuple) -> Row:
    """Apply an AS clause, whose fields without a type are of the type NULL."""
    if len(row) == 1 and isinstance(row[0].type, Tuple) and len(schema.slots) > 1:
        return (cast(row[0], completed(schema, row[0].type)),)
    if row[-1].type is not REST and len(row) != len(schema.slots):
        raise SemanticError(f"AS names {len(schema.slots)} fields, but there are {len(row)}.")
    values = (storable(field_at(row, place)) for place in range(len(schema.slots)))
    pairs = zip(values, schema.slots, strict=True)
    return tuple(cast(value, completed(slot.type, value.type)).named(slot.name or value.name) for value, slot in pairs)


def _outputs(generate: Node, binder: Binder) -> list[_Output]:
    outputs = []
    for item, schema in (output.children for output in generate.children):
        flatten = item.data == "flatten"
        values = binder.items(item.children if flatten else [item])
        if flatten and (len(values) > 1 or values[0].type is REST):
            values = [pack(values)]
        elif flatten and isinstance(values[0].type, Map):
            pairs = entries(values[0])
            # To Pig, the entries of an untyped map have no schema, so AS may name any number of fields.
            values = [cast(pairs, Bag(OPEN)) if schema and values[0].type.value is BYTEARRAY else pairs]
        outputs.append(_Output(values, flatten, schema and declared(schema.children, NULL)))
    return outputs


def _step(node: Node, binder: Binder) -> Value:
    if not node.data.startswith("nested_"):
        return binder.value(node)
    operator = node.data.removeprefix("nested_").upper()
    if operator == "CROSS":
        inputs = [bags.as_bag(binder.value(child), operator) for child in node.children]
        return bags.cross(
            inputs, lambda rows: [v for r, b in zip(rows, inputs, strict=True) for v in prefixed(r, b.name)]
        )
    bag, detail = bags.as_bag(binder.value(node.children[0]), operator), node.children[-1]
    elements = Elements(bag, operator)
    inner = binder.inside(elements.row)
    match operator:
        case "FILTER":
            return elements.filter(inner.condition(detail))
        case "DISTINCT":
            return elements.distinct()
        case "ORDER":
            return elements.order(inner.sort_keys(detail))
        case "LIMIT":
            return bags.limit(bag, implicit(binder.value(detail), LONG, "The count of LIMIT"))
    return _nested_foreach(elements, _outputs(detail, inner))


def _nested_foreach(elements: Elements, outputs: Sequence[_Output]) -> Value:
    if not any(output.multiplies for output in outputs):
        return elements.project([field for output in outputs for field in output.fields(output.values)])
    factors = [bags.or_row_of_nulls(o.values[0]) if o.multiplies else to_bag(pack(o.values)) for o in outputs]
    return elements.each(
        bags.cross(factors, lambda rows: [v for o, row in zip(outputs, rows, strict=True) for v in o.fields(row)])
    )
