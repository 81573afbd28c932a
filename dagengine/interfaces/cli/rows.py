"""A result's rows as the lines that Hive's CLI prints."""

from collections.abc import Iterator

import polars as pl

from dagengine.runtime.result import Result
from formats.types import STRING
from formats.values.display import display, format_rows

_FIRST_ROWS = 1024
_MOST_ROWS = 1 << 18


def format_batch(batch: pl.DataFrame, result: Result, escape_newlines: bool) -> Iterator[bytes]:
    """Yield whole lines. A large batch goes in pieces, the first small, so that `head` need not wait for it all."""
    types = [column.type for column in result.columns]
    if escape_newlines:
        breaks = {"\r": "\\r", "\n": "\\n"}
        cells = [display(pl.nth(i), kind).str.replace_many(breaks).alias(str(i)) for i, kind in enumerate(types)]
        batch, types = batch.select(cells), [STRING] * len(types)
    start, size = 0, _FIRST_ROWS if batch.height > _MOST_ROWS else _MOST_ROWS
    while start < batch.height:
        yield format_rows(batch.slice(start, size), types)
        start, size = start + size, _MOST_ROWS
