"""LazySimpleSerDe: fields between one-byte delimiters, with a further delimiter for each level of nesting."""

from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from math import isfinite

import polars as pl

from formats import types
from formats.errors import StorageError
from formats.interface import Encoding
from formats.lines import looks_special, split_lines
from formats.registry import MULTI_DELIMIT_SERDES
from formats.serdes.charset import charset_of
from formats.serdes.delimiters import delimiters_of, levels
from formats.serdes.fields import as_null, format_field, hide_escaped, parse_fields, parse_nullable
from formats.types import Field, HiveType
from formats.values import utf8
from formats.values.time import FIRST_DAY, LAST_DAY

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
    if not delimiters.separators[0].isascii() and encoding.storage.serde not in MULTI_DELIMIT_SERDES:
        records = _expose_byte(records, delimiters.separators[0])
    records = hide_escaped(records, delimiters)
    if delimiters.last_takes_rest:
        fields = pl.nth(0).str.splitn(delimiters.separators[0], len(encoding.columns))
    else:
        fields = pl.nth(0).str.split_exact(delimiters.separators[0], max(places))
    columns = {f"field_{place}": column for place, column in places.items()}
    texts = records.to_frame().lazy().select(fields.struct.unnest()).select(list(columns))
    rows = parse_fields(texts, columns, delimiters)
    return pl.DataFrame([rows[name].alias(column.name) for name, column in columns.items()])


def decode_plain(data: bytes, encoding: Encoding, wanted: Sequence[Field], bulk: bool) -> pl.DataFrame | None:
    """Decode lines with Polars' CSV reader, which is quicker, or give None where it would split them wrongly."""
    delimiters = delimiters_of(encoding)
    separator = delimiters.separators[0].encode()
    escaped = delimiters.escape is not None and delimiters.escape.encode() in data
    if escaped or delimiters.last_takes_rest or len(separator) > 1 or separator in b"\r\n" or looks_special(data):
        return None
    places = _places(encoding, wanted)
    # Of the reader's own parsers, only that of floats agrees with Hive, as long as it gives finite numbers. The others
    # skip blanks, round ties to even and guess the order of a date's parts. It skips blanks before a float too, as
    # Hive does, so it cannot serve for a decimal, which they make NULL.
    if bulk and (typed := [place for place, column in places.items() if column.type in types.FLOATS]):
        with suppress(pl.exceptions.ComputeError):
            rows = _read_csv(data, encoding, places, typed, bulk)
            again = {place: places[place] for place in typed if not isfinite(rows[places[place].name].sum())}
            return rows.with_columns(_read_csv(data, encoding, again, [], bulk)) if again else rows
    return _read_csv(data, encoding, places, [], bulk)


def _read_csv(data: bytes, encoding: Encoding, places: dict[int, Field], typed: list[int], bulk: bool) -> pl.DataFrame:
    """The reader parses the floats at the `typed` places itself, and gives the other fields as text."""
    delimiters = delimiters_of(encoding)
    last = max(places)
    may_spell_null = delimiters.null and delimiters.null.encode()[:1] in data  # looking for it slows every field
    floats = {str(place): places[place].type.dtype for place in typed}
    texts = pl.scan_csv(
        data,
        has_header=False,
        separator=delimiters.separators[0],
        quote_char=None,
        schema={str(place): floats.get(str(place), pl.String) for place in range(last + 1)},
        null_values=dict.fromkeys(floats, delimiters.null) if may_spell_null and floats else None,
        empty_string_is_null=False,
        infer_schema_length=0,
        truncate_ragged_lines=True,
        extra_columns="ignore",
        missing_columns="insert",
        raise_if_empty=False,
    )
    # The reader gives '' for the fields that a short line lacks, so lines that end up so are looked at again.
    ambiguous = [place for place in places if place and _can_be_empty(encoding.columns[place].type)]
    is_empty = pl.col(str(last)).is_null() if last in typed else pl.col(str(last)) == ""
    texts = texts.select(*map(str, places), **({"short": is_empty} if ambiguous else {}))
    columns = {str(place): column for place, column in places.items() if place not in typed}
    if may_spell_null or not delimiters.null:
        texts = texts.with_columns(as_null(tuple(columns), delimiters.null))
    rows = parse_nullable(texts, columns, delimiters, bulk)
    if ambiguous and rows["short"].any():
        doubtful = rows["short"].arg_true()
        counts = split_lines(data)[doubtful].str.count_matches(delimiters.separators[0], literal=True)
        if (counts < max(ambiguous)).any():
            found = pl.repeat(last, rows.height, dtype=counts.dtype, eager=True).scatter(doubtful, counts)
            rows = rows.with_columns(pl.when(found >= place).then(str(place)) for place in ambiguous)
    return pl.DataFrame([rows[str(place)].alias(column.name) for place, column in places.items()])


def encode(rows: pl.DataFrame, encoding: Encoding) -> pl.Series:
    delimiters = delimiters_of(encoding)
    fields = [format_field(pl.nth(place), column.type, delimiters) for place, column in enumerate(encoding.columns)]
    return rows.lazy().select(pl.concat_str(fields, separator=delimiters.separators[0])).collect().to_series()


def encode_plain(rows: pl.DataFrame, encoding: Encoding) -> bytes | None:
    """Encode whole lines with Polars' CSV writer, which is quicker, or give None if it cannot take the delimiter."""
    delimiters = delimiters_of(encoding)
    if len(delimiters.separators[0].encode()) > 1:
        return None
    fields = [
        (pl.nth(place) if _prints_alike(values, column.type) else format_field(pl.nth(place), column.type, delimiters))
        for place, (values, column) in enumerate(zip(rows, encoding.columns, strict=True))
    ]
    buffer = BytesIO()
    rows.select(field.alias(str(place)) for place, field in enumerate(fields)).write_csv(
        buffer,
        include_header=False,
        separator=delimiters.separators[0],
        quote_style="never",
        null_value=delimiters.null,
    )
    return buffer.getvalue()


def _prints_alike(values: pl.Series, hive_type: HiveType) -> bool:
    if hive_type == types.DATE:
        return values.to_physical().is_between(FIRST_DAY, LAST_DAY).all()
    return hive_type in types.INTEGERS or isinstance(hive_type, types.DecimalType)


def _expose_byte(records: pl.Series, separator: str) -> pl.Series:
    """A delimiter above ASCII is one byte, at which Hive cuts even a character such as § in two."""
    byte = utf8.encode(separator)
    found = records.filter(records.cast(pl.Binary).bin.contains(byte)).str.extract_all(r"[^\x00-\x7f]").explode()
    cut = {
        each: separator.join(map(utf8.decode, utf8.encode(each).split(byte))) for each in found.drop_nulls().unique()
    }
    return records.str.replace_many(cut) if cut else records


def _places(encoding: Encoding, wanted: Sequence[Field]) -> dict[int, Field]:
    places = {column.name: place for place, column in enumerate(encoding.columns)}
    return {places[column.name]: column for column in wanted}


def _can_be_empty(hive_type: HiveType) -> bool:
    return types.is_text(hive_type) or types.is_complex(hive_type) or hive_type == types.BINARY
