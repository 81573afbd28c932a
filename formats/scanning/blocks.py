"""Row groups and stripes: which to read, where to split between them, and what their statistics add up to."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from formats import types
from formats.interface import Condition
from formats.statistics import ColumnStatistics
from formats.types import DecimalType, HiveType

UNKNOWN = ColumnStatistics()


def split_between(offsets: Sequence[int], size: int, max_bytes: int) -> Iterator[int]:
    """Give split points at the starts of blocks, so that no split is empty."""
    start = 0
    yield start
    for offset, end in zip(offsets[1:], [*offsets[2:], size], strict=False):
        if end - start > max_bytes and start < offset < size:
            yield (start := offset)


def keeps_values(stored: HiveType, declared: HiveType) -> bool:
    """Say whether a file's column is read unchanged, so that its statistics hold for the table's."""
    if stored in types.INTEGERS and declared in types.INTEGERS:
        return types.INTEGERS.index(stored) <= types.INTEGERS.index(declared)
    if isinstance(stored, DecimalType) and isinstance(declared, DecimalType):
        return stored.scale == declared.scale and stored.precision <= declared.precision
    return stored == declared


def may_match(columns: Mapping[str, ColumnStatistics], rows: int, conditions: Iterable[Condition]) -> bool:
    return all(_may_hold(columns.get(condition.column, UNKNOWN), rows, condition) for condition in conditions)


def combine(parts: Sequence[tuple[ColumnStatistics, int]]) -> ColumnStatistics:
    """Add up what is certain of one column in several blocks, each given with its number of rows."""
    filled = [part for part, rows in parts if rows and part.nulls != rows]
    bounded = filled and all(part.low is not None and part.high is not None for part in filled)
    nulls = [part.nulls for part, rows in parts if rows]
    total = None if None in nulls else sum(count or 0 for count in nulls)
    if not bounded:
        return ColumnStatistics(nulls=total)
    low, high = min(part.low for part in filled), max(part.high for part in filled)
    apart = type(low) is int and is_clustered([part.high - part.low for part in filled], high - low)
    return ColumnStatistics(low, high, total, clustered=apart or any(part.clustered for part in filled))


def is_clustered(block_spans: Sequence[int], whole_span: int) -> bool:
    return sum(block_spans) < 0.7 * whole_span * len(block_spans)


def with_distinct(column: ColumnStatistics, hive_type: HiveType, rows: int, guess: float) -> ColumnStatistics:
    """Set the number of distinct values to a guess, which neither the rows nor the range may exceed."""
    limits = [guess, rows - (column.nulls or 0)]
    if column.low is not None and (hive_type in types.INTEGERS or hive_type == types.DATE):
        limits.append(column.high - column.low + 1)
    elif column.low is not None and isinstance(hive_type, DecimalType):
        limits.append(float(column.high - column.low) * 10**hive_type.scale + 1)
    return replace(column, distinct=float(max(1, min(limits))))


def _may_hold(column: ColumnStatistics, rows: int, condition: Condition) -> bool:
    if column.nulls == rows:
        return False
    low, high, value = column.low, column.high, condition.value
    if low is None or high is None or value is None:
        return True
    match condition.operator:
        case "in":
            return any(each is not None and low <= each <= high for each in value)
        case "=":
            return bool(low <= value <= high)
        case "<":
            return bool(low < value)
        case "<=":
            return bool(low <= value)
        case ">":
            return bool(high > value)
    return bool(high >= value)
