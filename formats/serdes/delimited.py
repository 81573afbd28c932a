"""LazySimpleSerDe: fields between one-byte delimiters, with a further delimiter for each level of nesting."""

from collections.abc import Sequence

import polars as pl

from formats import types
from formats.conform import frame_of
from formats.errors import StorageError
from formats.interface import Encoding
from formats.lines import looks_special, split_lines
from formats.serdes.charset import charset_of
from formats.serdes.delimiters import Delimiters, delimiters_of, levels
from formats.serdes.fields import format_field, hide_escaped, parse_column
from formats.types import Field, HiveType

RECORD = pl.String()


def check(encoding: Encoding, writing: bool) -> None:
    charset_of(encoding)
    available = len(delimiters_of(encoding).separators)
    for column in encoding.columns:
        if levels(column.type) >= available:
            raise StorageError(
                f"The column {column.name} nests deeper than the {available - 1} levels that its delimiters allow. "
                "Set the SerDe property hive.serialization.extend.additional.nesting.levels to true."
            )


def decode(records: pl.Series, encoding: Encoding, wanted: Sequence[Field]) -> pl.DataFrame:
    delimiters = delimiters_of(encoding)
    places = _places(encoding, wanted)
    records = hide_escaped(records, delimiters)
    if delimiters.last_takes_rest:
        fields = records.str.splitn(delimiters.separators[0], len(encoding.columns)).struct.unnest()
    else:
        fields = records.str.split_exact(delimiters.separators[0], max(places, default=0)).struct.unnest()
    columns = [parse_column(fields.to_series(place), column, delimiters) for place, column in places.items()]
    return frame_of(columns, len(records))


def decode_plain(data: bytes, encoding: Encoding, wanted: Sequence[Field]) -> pl.DataFrame | None:
    """Decode lines with Polars' CSV reader, which is quicker, or give None where it would split them wrongly."""
    delimiters = delimiters_of(encoding)
    separator = delimiters.separators[0].encode()
    escaped = delimiters.escape is not None and delimiters.escape.encode() in data
    if escaped or delimiters.last_takes_rest or len(separator) > 1 or separator in b"\r\n" or looks_special(data):
        return None
    places = _places(encoding, wanted)
    last = max(places)
    fields = (
        pl.scan_csv(
            data,
            has_header=False,
            separator=delimiters.separators[0],
            quote_char=None,
            schema={str(place): pl.String for place in range(last + 1)},
            empty_string_is_null=False,
            truncate_ragged_lines=True,
            extra_columns="ignore",
            missing_columns="insert",
            raise_if_empty=False,
        )
        .select([str(place) for place in places])
        .collect()
    )
    if any(_can_be_empty(column.type) for column in wanted):
        fields = _null_missing_fields(fields, data, delimiters, last)
    return pl.DataFrame([parse_column(fields[str(place)], column, delimiters) for place, column in places.items()])


def encode(rows: pl.DataFrame, encoding: Encoding) -> pl.Series:
    delimiters = delimiters_of(encoding)
    fields = [format_field(pl.nth(place), column.type, delimiters) for place, column in enumerate(encoding.columns)]
    return rows.lazy().select(pl.concat_str(fields, separator=delimiters.separators[0])).collect().to_series()


def _places(encoding: Encoding, wanted: Sequence[Field]) -> dict[int, Field]:
    places = {column.name: place for place, column in enumerate(encoding.columns)}
    return {places[column.name]: column for column in wanted}


def _can_be_empty(hive_type: HiveType) -> bool:
    return types.is_text(hive_type) or types.is_complex(hive_type) or hive_type == types.BINARY


def _null_missing_fields(fields: pl.DataFrame, data: bytes, delimiters: Delimiters, last: int) -> pl.DataFrame:
    """The CSV reader gives '' for the fields that a short line lacks. Only lines that end up so are looked at again."""
    doubtful = (fields[str(last)] == "").arg_true()
    if not last or doubtful.is_empty():
        return fields
    found = split_lines(data)[doubtful].str.count_matches(delimiters.separators[0], literal=True)
    return pl.DataFrame([column.scatter(doubtful.filter(found < int(column.name)), None) for column in fields])
