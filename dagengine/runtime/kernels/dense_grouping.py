"""GROUP BY in a dense table, for as long as the rows' keys and values allow it.

The keys' ranges come from the rows themselves. So any input will do, and wrong statistics cannot mislead it.
"""

from collections.abc import Iterator, Sequence
from math import prod
from threading import Lock
from typing import TYPE_CHECKING

import polars as pl

from dagengine.runtime.kernels.layout import Kind, Layout, Total, slot_bytes
from dagengine.runtime.kernels.vectors import INT64_LIMIT, Dictionary, Vector
from formats.types import DOUBLE, DecimalType
from formats.values.ranges import Range
from formats.values.sizes import size_of
from planner.plan.expressions import AggregateCall, Column
from planner.plan.operators import Aggregate
from planner.tuning import Tuning

if TYPE_CHECKING:
    from dagengine.runtime.kernels.dense_table import DenseTable

KINDS: dict[str, Kind] = {"count": "count", "sum": "sum", "$sum0": "sum", "min": "min", "max": "max"}
_GROWTH_ALLOWANCE = 4  # a table grows with room to spare, and to leave it midway costs a merge


class DenseGrouping:
    """Polars' threads pass their batches through `absorb`, and get back the rows that must be hashed instead."""

    def __init__(self, node: Aggregate, expected_rows: int, max_bytes: int, tuning: Tuning) -> None:
        self._keys, self._calls = keys, calls = node.keys, node.aggregates
        self._expected_rows, self._max_bytes, self._tuning = expected_rows, max_bytes, tuning
        self._values = list(dict.fromkeys(column for call in calls.values() for column in call.columns))
        self._totals = [self._total(call) for call in calls.values()]
        self._dictionaries = {key: Dictionary() for key in keys if key.type.dtype == pl.String}
        # A DECIMAL's sum must not wrap around, so this adds up the most that each could have reached.
        self._sum_bounds = {
            total.column: 0
            for total, call in zip(self._totals, calls.values(), strict=True)
            if total.kind == "sum" and total.column is not None and isinstance(call.type, DecimalType)
        }
        self._lock = Lock()
        self._table: DenseTable | None = None
        self._waiting: list[pl.DataFrame] = []
        self._waiting_bytes = self._rows_seen = 0
        self._next_try = tuning.dense_min_rows  # in rows seen
        self._gave_up = False

    def _total(self, call: AggregateCall) -> Total:
        column = next(map(self._values.index, call.columns), None)
        return Total(KINDS[call.name], column, call.type == DOUBLE)

    def absorb(self, batch: pl.DataFrame) -> pl.DataFrame:
        if self._gave_up and not self._waiting:
            return batch
        with self._lock:
            self._wait(batch)
            self._rows_seen += batch.height
            if self._rows_seen < self._next_try and not self._gave_up:
                return batch.clear()
            self._next_try = self._rows_seen + self._tuning.dense_batch_rows
            taken, self._waiting, self._waiting_bytes = self._waiting, [], 0
        rows = pl.concat(taken)
        return rows.clear() if not self._gave_up and self._take(rows) else rows

    def _wait(self, rows: pl.DataFrame) -> None:
        self._waiting.append(rows)
        self._waiting_bytes += size_of(rows)
        if self._waiting_bytes > self._max_bytes:
            self._give_up()

    def finish(self) -> list[pl.DataFrame]:
        """Return the last rows that must be hashed."""
        if self._table and self._waiting and not self._gave_up:
            rows, self._waiting, self._waiting_bytes = pl.concat(self._waiting), [], 0
            if not self._take(rows):
                return [rows]
        return self._waiting

    @property
    def has_groups(self) -> bool:
        return self._table is not None

    def _take(self, rows: pl.DataFrame) -> bool:
        """Add the rows to the table, or keep them until enough have come to be worth a larger one, or give up."""
        if not rows.height:
            return True
        if (keys := self._key_vectors(rows)) is None:
            return self._give_up()
        layout = self._table.layout.covering(keys) if self._table else Layout.around([key.range for key in keys])
        size = layout.size * slot_bytes(self._totals)
        # Fresh memory is costly, so it takes so many rows to repay the table.
        needed_rows = size // (self._tuning.dense_bytes_per_row * (_GROWTH_ALLOWANCE if self._table else 1))
        if size > self._max_bytes or not layout.is_addressable:
            return self._give_up()
        if needed_rows <= self._rows_seen:
            return self._add(rows, keys, layout)
        if self._table or needed_rows > self._expected_rows or _is_spreading(keys):
            return self._give_up()
        with self._lock:
            self._wait(rows)
            self._next_try = needed_rows + needed_rows // 8
        return True

    def _key_vectors(self, rows: pl.DataFrame) -> list[Vector] | None:
        """Return None if hashing these keys is faster."""
        keys = {key: Vector(_physical(rows[key.key])) for key in self._keys if key not in self._dictionaries}
        if not self._table and self._hashes_fast(list(keys.values()), rows.height):
            return None
        for key, dictionary in self._dictionaries.items():
            keys[key] = Vector(dictionary.encode(rows, key.key))
            if keys[key].range.high > self._tuning.dense_max_strings:
                return None
        return [keys[key] for key in self._keys]

    def _hashes_fast(self, keys: Sequence[Vector], rows: int) -> bool:
        """Polars keeps recent groups in a small table, which serves it if they are few or their rows come in runs."""
        recent = self._tuning.dense_min_groups
        in_all, nearby = (prod(key.estimate_distinct(first) for key in keys) for first in (rows, recent))
        return in_all < recent or nearby * self._tuning.dense_max_run_rows < recent

    def _add(self, rows: pl.DataFrame, keys: Sequence[Vector], layout: Layout) -> bool:
        from dagengine.runtime.kernels.dense_table import DenseTable, Operands

        values = [Vector(_physical(rows[column.key])) for column in self._values]
        read = (values[total.column] for total in self._totals if total.column is not None and total.kind != "count")
        if any(each.series.dtype == pl.Int128 and each.magnitude >= INT64_LIMIT for each in read):
            return self._give_up()
        bounds = {place: values[place].magnitude * rows.height for place in self._sum_bounds}
        slots, operands = layout.slots(keys), Operands.of(self._totals, values)
        with self._lock:
            if self._table is None or self._table.layout.covering(keys) == layout:
                bounds = {place: bound + self._sum_bounds[place] for place, bound in bounds.items()}
                if max(bounds.values(), default=0) >= INT64_LIMIT:
                    return self._give_up()
                self._sum_bounds, self._table = bounds, self._table or DenseTable(self._totals, layout)
                if self._table.layout != layout:
                    self._table.grow(layout)
                self._table.add(slots, rows.height, operands)
                return True
        return self._take(rows)  # another thread has changed the layout

    def _give_up(self) -> bool:
        self._gave_up = True
        return False

    def groups(self, of_no_values: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Yield the table's groups. `of_no_values` has what each aggregate gives for a group of NULLs."""
        assert self._table
        strings = {key: dictionary.strings() for key, dictionary in self._dictionaries.items()}
        columns = [*self._keys, *self._calls]
        exprs = []
        for column in columns:
            numbers = pl.col(column.key)
            expr = pl.lit(strings[column]).gather(numbers) if column in strings else _typed(numbers, column)
            if column in self._calls and not of_no_values[column.key].has_nulls():
                expr = expr.fill_null(pl.lit(of_no_values[column.key]).first())
            exprs.append(expr.alias(column.key))
        for batch in self._table.groups():
            yield pl.DataFrame({column.key: each for column, each in zip(columns, batch, strict=True)}).select(exprs)


def _is_spreading(keys: Sequence[Vector]) -> bool:
    """Whether the later rows widen the keys' ranges, as dates in order do. More rows would then be no denser."""
    earlier = prod(Range.of(key.series.head(len(key.series) // 2)).span for key in keys)
    return 4 * prod(key.range.span for key in keys) > 5 * earlier


def _physical(values: pl.Series) -> pl.Series:
    if values.dtype.is_decimal():
        return values.to_physical()
    return values.cast(pl.Int32) if values.dtype in (pl.Date, pl.Boolean) else values


def _typed(numbers: pl.Expr, column: Column) -> pl.Expr:
    dtype = column.type.dtype
    return (
        numbers.cast(pl.Int128, wrap_numerical=True).reinterpret(dtype=dtype)
        if dtype.is_decimal()
        else numbers.cast(dtype)
    )
