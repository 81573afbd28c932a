"""Encodes with Arrow the columns that Polars would not lay out as Hive does."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from formats.conversion.arrow import to_arrow
from formats.types import Field
from formats.values.time import NANOS_PER_SECOND, SECONDS_PER_DAY, to_date

_JULIAN_1970 = 2_440_588
_NANOS_PER_DAY = SECONDS_PER_DAY * NANOS_PER_SECOND
_INT96 = np.dtype([("nanos", "<i8"), ("day", "<i4")])


def write_with_arrow(batch: pl.DataFrame, columns: Sequence[Field], codec: str, file: BytesIO) -> None:
    table = to_arrow(batch, columns, _int96)
    pq.write_table(
        table,
        file,
        row_group_size=max(batch.height, 1),
        compression=codec.replace("uncompressed", "none"),
        version="1.0",
        store_schema=False,
        write_statistics=_ordered_leaves(table.schema),
        dictionary_pagesize_limit=1 << 18,
    )


def _int96(values: pl.Series) -> Any:
    """Arrow's own INT96 has either nanoseconds or all years. So these are twelve plain bytes, to be relabelled."""
    since_1970 = values.to_physical().cast(pl.Int64, strict=False)
    if since_1970.null_count() == values.null_count():
        nanos = since_1970.fill_null(0).to_numpy()
        days = nanos // _NANOS_PER_DAY
    else:  # before 1677 or after 2262, which takes slower arithmetic
        nanos = values.to_physical().cast(pl.Int64, wrap_numerical=True).fill_null(0).to_numpy()
        days = values.to_frame().select(to_date(pl.nth(0)).cast(pl.Int64).fill_null(0)).to_series().to_numpy()
    packed = np.empty(len(values), _INT96)
    packed["day"] = days + _JULIAN_1970
    packed["nanos"] = nanos - days * _NANOS_PER_DAY  # both may wrap around, and alike
    validity = pa.py_buffer(np.packbits(values.is_not_null().to_numpy(), bitorder="little"))
    return pa.Array.from_buffers(pa.binary(12), len(values), [validity, pa.py_buffer(packed.view(np.uint8))])


def _ordered_leaves(schema: Any) -> list[str]:
    """Name the leaves that may have statistics, which INT96 may not."""
    buffer = BytesIO()
    pq.write_metadata(schema, buffer)
    return [leaf.path for leaf in pq.read_metadata(buffer).schema if leaf.length != 12 or leaf.precision > 0]
