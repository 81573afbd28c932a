"""RegexSerDe: a column for each group of a pattern. A line that does not match as a whole is a row of NULLs."""

from collections.abc import Sequence

import polars as pl

from formats import types
from formats.errors import StorageError
from formats.interface import Encoding
from formats.serdes.primitives import parse_as_java
from formats.types import Field
from formats.values.java_regex import JavaRegex, translate

RECORD = pl.String()
_READ_ONLY = "A RegexSerDe table can only be read. Write to a table in another format."


def check(encoding: Encoding, writing: bool) -> None:
    if writing:
        raise StorageError(_READ_ONLY)
    _pattern(encoding)
    for column in encoding.columns:
        if types.is_complex(column.type) or column.type == types.BINARY:
            raise StorageError(f"RegexSerDe does not allow the column {column.name} of type {column.type}.")


def decode(records: pl.Series, encoding: Encoding, wanted: Sequence[Field]) -> pl.DataFrame:
    if (count := _pattern(encoding).groups) != len(encoding.columns):
        raise StorageError(f"input.regex has {count} groups, but the table has {len(encoding.columns)} columns.")
    groups = _pattern(encoding).match_groups(records)
    texts = {column: groups.to_series(encoding.columns.index(column)) for column in wanted}
    return pl.DataFrame({column.name: parse_as_java(text, column.type) for column, text in texts.items()})


def encode(rows: pl.DataFrame, encoding: Encoding) -> pl.Series:
    raise StorageError(_READ_ONLY)


def _pattern(encoding: Encoding) -> JavaRegex:
    if "input.regex" not in encoding.properties:
        raise StorageError("A RegexSerDe table needs the SerDe property 'input.regex'.")
    ignore_case = encoding.is_set("input.regex.case.insensitive")
    return translate(encoding.properties["input.regex"], "is" if ignore_case else "s")
