"""JsonSerDe: one object per line. Keys match columns in any case, and a line that does not fit is an error."""

import json
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.json

from formats import types
from formats.conversion.arrow import flatten, from_arrow, regroup
from formats.conversion.conform import contains, refuse_types
from formats.conversion.objects import from_python, make_struct
from formats.interface import Encoding
from formats.serdes.delimiters import timestamp_formats
from formats.serdes.lines import join_lines
from formats.serdes.primitives import parse_as_java
from formats.types import ArrayType, DecimalType, Field, HiveType, MapType, StructType, UnionType
from formats.values import utf8
from formats.values.convert import convert
from formats.values.decimals import fit
from formats.values.text import to_text

RECORD = pl.String()
_NUMBERS = (*types.INTEGERS, *types.FLOATS)
_ESCAPES = {chr(code): json.dumps(chr(code))[1:-1] for code in (*range(32), *b'"\\')}
_CAPITAL_KEY = r'"[^"\\]*\p{Lu}[^"\\]*"\s*:'
_ESCAPED_CAPITAL_KEY = r'\\u00[45][^"]*"\s*:'
_HALF_PAIR = r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}"
_WHOLE_ESCAPE = r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"  # a backslash, or a pair


class _Number(str):
    """A JSON number as it was written, so that a decimal or string column loses no digit."""


_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number)


def check(encoding: Encoding, writing: bool) -> None:
    refuse_types(encoding.columns, "JsonSerDe", UnionType)


def decode(records: pl.Series, encoding: Encoding, wanted: Sequence[Field]) -> pl.DataFrame:
    records, patterns = without_half_pairs(records), timestamp_formats(encoding)
    simple = [column for column in wanted if not contains(column.type, MapType)]
    columns = _decode_with_arrow(records, simple, patterns) if simple else {}
    if rest := [column for column in wanted if column.name not in columns]:
        objects = list(map(_load, records))
        for column in rest:
            values = [_shape(each.get(column.name), column.type, column.name) for each in objects]
            columns[column.name] = from_python(
                values, column.type, partial(_parse, patterns=patterns, name=column.name)
            )
    return pl.DataFrame({column.name: columns[column.name] for column in wanted})


def encode(rows: pl.DataFrame, encoding: Encoding) -> pl.Series:
    members = [pl.nth(place) for place in range(rows.width)]
    return rows.lazy().select(_format_object(members, encoding.columns)).collect().to_series()


def without_half_pairs(texts: pl.Series) -> pl.Series:
    """Put `?`, as Java does, for each escape that is half a surrogate pair. Text that was cut in an emoji has one."""
    if not texts.str.contains(_HALF_PAIR).any():
        return texts
    places = texts.str.replace_all(_WHOLE_ESCAPE, " ").str.contains(_HALF_PAIR).arg_true()
    mended = [re.sub(f"({_WHOLE_ESCAPE})|{_HALF_PAIR}", lambda found: found[1] or "?", text) for text in texts[places]]
    return texts.clone().scatter(places, mended) if mended else texts


def _decode_with_arrow(records: pl.Series, wanted: Sequence[Field], patterns: tuple[str, ...]) -> dict[str, pl.Series]:
    """Arrow accepts only values of exactly the right kind. Given any other, this returns nothing."""
    if not (records.str.starts_with("{") & records.str.ends_with("}")).all():
        return {}
    if records.str.contains(_ESCAPED_CAPITAL_KEY).any():
        return {}
    if (capitals := records.str.contains(_CAPITAL_KEY)).any():
        keys = records.filter(capitals).str.extract_all(_CAPITAL_KEY).explode().unique()
        records = records.str.replace_many(keys.to_list(), keys.str.to_lowercase().to_list())
    data = join_lines(records)
    schema = pa.schema([(column.name, _arrow_type(column.type)) for column in wanted])
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
    except pa.ArrowInvalid:
        return {}
    if table.num_rows != len(records):
        return {}
    raw = from_arrow(table)
    return {column.name: _finish(raw[column.name], column.type, patterns, column.name) for column in wanted}


def _arrow_type(hive_type: HiveType) -> Any:
    match hive_type:
        case ArrayType(element):
            return pa.list_(_arrow_type(element))
        case StructType(members):
            return pa.struct([(member.name.lower(), _arrow_type(member.type)) for member in members])
        case DecimalType(precision, scale):
            return pa.decimal128(precision, scale)
    if hive_type in (*_NUMBERS, types.BOOLEAN):
        return pl.Series(dtype=hive_type.dtype).to_arrow().type
    return pa.string()


def _finish(raw: pl.Series, hive_type: HiveType, patterns: tuple[str, ...], name: str) -> pl.Series:
    """Parse the values that Arrow has left as strings."""
    match hive_type:
        case ArrayType(element):
            return regroup(_finish(flatten(raw), element, patterns, name), raw.list.len())
        case StructType(members):
            parts = {each.name: _finish(raw.struct[n], each.type, patterns, name) for n, each in enumerate(members)}
            return make_struct(parts, raw.is_not_null())
        case DecimalType():  # Arrow counts the digits before it pads the fraction
            return raw.to_frame().select(fit(pl.nth(0).to_physical(), hive_type)).to_series()
    return _parse(raw, hive_type, patterns, name) if raw.dtype == pl.String else raw.cast(hive_type.dtype)


def _load(line: str) -> dict[str, Any]:
    try:
        value, _ = _DECODER.raw_decode(line.lstrip())
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise ValueError(f"JsonSerDe needs one JSON object on each line, but found '{line[:60]}'")
    return {key.lower(): member for key, member in value.items()}


def _shape(value: Any, hive_type: HiveType, name: str) -> Any:
    """Give a JSON value the form that `from_python` takes, with each primitive as its text."""
    match value, hive_type:
        case None, _:
            return None
        case list(), ArrayType(element):
            return [_shape(item, element, name) for item in value]
        case dict(), MapType(_, item_type):
            return {key: _shape(item, item_type, name) for key, item in value.items()}
        case dict(), StructType(members):
            lowered = {key.lower(): member for key, member in value.items()}
            return tuple([_shape(lowered.get(member.name.lower()), member.type, name) for member in members])
        case str() | bool(), _ if not types.is_complex(hive_type) and (
            type(value) is _Number or hive_type not in _NUMBERS
        ):
            return str(value).lower() if isinstance(value, bool) else str(value)
    raise ValueError(f"the column {name} needs {hive_type}, but found {json.dumps(value)[:60]}")


def _parse(values: Sequence[Any] | pl.Series, hive_type: HiveType, patterns: tuple[str, ...], name: str) -> pl.Series:
    texts = pl.Series(values, dtype=pl.String)
    parsed = parse_as_java(texts, hive_type, patterns)
    if hive_type in types.INTEGERS and parsed.null_count() > texts.null_count():  # a fraction is cut off
        parsed = parsed.fill_null(texts.cast(pl.Float64, strict=False).cast(hive_type.dtype, strict=False))
    if parsed.null_count() > texts.null_count() and not isinstance(hive_type, DecimalType):
        raise ValueError(
            f"the column {name} needs {hive_type}, but found '{texts.filter(parsed.is_null()).max()!s:.60}'"
        )
    return parsed


def _format(value: pl.Expr, hive_type: HiveType) -> pl.Expr:
    match hive_type:
        case ArrayType(element):
            text = "[" + value.list.eval(_format(pl.element(), element)).list.join(",") + "]"
        case MapType(key, item):
            name = _format(pl.element().struct[0], key)
            name = pl.when(name.str.starts_with('"')).then(name).otherwise('"' + name + '"')
            text = "{" + value.list.eval(name + ":" + _format(pl.element().struct[1], item)).list.join(",") + "}"
        case StructType(members):
            text = pl.when(value.is_not_null()).then(
                _format_object([value.struct[n] for n in range(len(members))], members)
            )
        case DecimalType():
            text = convert(value, hive_type, types.STRING)
        case _ if hive_type in (*_NUMBERS, types.BOOLEAN, types.VOID):
            text = to_text(value, hive_type)
        case _:
            text = utf8.decode_column(value) if hive_type == types.BINARY else to_text(value, hive_type)
            text = '"' + (text if hive_type in (types.DATE, types.TIMESTAMP) else text.str.replace_many(_ESCAPES)) + '"'
    return text.fill_null("null")


def _format_object(values: Sequence[pl.Expr], members: Sequence[Field]) -> pl.Expr:
    parts = []
    for place, (value, member) in enumerate(zip(values, members, strict=True)):
        parts += [pl.lit(("," if place else "{") + json.dumps(member.name) + ":"), _format(value, member.type)]
    return pl.concat_str(*parts, pl.lit("}"))
