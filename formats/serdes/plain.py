"""Splits LazySimpleSerDe's lines with Polars' CSV reader, which is quicker, wherever it gives Hive's fields."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import polars as pl

from formats import types
from formats.interface import Encoding
from formats.serdes.delimiters import Delimiters, delimiters_of, places_of
from formats.serdes.fields import parse_fields
from formats.serdes.lines import looks_special, split_lines
from formats.serdes.primitives import number_dtype
from formats.types import Field, HiveType

Numbers = Mapping[int, pl.DataType]  # by place, the fields that the reader parses itself


@dataclass
class Bulk:
    """What the pieces of one large scan learn from each other."""

    has_clean_numbers: bool = True


def decode_plain(data: bytes, encoding: Encoding, wanted: Sequence[Field], bulk: Bulk | None) -> pl.DataFrame | None:
    """Give None where the reader would split the lines wrongly. Invalid UTF-8 raises Polars' ComputeError."""
    delimiters = delimiters_of(encoding)
    separator = delimiters.separators[0].encode()
    escaped = delimiters.escape is not None and delimiters.escape.encode() in data
    if escaped or delimiters.last_takes_rest or len(separator) > 1 or separator in b"\r\n" or looks_special(data):
        return None
    places = places_of(encoding, wanted)
    numbers = _numbers(data, places, delimiters) if bulk and bulk.has_clean_numbers else {}
    if numbers:
        with suppress(pl.exceptions.ComputeError):
            return _read(data, encoding, places, numbers, bulk)
    rows = _read(data, encoding, places, {}, bulk)
    if bulk and numbers:  # they were at fault, and not the UTF-8
        bulk.has_clean_numbers = False
    return rows


def _numbers(data: bytes, places: Mapping[int, Field], delimiters: Delimiters) -> Numbers:
    """Parsing while splitting spares making strings. But the reader skips blanks, as Hive does before floats alone."""
    if delimiters.null_is_a_value:
        return {}
    numbers = {place: dtype for place, column in places.items() if (dtype := number_dtype(column.type))}
    floats = {place: dtype for place, dtype in numbers.items() if places[place].type in types.FLOATS}
    blanks = (blank.encode() for blank in " \t" if blank != delimiters.separators[0])
    return floats if floats == numbers or any(blank in data for blank in blanks) else numbers


def _read(
    data: bytes, encoding: Encoding, places: Mapping[int, Field], numbers: Numbers, bulk: Bulk | None
) -> pl.DataFrame:
    delimiters = delimiters_of(encoding)
    last = max(places)
    spells_null = delimiters.null.encode()[:1] in data
    # The reader can look for NULL's spelling, but only in every field. That pays where most fields are its numbers.
    # Elsewhere a NULL among them makes it fail, and they are read as text.
    reader_finds_nulls = spells_null and bool(delimiters.null) and len(numbers) * 2 >= len(places)
    fields = _scan(data, delimiters, last, numbers, delimiters.null if reader_finds_nulls else None)
    # The reader gives '' for the fields that a short line lacks, so lines that end up so are looked at again.
    ambiguous = [place for place, column in places.items() if place and delimiters.null and _can_be_empty(column.type)]
    short = {}
    if ambiguous:
        short["short"] = pl.col(str(max(ambiguous))) == ""
        if last not in ambiguous:
            short["short"] &= pl.col(str(last)).is_null() if last in numbers else pl.col(str(last)) == ""

    @cache
    def numbers_as_text() -> pl.DataFrame:
        if bulk:
            bulk.has_clean_numbers = False
        return _scan(data, delimiters, max(numbers), {}, None).select(*map(str, numbers)).collect()

    rows = parse_fields(
        fields.select(*map(str, places), **short),
        {str(place): column for place, column in places.items()},
        delimiters,
        bulk=bulk is not None,
        spells_null=spells_null and not reader_finds_nulls,
        text_of=lambda name: numbers_as_text()[name],
    )
    if ambiguous and rows["short"].any():
        doubtful = rows["short"].arg_true()
        counts = split_lines(data)[doubtful].str.count_matches(delimiters.separators[0], literal=True)
        if (counts < max(ambiguous)).any():
            found = pl.repeat(last, len(rows["short"]), dtype=counts.dtype, eager=True).scatter(doubtful, counts)
            for place in ambiguous:
                rows[str(place)] = pl.select(pl.when(found >= place).then(rows[str(place)])).to_series()
    return pl.DataFrame([rows[str(place)].alias(column.name) for place, column in places.items()])


def _scan(data: bytes, delimiters: Delimiters, last: int, numbers: Numbers, null: str | None) -> pl.LazyFrame:
    return pl.scan_csv(
        data,
        has_header=False,
        separator=delimiters.separators[0],
        quote_char=None,
        schema={str(place): numbers.get(place, pl.String) for place in range(last + 1)},
        null_values=null,
        empty_string_is_null=False,
        infer_schema_length=0,
        truncate_ragged_lines=True,
        extra_columns="ignore",
        missing_columns="insert",
        raise_if_empty=False,
        credential_provider=None,
    )


def _can_be_empty(hive_type: HiveType) -> bool:
    return types.is_text(hive_type) or types.is_complex(hive_type) or hive_type == types.BINARY
