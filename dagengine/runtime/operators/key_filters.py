"""The keys of a join's one side, as a filter on a scan under the other."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from dagengine.runtime.operators.lookup import is_among, is_within
from dagengine.runtime.operators.ranges import is_whole
from formats.interface import Condition
from formats.statistics import ColumnStatistics
from formats.values.ranges import Range
from planner.plan.expressions import Column
from planner.plan.immutable import cached_property
from planner.plan.operators import JoinKey
from planner.tuning import Tuning


@dataclass(frozen=True, eq=False)
class KeyFilter:
    """The only values of a column that a later join can match."""

    column: Column
    edge: int
    keys: pl.Series
    values: ColumnStatistics  # of the column

    @cached_property
    def range(self) -> Range | None:
        return Range.of(self.keys) if is_whole(self.column) else None

    @cached_property
    def share(self) -> float:
        """Estimate the fraction of rows that pass. Repeated keys make it too high."""
        count, keys, low, high = float(len(self.keys)), self.range, self.values.low, self.values.high
        if keys and low is not None and high is not None:
            overlap = max(min(keys.high, high) - max(keys.low, low) + 1, 0)
            count = min(count * overlap / keys.span, overlap)
            return min(count / max(self.values.distinct or 1, 1), float(overlap / (high - low + 1)))
        return count / max(self.values.distinct or 1, 1)

    @property
    def is_run(self) -> bool:
        """Whether the keys look like consecutive numbers, which are the quickest to test for."""
        return self.range is not None and self.range.span == len(self.keys)

    def test(self, value: pl.Expr) -> pl.Expr:
        among = is_among(value, self.keys, self.range)
        skips_blocks = self.values.clustered and not self.is_run
        return is_within(value, self.range, self.keys.dtype) & among if self.range and skips_blocks else among

    def conditions(self) -> Iterator[Condition]:
        if self.range:
            yield Condition(self.column.name, ">=", self.range.low)
            yield Condition(self.column.name, "<=", self.range.high)

    def serves(self, edge: int, key: JoinKey) -> bool:
        return (self.edge, self.column, self.keys.name) == (edge, key.left, key.right.key)


def worthwhile(filters: Sequence[KeyFilter], tuning: Tuning, partitioning: Container[Column] = ()) -> list[KeyFilter]:
    """Return the filters that will drop enough rows, the most selective first."""
    kept = [each for each in filters if each.share <= tuning.key_filter_max_selectivity or each.column in partitioning]
    return sorted(kept, key=lambda each: each.share)
