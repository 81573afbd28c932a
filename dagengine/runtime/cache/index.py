"""Indexes from a cached column's values to its rows. They use the cache memory that columns leave free."""

from collections import Counter, OrderedDict
from dataclasses import dataclass
from threading import RLock
from weakref import finalize

import polars as pl

from formats.values.ranges import Range, as_integers

_ROW_BITS = 32
_BUILDING_BYTES = 24  # for each row


@dataclass(frozen=True)
class RowIndex:
    low: int
    starts: pl.Series  # for each value from `low` up: where its rows start in `rows`
    rows: pl.Series

    @classmethod
    def of(cls, values: pl.Series, known: Range) -> "RowIndex":
        numbered = as_integers(values).to_frame("value").lazy().with_row_index("row").drop_nulls()
        packed = (pl.col("value").cast(pl.Int64) - known.low) * (1 << _ROW_BITS) + pl.col("row")
        ordered = numbered.select(packed).collect().to_series().sort()
        firsts = pl.int_range(0, known.span + 1 << _ROW_BITS, 1 << _ROW_BITS, eager=True)
        return cls(known.low, ordered.search_sorted(firsts, "left"), ordered.cast(pl.UInt32, wrap_numerical=True))

    @property
    def bytes(self) -> int:
        return 4 * (len(self.starts) + len(self.rows))

    def find(self, keys: pl.Series, most: float) -> pl.Series | None:
        """Return the rows that hold any of the keys, value by value, unless they are more than `most`."""
        key = pl.first().to_physical().cast(pl.Int64)
        slots = keys.to_frame().lazy().select(key).filter(key.is_between(self.low, self.low + len(self.starts) - 2))
        slot, starts = pl.first().unique().sort() - self.low, pl.lit(self.starts)
        ranges = slots.select(start=starts.gather(slot), end=starts.gather(slot + 1)).collect(engine="in-memory")
        if int(ranges["end"].sum()) - int(ranges["start"].sum()) > most:
            return None
        places = pl.int_ranges("start", "end", dtype=pl.UInt32).explode(empty_as_null=False)
        return self.rows.gather(ranges.select(places).to_series())


class Indexes:
    def __init__(self) -> None:
        self._lock = RLock()  # a column may be collected, and its index dropped, while this is held
        self._held: OrderedDict[int, RowIndex] = OrderedDict()  # by the values' id, the least recently used first
        self._uses: Counter[int] = Counter()  # how often an index was wanted
        self._max_bytes = 0.0
        self.are_eager = True  # built at their first use, as suits statements that repeat

    def of(self, values: pl.Series, known: Range, task_bytes: int, min_uses: int) -> RowIndex | None:
        """Return the column's index, building it if it fits. Evicting another could make two queries thrash."""
        with self._lock:
            if index := self._held.get(id(values)):
                self._held.move_to_end(id(values))
                return index
            if id(values) not in self._uses:
                finalize(values, self._drop, id(values))
            self._uses[id(values)] += 1
            if self._uses[id(values)] < min_uses and not self.are_eager:
                return None
            fits = self._bytes() + 4 * (len(values) + known.span) <= self._max_bytes
            if not fits or known.span > len(values) or len(values) * _BUILDING_BYTES > task_bytes:
                return None
            index = self._held[id(values)] = RowIndex.of(values, known)
            return index

    def fit(self, max_bytes: float) -> None:
        with self._lock:
            self._max_bytes = max_bytes
            while self._held and self._bytes() > max_bytes:
                self._held.popitem(last=False)

    def _bytes(self) -> int:
        return sum(index.bytes for index in list(self._held.values()))

    def _drop(self, key: int) -> None:
        with self._lock:
            self._held.pop(key, None)
            del self._uses[key]


INDEXES = Indexes()
