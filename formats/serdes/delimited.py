"""LazySimpleSerDe: fields between one-byte delimiters, with a further delimiter for each level of nesting."""

from collections.abc import Sequence
from io import BytesIO

import polars as pl

from formats import types
from formats.errors import StorageError
from formats.interface import Encoding
from formats.serdes.delimiters import delimiters_of, levels, places_of
from formats.serdes.fields import format_field, hide_escaped, parse_fields
from formats.table import MULTI_DELIMIT_SERDES
from formats.types import Field, HiveType
from formats.values import utf8
from formats.values.time import FIRST_DAY, LAST_DAY

RECORD = pl.String()


def check(encoding: Encoding, writing: bool) -> None:
    available = len(delimiters_of(encoding).separators)
    for column in encoding.columns:
        if levels(column.type) >= available:
            raise StorageError(
                f"The column {column.name} nests deeper than the {available - 1} levels that its delimiters allow. "
                "Set the SerDe property hive.serialization.extend.additional.nesting.levels to true."
            )


def decode(records: pl.Series, encoding: Encoding, wanted: Sequence[Field]) -> pl.DataFrame:
    delimiters = delimiters_of(encoding)
    places = places_of(encoding, wanted)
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
