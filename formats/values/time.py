"""DATE and TIMESTAMP: between decimal seconds and Polars' own types, and to and from text.

Hive's parser is lenient, so that 2021-02-30 is the second of March and 25:00:00 is one in the next morning.
"""

from functools import cache, partial
from typing import Literal

import polars as pl

from formats.values.batches import map_span, over_batches, with_rest
from formats.values.decimals import scaled, wide
from formats.values.fixed_width import read_seconds
from formats.values.floats import BLANKS

NANOS_PER_SECOND = 10**9
SECONDS_PER_DAY = 86_400
SECONDS_PER_UNIT = {"day": SECONDS_PER_DAY, "hour": 3600, "minute": 60, "second": 1}
FIRST_DAY, LAST_DAY = -719_162, 2_932_896  # 0001-01-01 and 9999-12-31
DAYS_PER_ERA = 146_097  # the calendar repeats every 400 years
_NANOS_PER_UNIT = {"ms": 10**6, "us": 10**3, "ns": 1}
_DATE = r"(?P<year>-?[0-9]{1,6})-(?P<month>[0-9]{1,2})-(?P<day>[0-9]{1,2})"
_TIME = r"(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{1,2}):(?P<second>[0-9]{1,2})(?:\.(?P<fraction>[0-9]{1,9}))?"
_ISO = r"^([0-9]{4}-[0-9]{2}-[0-9]{2})[Tt]([01][0-9]|2[0-3])(:[0-5][0-9])(:[0-5][0-9](\.[0-9]{1,9})?)?$"
_USUAL_DATE, _USUAL_TIMESTAMP = "yyyy-MM-dd", "yyyy-MM-dd HH:mm:ss"

Unit = Literal["ms", "us", "ns"]


def to_nanos(seconds: pl.Expr) -> pl.Expr:
    """Int128."""
    return seconds.to_physical()


def from_nanos(nanos: pl.Expr) -> pl.Expr:
    return scaled(nanos.cast(pl.Int128), 9)


def whole_seconds(seconds: pl.Expr) -> pl.Expr:
    """Int64, rounded down."""
    return (to_nanos(seconds) // wide(NANOS_PER_SECOND)).cast(pl.Int64, strict=False)


def from_seconds(whole: pl.Expr) -> pl.Expr:
    return from_nanos(whole.cast(pl.Int128) * wide(NANOS_PER_SECOND))


def nanos_of_second(seconds: pl.Expr) -> pl.Expr:
    """Int32."""
    return (to_nanos(seconds) % wide(NANOS_PER_SECOND)).cast(pl.Int32)


def to_datetime(seconds: pl.Expr, unit: Unit = "us") -> pl.Expr:
    """Rounded down to the unit; null where the unit cannot hold it."""
    return (to_nanos(seconds) // wide(_NANOS_PER_UNIT[unit])).cast(pl.Int64, strict=False).cast(pl.Datetime(unit))


def from_datetime(moment: pl.Expr, unit: Unit = "us") -> pl.Expr:
    """`unit` is the one that `moment` has."""
    return from_nanos(moment.to_physical().cast(pl.Int128) * wide(_NANOS_PER_UNIT[unit]))


def to_date(seconds: pl.Expr) -> pl.Expr:
    days = to_nanos(seconds) // wide(SECONDS_PER_DAY * NANOS_PER_SECOND)
    return days.cast(pl.Int32, strict=False).cast(pl.Date)


def from_date(date: pl.Expr) -> pl.Expr:
    return from_nanos(date.to_physical().cast(pl.Int128) * wide(SECONDS_PER_DAY * NANOS_PER_SECOND))


def date_text(date: pl.Expr) -> pl.Expr:
    return over_batches(partial(map_span, _date_texts), [date.to_physical()], pl.String())


def _date_texts(days: pl.Series) -> pl.Series:
    if not days.is_between(FIRST_DAY, LAST_DAY).all():
        return pl.select(_distant_date_text(pl.lit(days))).to_series()
    return days.cast(pl.Int32).cast(pl.Date).cast(pl.String)


def _distant_date_text(days: pl.Expr) -> pl.Expr:
    """Java prints the year of the era, so 1 BC looks like AD 1, and a plus sign before a fifth digit."""
    days = days.cast(pl.Int64)
    near = (days % DAYS_PER_ERA).cast(pl.Int32).cast(pl.Date)
    year = near.dt.year() + days // DAYS_PER_ERA * 400
    shown = pl.when(year > 0).then(year).otherwise(1 - year)
    sign = pl.when(shown > 9999).then(pl.lit("+")).otherwise(pl.lit(""))
    return sign + shown.cast(pl.String).str.zfill(4) + near.dt.to_string("-%m-%d")


def timestamp_text(seconds: pl.Expr, least_fraction: str = "") -> pl.Expr:
    """`least_fraction` is what follows a whole second."""
    return over_batches(lambda batch: _timestamp_texts(batch, least_fraction), [seconds], pl.String())


def _timestamp_texts(seconds: pl.Series, least_fraction: str) -> pl.Series:
    whole, nanos = pl.select(whole=whole_seconds(pl.lit(seconds)), nanos=nanos_of_second(pl.lit(seconds)))
    minutes_texts, seconds_texts = _clock_texts()

    def up_to_minute(minutes: pl.Series) -> pl.Series:
        return map_span(_date_texts, minutes // 1440) + minutes_texts.gather(minutes % 1440)

    start = map_span(up_to_minute, whole // 60)
    if not nanos.max():
        return start + (seconds_texts + least_fraction).gather(whole % 60)
    fraction = "." + (pl.lit(nanos) + NANOS_PER_SECOND).cast(pl.String).str.slice(1).str.strip_chars_end("0")
    ending = pl.when(nanos != 0).then(fraction).otherwise(pl.lit(least_fraction))
    return pl.select(pl.concat_str(pl.lit(start), pl.lit(seconds_texts.gather(whole % 60)), ending)).to_series()


@cache
def _clock_texts() -> tuple[pl.Series, pl.Series]:
    minutes = [f" {hour:02}:{minute:02}:" for hour in range(24) for minute in range(60)]
    return pl.Series(minutes), pl.Series([f"{second:02}" for second in range(60)])


def _days(fields: pl.Expr) -> pl.Expr:
    year, month, day = (fields.struct[name].cast(pl.Int64) for name in ("year", "month", "day"))
    months = year * 12 + month - 1
    first = pl.date(months // 12 % 400 + 2000, months % 12 + 1, 1).to_physical()
    return first + (months // 4800 - 5) * DAYS_PER_ERA + day - 1


def parse_date(text: pl.Expr, stored: bool = False) -> pl.Expr:
    """Whatever follows a space is ignored. A cast also takes an ISO timestamp; the reader of `stored` text does not."""

    def parse_unusual(odd: pl.Series) -> pl.Series:
        bare = pl.lit(odd).str.strip_chars(BLANKS)
        fields = pl.select((bare if stored else _without_iso(bare)).str.extract_groups(f"^{_DATE}(?: |$)"))
        return fields.select(_days(pl.nth(0))).to_series()

    def parse(texts: pl.Series) -> pl.Series:
        days = read_seconds(texts, _USUAL_DATE) // SECONDS_PER_DAY
        if (longer := texts.str.len_bytes() > len(_USUAL_DATE)).any():
            days = days.set(longer & (texts.cast(pl.Binary).bin.get(len(_USUAL_DATE), null_on_oob=True) != 32), None)
        return with_rest(days, parse_unusual, texts).cast(pl.Int32).cast(pl.Date)

    return over_batches(parse, [text.cast(pl.String)], pl.Date())


def _without_iso(text: pl.Expr) -> pl.Expr:
    spaced = text.str.replace(_ISO, "${1} ${2}${3}${4}")
    return pl.when((spaced != text) & (text.str.len_bytes() == 16)).then(spaced + ":00").otherwise(spaced)


def parse_timestamp(text: pl.Expr, stored: bool = False) -> pl.Expr:
    """As CAST does or, if `stored`, as the stricter reader of text tables does."""

    def parse_unusual(odd: pl.Series) -> pl.Series:
        return _parse_unusual_timestamps(odd, stored)

    def parse(texts: pl.Series) -> pl.Series:
        texts = texts.alias("")  # Polars may take a column's name for a pattern
        nanos = pl.lit(read_seconds(texts, _USUAL_TIMESTAMP)).cast(pl.Int128) * wide(NANOS_PER_SECOND)
        if (texts.str.len_bytes() > len(_USUAL_TIMESTAMP)).any():
            rest = pl.lit(texts.str.slice(len(_USUAL_TIMESTAMP)))
            nanos += pl.when(rest.str.contains(r"^(\.[0-9]{1,9})?$")).then(_nanos(rest.str.slice(1)))
        return with_rest(pl.select(nanos).to_series(), parse_unusual, texts)

    return from_nanos(over_batches(parse, [text.cast(pl.String)], pl.Int128()))


def _nanos(fraction: pl.Expr) -> pl.Expr:
    return fraction.str.pad_end(9, "0").cast(pl.Int128, strict=False)


def _parse_unusual_timestamps(texts: pl.Series, stored: bool) -> pl.Series:
    text = pl.lit(texts).str.strip_chars(BLANKS)
    if stored:
        pattern = f"^{_DATE} {_TIME}$"
    else:
        # A cast drops digits past the ninth and any zone, and settles for the date when the rest makes no sense.
        text = text.str.replace(r"(\.[0-9]{9})[0-9]+", "${1}")
        zone = r"(?: ?(?:Z|(?:GMT|UTC?)?[+-][0-9]{1,2}(?::[0-9]{2}){1,2}|[A-Z][A-Za-z]+(?:/[A-Za-z_+0-9-]+)*))?"
        pattern = f"^{_DATE}(?:(?: {_TIME})?{zone}$| )"
    found, fields = pl.select(_without_iso(text).str.extract_groups(pattern)), pl.nth(0)
    hour, minute, second = (fields.struct[name].cast(pl.Int64).fill_null(0) for name in ("hour", "minute", "second"))
    whole = _days(fields) * SECONDS_PER_DAY + hour * 3600 + minute * 60 + second
    nanos = whole.cast(pl.Int128) * wide(NANOS_PER_SECOND) + _nanos(fields.struct["fraction"]).fill_null(0)
    return found.select(nanos).to_series()
