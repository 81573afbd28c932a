"""The .pig_schema that JsonStorage and PigStorage's -schema leave beside their files."""

import json
from typing import Any

from formats.errors import FileError
from planner.pig.storage.files import Request
from planner.pig.values import types
from planner.pig.values.types import BYTEARRAY, OPEN, Bag, Map, PigType, Slot, Tuple

_NAME = ".pig_schema"
_ATOMS: dict[int, PigType] = {
    5: types.BOOLEAN,
    10: types.INT,
    15: types.LONG,
    20: types.FLOAT,
    25: types.DOUBLE,
    30: types.DATETIME,
    50: BYTEARRAY,
    55: types.CHARARRAY,
    65: types.BIGINTEGER,
    70: types.BIGDECIMAL,
}
_MAP, _TUPLE, _BAG = 100, 110, 120


def files(row: Tuple) -> dict[str, str]:
    return {_NAME: json.dumps(_written(row.slots), separators=(",", ":")) + "\n"}


def find(request: Request) -> Tuple | None:
    """The schema that is stored at a location, or that an earlier STORE of the script will put there."""
    host = request.scope.host
    with host.context():
        if planned := request.scope.stored.get(host.locate(request.location)):
            return planned
        if found := host.read_beside(request.location, _NAME):
            path, content = found
            try:
                return Tuple(_read(json.loads(content)))
            except (ValueError, LookupError, TypeError, AssertionError):
                raise FileError(f"{path} is not a schema. Remove it, or give LOAD an AS clause.") from None
    return None


def _written(slots: tuple[Slot, ...]) -> dict[str, Any]:
    def field(slot: Slot) -> dict[str, Any]:
        match slot.type:
            case Tuple(inner) as row:
                code, nested = _TUPLE, None if row.is_open else _written(inner)
            case Bag(row, name):
                code, nested = _BAG, _written((Slot(name, row),))
            case Map(value):
                code, nested = _MAP, _written((Slot(None, value),))
            case _:
                code, nested = next(code for code, atom in _ATOMS.items() if atom is slot.type), None
        return {"name": slot.name, "type": code, "description": None, "schema": nested}

    return {"fields": list(map(field, slots)), "version": 0, "sortKeys": [], "sortKeyOrders": []}


def _read(schema: dict[str, Any]) -> tuple[Slot, ...]:
    def kind(field: dict[str, Any]) -> PigType:
        inner = _read(field["schema"]) if field.get("schema") else ()
        if field["type"] == _TUPLE:
            return Tuple(inner) if inner else OPEN
        if field["type"] == _BAG:
            row = inner[0].type if inner else OPEN
            assert isinstance(row, Tuple)
            return Bag(row, inner[0].name if inner else None)
        return Map(inner[0].type if inner else BYTEARRAY) if field["type"] == _MAP else _ATOMS[field["type"]]

    assert schema["fields"]
    return tuple(Slot(field["name"], kind(field)) for field in schema["fields"])
