"""Writes tables and values into HiveQL so that they stay text."""

from formats.table import Table
from planner.hiveql.names import quote_name

_CONTROL = {code: f"\\u{code:04X}" for code in range(32)} | {8: "\\b", 9: "\\t", 10: "\\n", 13: "\\r"}
_HIVEQL = _CONTROL | {ord(character): f"\\{character}" for character in "';\\"}
_JAVA = {8: "\\b", 9: "\\t", 10: "\\n", 12: "\\f", 13: "\\r", ord('"'): '\\"', ord("\\"): "\\\\"}


def quote_table(table: Table) -> str:
    return quote_name(table.database, table.name)


def quote_string(text: str) -> str:
    # The backslash keeps `${x}` from being substituted when the text is run.
    return "'" + text.translate(_HIVEQL).replace("${", "$\\{") + "'"


def escape_java(text: str, ascii_only: bool = False) -> str:
    """Spell a value as DESCRIBE does, on one line."""
    escaped = text.translate(_JAVA)
    if not ascii_only:
        return escaped
    units = memoryview(escaped.encode("utf-16")).cast("H")[1:]
    return "".join(chr(unit) if 32 <= unit < 128 else f"\\u{unit:04X}" for unit in units)
