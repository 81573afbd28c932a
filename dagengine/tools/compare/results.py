"""What a comparison found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import sqrt
from statistics import median

from dagengine.tools.compare.answers import Agreement
from dagengine.tools.variants import variant_name
from planner.physical.record import Counters, RunRecord


@dataclass(eq=False)
class Side:
    """One query under one choice of settings."""

    settings: Mapping[str, str]
    rows: int = 0
    counted: Counters | None = None  # of the warm-up, if it counted batches
    peak_memory: int | None = None  # bytes, of a whole process
    runs: list[tuple[float, RunRecord]] = field(default_factory=list)  # seconds for the statement, planning included
    mr_without: tuple[str, ...] = ()  # for a point on the way from mr to tez

    @property
    def name(self) -> str:
        return variant_name(self.settings)

    @property
    def seconds(self) -> list[float]:
        return [seconds for seconds, _ in self.runs]

    @property
    def median(self) -> float:
        return median(self.seconds)

    @property
    def record(self) -> RunRecord:
        """The run that took the median time."""
        return min(self.runs, key=lambda run: abs(run[0] - self.median))[1]

    @property
    def seconds_per_row(self) -> float | None:
        """Over the rows that the scans gave."""
        return self.median / self.counted.batch_rows if self.counted and self.counted.batch_rows else None


@dataclass(frozen=True)
class WaterfallStep:
    """One difference between mr and tez."""

    name: str
    before: Side
    after: Side

    @property
    def applies(self) -> bool:
        return self.before is not self.after

    @property
    def saving(self) -> float:
        return self.before.median - self.after.median

    @property
    def is_clear(self) -> bool:
        """Mann and Whitney's rank test at 5%, which one slow run does not upset."""
        before, after = self.before.seconds, self.after.seconds
        pairs = len(before) * len(after)
        agreeing = sum((first - second) * self.saving > 0 for first in before for second in after)
        return agreeing - pairs / 2 > 1.96 * sqrt(pairs * (len(before) + len(after) + 1) / 12)


@dataclass(frozen=True)
class Comparison:
    sql: str
    line: int
    sides: list[Side]
    agreement: Agreement
    without_effect: Sequence[str] = ()  # the varied settings that make no difference to the statement
    has_effect: bool = True  # whether any of them makes one
    waterfall: Sequence[WaterfallStep] = ()  # when the sides are mr and tez

    @property
    def fastest(self) -> Side:
        return min(self.sides, key=lambda side: side.median)

    @property
    def slowest(self) -> Side:
        return max(reversed(self.sides), key=lambda side: side.median)

    @property
    def winner(self) -> Side | None:
        """The fastest side, if it ran several times and each of its runs beat each of the slowest side's."""
        fast, slow = self.fastest, self.slowest
        return fast if self.has_effect and len(fast.runs) > 1 and max(fast.seconds) < min(slow.seconds) else None
