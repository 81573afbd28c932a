"""What an ORC file's statistics say for certain. The checks include those of ORC's Java reader."""

from functools import lru_cache

from pyorc import WriterVersion

from formats import types
from formats.layout import DataFile
from formats.orc.footer import nested_types, read_footer
from formats.orc.recorded import CPP, JAVA, Recorded, Tail, read_tail, recorded
from formats.scanning.blocks import UNKNOWN
from formats.statistics import ColumnStatistics
from formats.types import DecimalType, HiveType, MapType

_DAY = 86_400
_SHORT_DECIMAL_DIGITS = 18


@lru_cache(maxsize=1 << 16)
def read_statistics(file: DataFile, name: str, stripe: int | None = None) -> ColumnStatistics:
    """Describe a column of the file, or of one stripe. The bounds of strings and timestamps may be loose."""
    footer, tail = read_footer(file), read_tail(file)
    stored = footer.columns[name]
    # Before HIVE-8732 the maxima were wrong, and strings were compared as UTF-16.
    if tail.version == WriterVersion.ORIGINAL or not (found := gathered(file, footer.ids[name].start, stripe)):
        return UNKNOWN
    nulls = (footer.rows if stripe is None else footer.stripe_rows[stripe]) - found.values
    if nulls < 0 or found.has_null not in (None, nulls > 0) or not (found.values or found.has_null):
        return UNKNOWN
    if isinstance(stored, DecimalType) and tail.version < WriterVersion.HIVE_13083:
        return UNKNOWN  # such a writer could lose track of which decimals are NULL
    low, high = found.low, found.high
    if low is None or high is None or not _has_sound_bounds(stored, tail) or low > high:
        return ColumnStatistics(nulls=nulls)
    if stored == types.TIMESTAMP:  # recorded to the millisecond, and by some writers in another zone than the values
        low, high = low - _DAY, high + _DAY
    elif stored == types.STRING:  # the C++ writer compares strings only as far as their first NUL
        low, high = low.partition("\0")[0], high.partition("\0")[0] + "\1" * ("\0" in high)
    return ColumnStatistics(low, high, nulls)


def gathered(file: DataFile, column_id: int, stripe: int | None = None) -> Recorded | None:
    """Give what is recorded, unless the writer gathered nothing and left zeros, as Java does without an index."""
    return recorded(file, column_id, stripe) if _has_gathered(file, stripe) else None


@lru_cache(maxsize=1 << 12)
def may_have_null_keys(file: DataFile, name: str) -> bool:
    """Say whether a column may hold a map with a NULL key, at any depth."""
    footer = read_footer(file)
    types_by_id = zip(footer.ids[name], nested_types(footer.columns[name]), strict=True)
    keys = (gathered(file, column_id + 1) for column_id, each in types_by_id if isinstance(each, MapType))
    # Presto does not say, and has no such maps. Hive did not say before version 1.1.
    return any(not key or key.has_null or (key.has_null is None and read_tail(file).writer == JAVA) for key in keys)


@lru_cache(maxsize=1 << 12)
def _has_gathered(file: DataFile, stripe: int | None) -> bool:
    footer, tail = read_footer(file), read_tail(file)
    if footer.bare or not (tail.stride or tail.writer == CPP) or not (root := recorded(file, 0, stripe)):
        return False
    return root.values == (footer.rows if stripe is None else footer.stripe_rows[stripe])


def _has_sound_bounds(stored: HiveType, tail: Tail) -> bool:
    """Floats have none, because of NaN, and neither has CHAR, because writers differ on its padding."""
    if stored == types.TIMESTAMP:  # before ORC-135 the bounds were in the writer's zone
        return tail.version >= WriterVersion.ORC_135
    if isinstance(stored, DecimalType):  # ORC-517: one Java writer gets the bounds of short decimals wrong
        return (tail.writer, tail.version) != (JAVA, WriterVersion.ORC_135) or stored.precision > _SHORT_DECIMAL_DIGITS
    return stored in types.INTEGERS or stored in (types.DATE, types.STRING)
