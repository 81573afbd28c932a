"""LazySimpleSerDe's properties."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from formats.interface import Encoding
from formats.table import MULTI_DELIMIT_SERDES
from formats.types import ArrayType, Field, HiveType, MapType, StructType, UnionType
from formats.values import utf8

# Control characters but for tab, line ends, form feed and escape, then the bytes above ASCII.
_DEEPER = (*range(4, 9), 11, *range(14, 27), *range(28, 32), *range(128, 256))


@dataclass(frozen=True)
class Delimiters:
    separators: tuple[str, ...]  # of fields, then of each level below
    null: str
    escape: str | None
    escapes_line_ends: bool
    last_takes_rest: bool
    short_booleans: bool
    timestamp_formats: tuple[str, ...]

    @property
    def null_is_a_value(self) -> bool:
        """Whether NULL is spelt as a number, a date or a boolean might be."""
        return any(map(str.isdigit, self.null)) or self.null.lower() in ("true", "false")


@lru_cache(maxsize=256)
def delimiters_of(encoding: Encoding) -> Delimiters:
    get, is_set = encoding.properties.get, encoding.is_set
    field = get("field.delim", get("serialization.format"))
    depth = 24 if is_set("hive.serialization.extend.nesting.levels") else 8
    separators = (
        field if field and encoding.storage.serde in MULTI_DELIMIT_SERDES else delimiter_byte(field, 1),
        delimiter_byte(get("collection.delim", get("colelction.delim")), 2),  # Hive 2 misspells it
        delimiter_byte(get("mapkey.delim"), 3),
        *(utf8.decode(bytes([byte])) for byte in _DEEPER),
    )
    return Delimiters(
        separators=separators if is_set("hive.serialization.extend.additional.nesting.levels") else separators[:depth],
        null=get("serialization.null.format", "\\N"),
        escape=None if get("escape.delim") is None else delimiter_byte(get("escape.delim"), ord("\\")),
        escapes_line_ends=is_set("serialization.escape.crlf"),
        last_takes_rest=is_set("serialization.last.column.takes.rest"),
        short_booleans=is_set("hive.lazysimple.extended_boolean_literal"),
        timestamp_formats=timestamp_formats(encoding),
    )


def timestamp_formats(encoding: Encoding) -> tuple[str, ...]:
    patterns = re.split(r"(?<!\\),", encoding.properties.get("timestamp.formats", ""))
    return tuple(pattern.replace("\\,", ",") for pattern in patterns if pattern)


def places_of(encoding: Encoding, wanted: Sequence[Field]) -> dict[int, Field]:
    """Number the wanted columns by their places in a line."""
    places = {column.name: place for place, column in enumerate(encoding.columns)}
    return {places[column.name]: column for column in wanted}


def levels(hive_type: HiveType) -> int:
    """Count the delimiters that a value needs."""
    match hive_type:
        case ArrayType(element):
            return 1 + levels(element)
        case MapType(key, value):
            return 2 + max(levels(key), levels(value))
        case StructType(members):
            return 1 + max((levels(member.type) for member in members), default=0)
        case UnionType(alternatives):
            return 1 + max(map(levels, alternatives))
    return 0


def delimiter_byte(text: str | None, default: int) -> str:
    """Hive reads a delimiter as a number from -128 to 127, or else takes the low byte of its first character."""
    if text and re.fullmatch(r"[+-]?[0-9]{1,3}", text) and -128 <= int(text) <= 127:
        default = int(text)
    elif text:
        default = ord(text[0])
    return utf8.decode(bytes([default & 0xFF]))
