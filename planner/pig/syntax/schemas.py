"""Schemas and types as a script writes them."""

from collections.abc import Iterable

from planner.errors import ParseError, SemanticError
from planner.pig.syntax.parser import Node, parse
from planner.pig.syntax.script import Source
from planner.pig.values.types import ATOMS, BYTEARRAY, OPEN, Bag, Map, PigType, Slot, Tuple, check_names


def declared(fields: Iterable[Node], default: PigType = BYTEARRAY) -> Tuple:
    """`default` is the type of a field that states none."""
    slots = []
    for field in fields:
        name, kind = (*field.children, None)[:2] if isinstance(field.children[0], str) else (None, *field.children)
        slots.append(Slot(name and str(name), default if kind is None else type_of(kind, default)))
    check_names(slots)
    return Tuple(tuple(slots)) if slots else OPEN


def type_of(node: Node, default: PigType = BYTEARRAY) -> PigType:
    last = node.children[-1] if node.children else None
    match node.data:
        case "cast_type":
            return type_of(node.children[0], default)
        case "atom_type":
            return ATOMS[node.children[0].lower()]
        case "tuple_type":
            return declared(node.children, default)
        case "bag_type" | "cast_bag":
            if last is None:
                return Bag(OPEN)
            name, row = last.children
            return Bag(declared(row.children, default), name and str(name))
    return Map(default if last is None else type_of(last, default))


def parse_schema(text: str) -> Tuple:
    """Read a schema that is given as a string, to a loader or as a Python function's."""
    try:
        return declared(parse(Source(text), "schema").children)
    except ParseError as error:
        raise SemanticError(f"Invalid schema '{text}': {error.message}") from None
