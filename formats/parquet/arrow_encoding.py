"""Encodes nested columns with Arrow, since Polars would not lay out their values as Hive does."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from formats.conversion.arrow import to_arrow
from formats.parquet.fixed_length import int96
from formats.types import Field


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
    packed = int96(values.to_physical().fill_null(0))
    validity = pa.py_buffer(np.packbits(values.is_not_null().to_numpy(), bitorder="little"))
    return pa.Array.from_buffers(pa.binary(12), len(values), [validity, pa.py_buffer(packed)])


def _ordered_leaves(schema: Any) -> list[str]:
    """Name the leaves that may have statistics, which INT96 may not."""
    buffer = BytesIO()
    pq.write_metadata(schema, buffer)
    return [leaf.path for leaf in pq.read_metadata(buffer).schema if leaf.length != 12 or leaf.precision > 0]
