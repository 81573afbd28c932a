"""Values as the CLI prints them: nested ones in Hive's JSON, and NULL spelt out."""

from collections.abc import Sequence

import polars as pl

from formats import types
from formats.values import utf8
from formats.values.decimals import trimmed_text
from formats.values.text import to_text

_ESCAPES = {chr(code): f"\\u{code:04x}" for code in range(32)} | {
    '"': '\\"',
    "\\": "\\\\",
    "\b": "\\b",
    "\f": "\\f",
    "\n": "\\n",
    "\r": "\\r",
    "\t": "\\t",
}


def display(value: pl.Expr, hive_type: types.HiveType) -> pl.Expr:
    return nullable_display(value, hive_type).fill_null("NULL")


def nullable_display(value: pl.Expr, hive_type: types.HiveType) -> pl.Expr:
    """`display`, except that NULL stays null."""
    if types.is_complex(hive_type):
        return _nested(value, hive_type)
    return utf8.decode_column(value) if hive_type == types.BINARY else to_text(value, hive_type)


def format_rows(frame: pl.DataFrame, hive_types: Sequence[types.HiveType]) -> bytes:
    """Whole lines, each with its line feed."""
    if frame.is_empty():
        return b""
    cells = [display(pl.nth(place), hive_type) for place, hive_type in enumerate(hive_types)]
    lines = frame.lazy().select(pl.concat_str(cells, separator="\t")).collect().to_series()
    text: bytes = lines.str.join("\n").cast(pl.Binary).item()
    return utf8.printable(text) + b"\n"


def _json(value: pl.Expr, hive_type: types.HiveType) -> pl.Expr:
    if isinstance(hive_type, types.DecimalType):
        text = trimmed_text(value, hive_type.scale)
    elif types.is_text(hive_type):
        text = '"' + to_text(value, hive_type).str.replace_many(_ESCAPES) + '"'
    elif hive_type in (types.DATE, types.TIMESTAMP) or isinstance(hive_type, types.LocalTimestampType):
        text = '"' + to_text(value, hive_type) + '"'
    else:
        text = nullable_display(value, hive_type)
    return text.fill_null("null")


def _nested(value: pl.Expr, hive_type: types.HiveType) -> pl.Expr:
    if isinstance(hive_type, types.ArrayType):
        return "[" + value.list.eval(_json(pl.element(), hive_type.element)).list.join(",") + "]"
    if isinstance(hive_type, types.MapType):
        key, item = pl.element().struct["key"], pl.element().struct["value"]
        return (
            "{" + value.list.eval(_json(key, hive_type.key) + ":" + _json(item, hive_type.value)).list.join(",") + "}"
        )
    if isinstance(hive_type, types.UnionType):
        tag = value.struct["tag"]
        chosen = [
            pl.when(tag == place).then(_json(value.struct[place + 1], member))
            for place, member in enumerate(hive_type.alternatives)
        ]
        return "{" + tag.cast(pl.String) + ":" + pl.coalesce(chosen) + "}"
    assert isinstance(hive_type, types.StructType)
    members = [
        f'"{field.name}":' + _json(value.struct[place], field.type) for place, field in enumerate(hive_type.fields)
    ]
    return pl.when(value.is_not_null()).then("{" + pl.concat_str(members or [pl.lit("")], separator=",") + "}")
