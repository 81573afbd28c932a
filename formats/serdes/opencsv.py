"""OpenCSVSerde: quoted fields, all of them strings. A value spans lines only where a record does."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from formats import types
from formats.conversion.conform import evolve
from formats.errors import StorageError
from formats.interface import Encoding
from formats.serdes.lines import join_lines
from formats.types import Field
from formats.values.java_regex import escape as literal

RECORD = pl.String()


class _Dialect(NamedTuple):
    separator: str
    quote: str
    read_escape: str
    write_escape: str


def check(encoding: Encoding, writing: bool) -> None:
    if len(set(_dialect(encoding)[:3])) < 3:
        raise StorageError("OpenCSVSerde's separatorChar, quoteChar and escapeChar must all differ.")


def decode(records: pl.Series, encoding: Encoding, wanted: Sequence[Field]) -> pl.DataFrame:
    """Lines that are plain CSV go to Polars. The others follow opencsv's own rules, a character at a time."""
    dialect = _dialect(encoding)
    places = {str(encoding.columns.index(column)): column for column in wanted}
    width = max(map(int, places)) + 1
    # A table may declare more columns than its files have.
    usual = max(1, min(width, len(_parse_line(records[len(records) // 2], dialect))))
    separator, quote, escape = (literal(character) for character in dialect[:3])
    field = rf"(?:{quote}(?:[^{quote}{escape}\r\n]|{quote}{quote})*{quote}|[^{quote}{escape}{separator}\r\n]*)"
    more = f"(?:{separator}{field})*" if usual == width else ""
    plain = records.str.contains(f"^{field}(?:{separator}{field}){{{usual - 1}}}{more}$") & (records != "")
    if not (dialect.separator + dialect.quote).isascii() or usual > 500:
        plain = plain & False
    fields = _read_plain(records.filter(plain), dialect, usual)
    fields = fields.with_columns(pl.lit(None, pl.String).alias(str(place)) for place in range(usual, width))[
        list(places)
    ]
    if not plain.all():
        rows = [[*_parse_line(line, dialect), *[None] * width] for line in records.filter(~plain)]
        others = pl.DataFrame({name: [row[int(name)] for row in rows] for name in places}, fields.schema)
        fields = pl.concat([fields, others])[pl.concat([plain.arg_true(), (~plain).arg_true()]).arg_sort()]
    return fields.select(
        evolve(pl.col(name), types.STRING, each.type).alias(each.name) for name, each in places.items()
    )


def encode(rows: pl.DataFrame, encoding: Encoding) -> pl.Series:
    separator, quote, _, escape = _dialect(encoding)
    fields = []
    for place, column in enumerate(encoding.columns):
        text = evolve(pl.nth(place), column.type, types.STRING)
        text = text.str.replace_many({special: escape + special for special in (quote, escape)})
        fields.append((quote + text + quote).fill_null(""))
    return rows.lazy().select(pl.concat_str(fields, separator=separator)).collect().to_series()


def split_line(line: str, encoding: Encoding) -> list[str]:
    return _parse_line(line, _dialect(encoding))


def _dialect(encoding: Encoding) -> _Dialect:
    separator, quote, escape = (
        (encoding.properties.get(name) or default)[0]
        for name, default in (("separatorChar", ","), ("quoteChar", '"'), ("escapeChar", '"'))
    )
    return _Dialect(separator, quote, "\\" if escape == '"' else escape, escape)


def _read_plain(records: pl.Series, dialect: _Dialect, width: int) -> pl.DataFrame:
    schema = {str(place): pl.String for place in range(width)}
    if records.is_empty():
        return pl.DataFrame(schema=schema)
    return pl.read_csv(
        b"header\n" + join_lines(records),  # keeps Polars from taking the first bytes for a compressed file's
        has_header=False,
        skip_lines=1,
        separator=dialect.separator,
        quote_char=dialect.quote,
        schema=schema,
        empty_string_is_null=False,
        truncate_ragged_lines=True,
        extra_columns="ignore",
    )


def _parse_line(line: str, dialect: _Dialect) -> list[str]:
    separator, quote, escape, _ = dialect
    if not line:
        return []
    line = re.sub(r"\r\n?", "\n", line).removesuffix("\n")
    fields, text = [], ""
    quoted = in_field = skip = False
    for place, character in enumerate(line):
        following = line[place + 1 : place + 2]
        if skip:
            skip = False
        elif character == "\n" and not quoted:  # opencsv reads a further line only to close a quote
            break
        elif character == escape:
            skip = (quoted or in_field) and following in (quote, escape)
            text += following if skip else ""
        elif character == quote:
            skip = (quoted or in_field) and following == quote
            if skip:
                text += quote
            else:
                if place > 2 and line[place - 1] != separator and following not in (separator, ""):
                    text = "" if text.isspace() else text + quote  # a quote inside a field is kept
                quoted = not quoted
            in_field = not in_field
        elif character == separator and not quoted:
            fields.append(text)
            text, in_field = "", False
        else:
            text += character
            in_field = True
    return fields if quoted else [*fields, text]  # a field whose quote is never closed is NULL
