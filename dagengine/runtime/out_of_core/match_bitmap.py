"""Which rows of an outer join have had a match. It is apart from the joins so that only they import NumPy."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dagengine.runtime.out_of_core.context import Batches, Rows, numbered
from formats.types import BIGINT
from planner.physical.operators import EdgeInput
from planner.plan.expressions import Column


class MatchBitmap:
    """Numbers the rows of one side, and keeps a bit for each that says whether it has had a match."""

    def __init__(self, rows: Rows) -> None:
        self._number = number = Column("row", BIGINT)
        self._bits = np.zeros(sum(batch.height for batch in rows) // 8 + 1, np.uint8)
        self.rows = replace(rows, columns=(*rows.columns, number), read=partial(numbered, rows, number))
        self.input = EdgeInput(0, self.rows.columns)

    def mark(self, matches: pl.DataFrame) -> pl.DataFrame:
        np.bitwise_or.at(self._bits, *self._places(matches))
        return matches

    def unmatched(self) -> Batches:
        for batch in self.rows:
            bytes_, masks = self._places(batch)
            yield batch.filter(self._bits[bytes_] & masks == 0)

    def _places(self, batch: pl.DataFrame) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
        numbers = batch[self._number.key].to_numpy()
        return numbers >> 3, (1 << (numbers & 7)).astype(np.uint8)
