"""$name and ${name}, which -param, %declare and %default give values."""

import re
from collections.abc import Mapping

from planner.errors import ParseError, SemanticError, UnsupportedError, did_you_mean

_PARAMETER = re.compile(r"\\\$|\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})")


def substitute(text: str, values: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        if (name := found[1] or found[2]) is None:
            # The second half of an escaped backslash, as in the regular expression '\\$', escapes nothing.
            before = text[: found.start()]
            return found[0] if (len(before) - len(before.rstrip("\\"))) % 2 else "$"
        if name not in values:
            hint = did_you_mean(name, values) or f" Give it a value with -param {name}=... or %default."
            raise SemanticError(f"Undefined parameter: {name}.{hint}")
        return values[name]

    return _PARAMETER.sub(value, text)


def declaration(text: str, values: Mapping[str, str]) -> tuple[str, str]:
    """Read `name value`, or the `name = value` of a parameter file."""
    if not (found := re.fullmatch(r"(?s)\s*([A-Za-z_]\w*)(?:\s*=\s*|\s+)(.*?)\s*", text)):
        raise ParseError(f"Expected a parameter's name and value, not '{text}'.")
    value = substitute(found[2], values)
    if value.startswith("`"):
        raise UnsupportedError(f"A command as a parameter's value is not supported. Use -param {found[1]}=$(command).")
    quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    return found[1], value[1:-1].replace("\\" + value[0], value[0]) if quoted else value


def read_parameter_file(text: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for line in text.splitlines():
        if line.strip() and not line.lstrip().startswith("#"):
            values.update([declaration(line, values)])
    return values
