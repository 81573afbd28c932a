"""Just enough of Thrift's compact protocol to read and write Parquet's footers, without importing pyarrow."""

from typing import Any

from formats.binary.varints import read_varint, write_varint

Struct = dict[int, Any]  # values by field id
START = 0  # the key under which a struct has its own position

_TRUE, _FALSE, _BYTE, _DOUBLE, _BINARY, _LIST, _SET, _STRUCT = 1, 2, 3, 7, 8, 9, 10, 12
_I32, _I64 = 5, 6


class Long(int):
    """An integer to write as an i64. A plain one is an i32."""


class Encoded(bytes):
    """A struct that is already written."""


def read_struct(data: bytes, position: int, last: int = -1, field_id: int = 0) -> tuple[Struct, int]:
    """With `last`, stop after the field of that id. With `field_id`, start inside a struct, after that field."""
    fields: Struct = {START: position}
    while field_id != last and (head := data[position]):
        position += 1
        if head > 15:
            field_id += head >> 4
        else:
            field_id, position = _read_value(data, position, 4)
        kind = head & 15
        if _BYTE < kind < _DOUBLE:  # most fields are integers, and a large footer has a hundred thousand
            number, shift = 0, 0
            while (byte := data[position]) > 127:
                number, shift, position = number | (byte - 128) << shift, shift + 7, position + 1
            number, position = number | byte << shift, position + 1
            fields[field_id] = (number >> 1) ^ -(number & 1)
        elif kind == _STRUCT:
            fields[field_id], position = read_struct(data, position)
        elif kind <= _FALSE:
            fields[field_id] = kind == _TRUE
        else:
            fields[field_id], position = _read_value(data, position, kind)
    return fields, position + 1


def _read_value(data: bytes, position: int, kind: int) -> tuple[Any, int]:
    if _BYTE < kind < _DOUBLE:
        number, position = read_varint(data, position)
        return (number >> 1) ^ -(number & 1), position
    if kind == _STRUCT:
        return read_struct(data, position)
    if kind == _BINARY:
        size, position = read_varint(data, position)
        return data[position : position + size], position + size
    if kind in (_LIST, _SET):
        size, kind = divmod(data[position], 16)
        size, position = read_varint(data, position + 1) if size == 15 else (size, position + 1)
        items = []
        for _ in range(size):
            item, position = _read_value(data, position, kind)
            items.append(item)
        return items, position
    if kind <= _BYTE:
        return data[position], position + 1
    if kind == _DOUBLE:
        return None, position + 8
    raise ValueError("its footer is malformed")


def write_struct(fields: Struct) -> Encoded:
    """No field's id may lie more than 15 after the one before it."""
    parts, previous = [], 0
    for field_id in sorted(fields):
        kind, data = _write_value(fields[field_id])
        parts += [bytes([field_id - previous << 4 | kind]), data]
        previous = field_id
    return Encoded(b"".join(parts) + b"\0")


def _write_value(value: Any) -> tuple[int, bytes]:
    """Give a value's kind and its bytes. An empty list is taken for one of structs."""
    match value:
        case bool():
            return _TRUE if value else _FALSE, b""
        case int():
            return _I64 if isinstance(value, Long) else _I32, write_varint(value << 1 ^ value >> 63)
        case Encoded():
            return _STRUCT, value
        case bytes():
            return _BINARY, write_varint(len(value)) + value
        case dict():
            return _STRUCT, write_struct(value)
    items = list(map(_write_value, value))
    kind, size = items[0][0] if items else _STRUCT, len(items)
    head = bytes([size << 4 | kind]) if size < 15 else bytes([0xF0 | kind]) + write_varint(size)
    return _LIST, head + b"".join([data for _, data in items])
