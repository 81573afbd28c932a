"""Hive's JSON paths, followed in Python over any document that its parser takes."""

import json
import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

Step = str | tuple[int | None, ...]  # a key, or a run of subscripts in which None is *
Path = tuple[Step, ...]


@lru_cache(maxsize=1024)
def parse_path(path: str) -> Path | None:
    """None for a path that finds nothing in any document."""
    if path != "$" and not path.startswith(("$.", "$[")):
        return None
    segments = path.split(".")[path[1:2] != "[" :]
    steps: list[Step] = []
    for place, segment in enumerate(segments):
        at_root_array = place == 0 and segment.startswith(("$[", "["))
        if not at_root_array:
            if not (key := re.match(r"[\w\-:\s]+", segment, re.ASCII)):
                return None
            steps.append(key[0])
        # Hive skips a subscript such as ['key'], but still takes the document for an array.
        if (subscripts := re.findall(r"\[([0-9]{1,10}|\*)\]", segment)) or at_root_array:
            steps.append(tuple(None if subscript == "*" else int(subscript) for subscript in subscripts))
    return tuple(steps)


def follow(document: str, steps: Path) -> str | None:
    try:
        value = _parse(document)
        # The first step says what the document must be.
        if not isinstance(value, (dict if isinstance(steps[0], str) else list) if steps else dict | list):
            return None
        for step in steps:
            value = _member(value, step) if isinstance(step, str) else _elements(value, step)
        if value is None:
            return None
        return (value if isinstance(value, str) else _serialize(value)).encode(errors="replace").decode()
    except (ValueError, RecursionError):
        return None


def _refuse(name: str) -> None:
    raise ValueError(name)


_DECODER = json.JSONDecoder(strict=False, parse_constant=_refuse)


@lru_cache(maxsize=16)
def _parse(document: str) -> Any:
    """None if invalid. Hive ignores whatever follows the document, and lets a backslash escape any character."""
    if "\\" in document:
        document = re.sub(r'(?s)(\\["\\/bfnrtu])|\\(.)', lambda match: match[1] or match[2], document)
    try:
        return _DECODER.raw_decode(document.lstrip(" \t\r\n"))[0]
    except ValueError:
        return None


def _member(value: Any, key: str) -> Any:
    if isinstance(value, dict):
        return value.get(key)
    if not isinstance(value, list):
        return None
    found = [element[key] for element in value if isinstance(element, dict) and element.get(key) is not None]
    return [item for one in found for item in (one if isinstance(one, list) else [one])] or None


def _elements(value: Any, subscripts: tuple[int | None, ...]) -> Any:
    found = [value]
    for subscript in subscripts:
        span = slice(None) if subscript is None else slice(subscript, subscript + 1)
        found = [element for array in found if isinstance(array, list) for element in array[span]]
    return found if len(found) > 1 else found[0] if found else None


def _serialize(value: Any) -> str:
    match value:
        case dict():
            return "{" + ",".join([f"{_serialize(key)}:{_serialize(item)}" for key, item in value.items()]) + "}"
        case list():
            return "[" + ",".join(map(_serialize, value)) + "]"
        case str():
            quoted = json.encoder.encode_basestring(value)
            return (
                re.sub(r"\\\\|\\u(....)", lambda m: f"\\u{m[1].upper()}" if m[1] else m[0], quoted)
                if "\\u" in quoted
                else quoted
            )
        case bool() | None:
            return json.dumps(value)
        case float() if value and not 1e-3 <= abs(value) < 1e7:
            digits, _, exponent = f"{Decimal(repr(value)).normalize():E}".partition("E")
            return f"{digits}{'' if '.' in digits else '.0'}E{int(exponent)}" if exponent else digits
    return repr(value)
