"""LazyBinarySerDe: each record is a binary struct."""

from collections.abc import Sequence

import polars as pl

from formats.binary import cells
from formats.conversion.arrow import plain_array
from formats.conversion.conform import refuse_types
from formats.hadoop.binary_reading import decode_values, locate_members
from formats.hadoop.binary_writing import encode_members
from formats.hadoop.writables import Buffer
from formats.interface import Encoding
from formats.types import VOID, Field

RECORD = pl.Binary()


def check(encoding: Encoding, writing: bool) -> None:
    refuse_types(encoding.columns, "LazyBinarySerDe", VOID)


def decode(records: pl.Series, encoding: Encoding, wanted: Sequence[Field]) -> pl.DataFrame:
    array = plain_array(records)
    buffer, bounds = Buffer(cells.to_bytes(array)), cells.offsets(array) - cells.offsets(array)[0]
    places = [encoding.columns.index(column) for column in wanted]
    stored = [column.type for column in encoding.columns[: max(places) + 1]]
    found = locate_members(buffer, bounds[:-1], bounds[1:], stored)
    return pl.DataFrame(
        {encoding.columns[place].name: decode_values(buffer, found[place], stored[place]) for place in places}
    )


def encode(rows: pl.DataFrame, encoding: Encoding) -> pl.Series:
    return pl.Series(encode_members(rows.get_columns(), [column.type for column in encoding.columns]))
