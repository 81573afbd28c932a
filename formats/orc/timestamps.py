"""Makes Arrow read ORC timestamps around 1970 as Java does.

Writers round negative seconds towards zero, and readers take one off again. Java does that for a negative instant,
and Arrow for a negative wall-clock time, so they differ between the two new years.
"""

from datetime import datetime
from functools import cache
from typing import Any

from formats.values.zones import fixed_offset


@cache
def offset_in_1970(zone: str) -> int:
    if (offset := fixed_offset(zone)) is not None:
        return offset
    from zoneinfo import ZoneInfo

    return int(-datetime(1970, 1, 1, tzinfo=ZoneInfo(zone)).timestamp())


def correct(nanos: Any, offset: int) -> Any:
    """Take nanoseconds since 1970 in the writer's zone."""
    seconds, fraction = divmod(nanos, 10**9)
    first, end, step = (offset - 1, -1, 10**9) if offset < 0 else (0, offset, -(10**9))
    return nanos + step * ((first <= seconds) & (seconds < end) & (fraction >= 10**6))
