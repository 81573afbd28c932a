"""Moves timestamps between UTC and a zone's wall clock. A zone is a name from the tz database, or an offset."""

import re
from functools import cache

import polars as pl

from formats.types import SECONDS
from formats.values import time
from formats.values.batches import deferred, except_where, over_distinct
from formats.values.floats import BLANKS

_END_OF_RULES = 4_102_444_800  # 2100-01-01: Polars knows no summer time after it
_ZONED = r"^([0-9]{4}-[0-9]{2}-[0-9]{2}(?: [0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?)?) ?([A-Za-z+-].*)?$"


def fixed_offset(zone: str) -> int | None:
    """The seconds east of UTC for a zone such as UTC, +08:00 or GMT-5; None for a region."""
    if zone in ("UTC", "GMT", "UT", "Z", "Etc/UTC"):
        return 0
    if parts := re.fullmatch(r"(?:GMT|UTC?)?([+-])(\d{1,2})(?::?(\d\d))?(?::?(\d\d))?", zone):
        size = int(parts[2]) * 3600 + int(parts[3] or 0) * 60 + int(parts[4] or 0)
        return -size if parts[1] == "-" else size
    return None


def to_zone(instant: pl.Expr, zone: str) -> pl.Expr:
    """What the zone's clocks show at an instant."""
    if (offset := fixed_offset(zone)) is not None:
        return instant + time.from_seconds(pl.lit(offset)) if offset else instant
    return instant + time.from_seconds(_offset(time.whole_seconds(instant), zone))


def from_zone(wall: pl.Expr, zone: str) -> pl.Expr:
    """The instant at which the zone's clocks show a time. Around a change of the clocks, the earlier offset holds."""
    if (offset := fixed_offset(zone)) is not None:
        return wall - time.from_seconds(pl.lit(offset)) if offset else wall

    def at_a_change(whole: pl.Expr, before: pl.Expr, after: pl.Expr) -> pl.Expr:
        changed = (_offset(whole - before, zone) != before) & (_offset(whole - after, zone) == after)
        return pl.when(changed).then(after).otherwise(before)

    def offset_of_wall(whole: pl.Expr, before: pl.Expr, after: pl.Expr) -> pl.Expr:
        return except_where(before != after, at_a_change, [whole, before, after], before, pl.Int64())

    def around(whole: pl.Expr) -> pl.Expr:
        offsets = (_offset(whole + days * time.SECONDS_PER_DAY, zone) for days in (-1, 1))
        return deferred(offset_of_wall, [whole, *offsets], pl.Int64())

    return wall - time.from_seconds(deferred(around, [time.whole_seconds(wall)], pl.Int64()))


def _offset(whole: pl.Expr, zone: str) -> pl.Expr:
    known = except_where(whole >= _END_OF_RULES, _in_a_like_year, [whole], whole, pl.Int64())
    millis = known.clip(time.FIRST_DAY * time.SECONDS_PER_DAY) * 1000
    local = millis.cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(zone).dt.replace_time_zone(None)
    return (local.to_physical() - millis) // 1000


def _in_a_like_year(whole: pl.Expr) -> pl.Expr:
    near = whole % (time.DAYS_PER_ERA * time.SECONDS_PER_DAY)
    year = (near * 1000).cast(pl.Datetime("ms")).dt.year()
    return near + year.replace_strict(_days_to_a_like_year(), return_dtype=pl.Int64) * time.SECONDS_PER_DAY


@cache
def _days_to_a_like_year() -> dict[int, int]:
    """From each year of one era to a year before 2100 with the same calendar."""
    from calendar import isleap
    from datetime import date

    def calendar(year: int) -> tuple[bool, int]:
        return isleap(year), date(year, 1, 1).weekday()

    like = {calendar(year): year for year in range(2060, 2100)}
    return {year: (date(like[calendar(year)], 1, 1) - date(year, 1, 1)).days for year in range(1970, 2371)}


def zoned_text(instant: pl.Expr, zone: str) -> pl.Expr:
    return time.timestamp_text(to_zone(instant, zone), ".0") + f" {zone}"


def parse_zoned(text: pl.Expr, zone: str) -> pl.Expr:
    """Text that names no zone is in `zone`."""
    parts = text.str.strip_chars(BLANKS).str.extract_groups(_ZONED)
    wall, named = time.parse_timestamp(parts.struct[0]), parts.struct[1]

    def from_named_zone(wall: pl.Expr, named: pl.Expr) -> pl.Expr:
        return wall - time.from_seconds(over_distinct(_offset_of_wall, [time.whole_seconds(wall), named], pl.Int64()))

    return except_where(named.is_not_null(), from_named_zone, [wall, named], from_zone(wall, zone), SECONDS)


def _offset_of_wall(whole: int, zone: str) -> int | None:
    from datetime import datetime, timedelta
    from zoneinfo import ZoneInfo

    if (offset := fixed_offset(zone)) is not None:
        return offset
    try:
        wall = datetime(1970, 1, 1, tzinfo=ZoneInfo(zone)) + timedelta(seconds=whole)
    except (KeyError, ValueError, OSError, OverflowError):
        return None
    return int((wall.utcoffset() or timedelta()).total_seconds())
