"""An expression's tree to its value."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from planner.errors import SemanticError, StatementError
from planner.pig.functions import call_function
from planner.pig.functions.collections import to_bag, to_map
from planner.pig.relation import Reading
from planner.pig.scope import FunctionSpec, Scope
from planner.pig.syntax.parser import Node, first_token, unquote
from planner.pig.syntax.schemas import type_of
from planner.pig.values import operators, types
from planner.pig.values.bags import Elements
from planner.pig.values.casts import cast, implicit
from planner.pig.values.value import Row, Value, between, constant, field_at, find_place, hive, pack, place_of, unpack


@dataclass(frozen=True)
class Binder:
    row: Row
    scope: Scope
    reading: Reading
    outer: Binder | None = None  # in an operation on a bag: that of the row which holds the bag
    steps: dict[str, Value] = field(default_factory=dict)  # what a nested block has assigned

    @staticmethod
    def of(reading: Reading, scope: Scope) -> Binder:
        return Binder(reading.row, scope, reading)

    def inside(self, row: Row) -> Binder:
        return replace(self, row=row, outer=self, steps={})

    def condition(self, node: Node) -> Value:
        return operators.condition(self.value(node, types.BOOLEAN))

    def items(self, nodes: Sequence[Node]) -> list[Value]:
        """Bind a list in which `*` and ranges may stand for several fields."""
        return [value for node in nodes for value in self._spread(node, self.row) or [self.value(node)]]

    def keys(self, node: Node) -> list[Value]:
        return self.items(node.children if node.data == "parentheses" else [node])

    def sort_keys(self, node: Node) -> list[tuple[Value, bool]]:
        """Each key, and whether it descends."""
        return [
            (operators.comparable(value), direction is not None and direction.type == "DESC")
            for item, direction in (key.children for key in node.children)
            for value in self.items([item])
        ]

    def value(self, node: Node, wanted: types.PigType = types.BYTEARRAY) -> Value:
        """`wanted` is the type to give a Python function that declares none."""
        try:
            return self._value(node, wanted)
        except StatementError as error:
            if error.line is None and (token := first_token(node)):
                error.line, error.column = token.line, (token.column or 1) - 1
            raise

    def _value(self, node: Node, wanted: types.PigType) -> Value:
        parts = node.children
        match node.data:
            case "reference":
                return self._reference(parts[0])
            case "number":
                return _number(parts[0])
            case "negative" if parts[0].data == "number":
                return _number("-" + parts[0].children[0])
            case "string":
                return constant(unquote(parts[0]), types.CHARARRAY)
            case "null":
                return constant(None, types.NULL)
            case "true" | "false":
                return constant(node.data == "true", types.BOOLEAN)
            case "parentheses":
                is_one = len(parts) == 1 and not self._spread(parts[0], self.row)
                return self.value(parts[0], wanted) if is_one else pack(self.items(parts))
            case "bag":
                return to_bag(*self.items(parts))
            case "map":
                is_constant = all(part.data == "lookup" and part.children[0].data == "string" for part in parts)
                return to_map(*self.items([each for part in parts for each in part.children] if is_constant else parts))
            case "project":
                return self._project(parts[0], parts[1:])
            case "lookup":
                return _lookup(self.value(parts[0]), self.value(parts[1]))
            case "call":
                return call_function(FunctionSpec(_dotted(parts[0])), self.items(parts[1:]), self.scope, wanted)
            case "cast":
                return cast(self.value(parts[1]), type_of(parts[0]))
            case "negative":
                return operators.negative(self.value(parts[0]))
            case "binary":
                return operators.binary(parts[1].children[0], self.value(parts[0]), self.value(parts[2]))
            case "matches":
                return operators.matches(*map(self.value, parts))
            case "is_null" | "is_not_null":
                return hive(node.data.replace("_", ""), types.BOOLEAN, self.value(parts[0]))
            case "among":
                subject, *options = map(self.value, parts)
                return hive("or", types.BOOLEAN, *(operators.binary("==", subject, option) for option in options))
            case "conjunction" | "disjunction":
                return hive("and" if node.data == "conjunction" else "or", types.BOOLEAN, *map(self.condition, parts))
            case "inverse":
                return hive("not", types.BOOLEAN, self.condition(parts[0]))
            case "choice":
                return operators.choice([(self.condition(parts[0]), self.value(parts[1]))], self.value(parts[2]))
        return self._case(parts[0], parts[1:-1], parts[-1])

    def _case(self, subject: Node | None, whens: Sequence[Node], otherwise: Node | None) -> Value:
        def test(node: Node) -> Value:
            return operators.binary("==", self.value(subject), self.value(node)) if subject else self.condition(node)

        branches = [(test(when.children[0]), self.value(when.children[1])) for when in whens]
        return operators.choice(branches, self.value(otherwise) if otherwise else constant(None, types.NULL))

    def _knows(self, name: str) -> bool:
        is_own = name in self.steps or name.startswith("$") or find_place(self.row, name) is not None
        return is_own or bool(self.outer and self.outer._knows(name))

    def _reference(self, name: str) -> Value:
        if name in self.steps:
            return self.steps[name]
        if self.outer and not name.startswith("$") and find_place(self.row, name) is None and self.outer._knows(name):
            return self.outer._reference(name)
        if not self._knows(name) and name in self.scope.relations:
            raise SemanticError(f"{name} is a relation, not a field. If it has one row, write {name}.$0 for a field.")
        return field_at(self.row, place_of(self.row, name))

    def _project(self, owner: Node, fields: Sequence[Node]) -> Value:
        def picked(row: Row) -> list[Value]:
            return [v for f in fields for v in self._spread(f, row) or [field_at(row, place_of(row, f.children[0]))]]

        name = owner.children[0] if owner.data == "reference" else ""
        if name and not self._knows(name) and name in self.scope.relations:
            values = picked(self.reading.scalar(self.scope.relation(name), name))
        elif isinstance((value := self.value(owner)).type, types.Bag):
            elements = Elements(value, "A projection")
            return elements.project(picked(elements.row)).named(None)
        elif isinstance(value.type, types.Tuple) or value.type is types.BYTEARRAY:
            values = picked(unpack(cast(value, types.OPEN) if value.type is types.BYTEARRAY else value))
        else:
            raise SemanticError(f"Only a tuple or a bag has fields, not {value.type}.")
        return values[0] if len(values) == 1 and fields[0].data == "reference" else pack(values)

    @staticmethod
    def _spread(node: Node, row: Row) -> Row:
        if node.data not in ("star", "range", "range_to"):
            return ()
        if node.data == "star":
            return row
        ends = [None if end is None else place_of(row, end.children[0]) for end in node.children]
        return between(row, (ends[0] or 0) if node.data == "range" else 0, ends[-1])


def _lookup(owner: Value, key: Value) -> Value:
    owner = cast(owner, types.Map()) if owner.type is types.BYTEARRAY else owner
    if not isinstance(owner.type, types.Map):
        raise SemanticError(f"# looks a key up in a map, not in {owner.type}.")
    return hive("index", owner.type.value, owner, implicit(key, types.CHARARRAY, "The key of a map"))


def _dotted(node: Node) -> str:
    if node.data == "reference":
        return str(node.children[0])
    if node.data != "project" or len(node.children) != 2:
        raise SemanticError("Only a function's name can be followed by parentheses. Is a comma or an operator missing?")
    return ".".join(map(_dotted, node.children))


def _number(text: str) -> Value:
    digits = text.lower().rstrip("lfbid")
    suffix = text.lower()[len(digits) :]
    if suffix in ("bi", "bd"):
        return constant(digits, types.BIGINTEGER if suffix == "bi" else types.BIGDECIMAL)
    if suffix == "f":
        return cast(constant(float(digits), types.DOUBLE), types.FLOAT)
    if not digits.lstrip("-").isdecimal():
        return constant(float(digits), types.DOUBLE)
    if len(digits) > 25 or not -(2**63) <= int(digits) < 2**63:
        raise SemanticError(f"The number {text[:30]} is too large for a long. Write it as a double.")
    return constant(int(digits), types.INT if not suffix and -(2**31) <= int(digits) < 2**31 else types.LONG)
