"""A datetime: its milliseconds since 1970 in UTC, and the offset at which it is shown, in milliseconds too."""

from collections.abc import Callable
from contextvars import ContextVar

import polars as pl

from formats.conversion.conform import struct_where
from formats.values import time, zones
from formats.values.batches import deferred
from planner.pig.values.types import DATETIME

# Any cast may need it, so it is set while a statement is translated, and not handed down. Asking for it is slow.
DEFAULT_ZONE: ContextVar[Callable[[], str]] = ContextVar("DEFAULT_ZONE")

_MINUTE = 60_000
_ISO = (
    r"^(?<year>\d{4})(?:-(?<month>\d\d?)(?:-(?<day>\d\d?))?)?"
    r"(?:T(?:(?<hour>\d\d)(?::(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?)?)?"
    r"(?<zone>Z|(?<sign>[+-])(?<hours>\d\d)(?::?(?<minutes>\d\d))?)?)?$"
)


def default_zone() -> str:
    return DEFAULT_ZONE.get()()


def instant(moment: pl.Expr) -> pl.Expr:
    return moment.struct[0]


def offset(moment: pl.Expr) -> pl.Expr:
    return moment.struct[1]


def wall(moment: pl.Expr) -> pl.Expr:
    """What its clocks show, in milliseconds since 1970."""
    return instant(moment) + offset(moment)


def make(millis: pl.Expr, shift: pl.Expr) -> pl.Expr:
    return struct_where(millis.is_not_null(), {"millis": millis, "offset": shift})


def to_seconds(millis: pl.Expr) -> pl.Expr:
    return time.from_nanos(millis.cast(pl.Int128) * 1_000_000)


def to_millis(seconds: pl.Expr) -> pl.Expr:
    return (time.to_nanos(seconds) // 1_000_000).cast(pl.Int64)


def at_instant(millis: pl.Expr, zone: str) -> pl.Expr:
    def build(batch: pl.Expr) -> pl.Expr:
        return make(batch, to_millis(zones.to_zone(to_seconds(batch), zone)) - batch)

    return deferred(build, [millis], DATETIME.hive.dtype)


def at_wall(millis: pl.Expr, zone: str) -> pl.Expr:
    return at_instant(to_millis(zones.from_zone(to_seconds(millis), zone)), zone)


def offset_text(shift: pl.Expr, separator: str) -> pl.Expr:
    hours, minutes = (
        part.cast(pl.String).str.zfill(2) for part in (shift.abs() // _MINUTE // 60, shift.abs() // _MINUTE % 60)
    )
    return pl.when(shift < 0).then(pl.lit("-")).otherwise(pl.lit("+")) + hours + separator + minutes


def iso_text(moment: pl.Expr) -> pl.Expr:
    def build(batch: pl.Expr) -> pl.Expr:
        zone = pl.when(offset(batch) == 0).then(pl.lit("Z")).otherwise(offset_text(offset(batch), ":"))
        return wall(batch).cast(pl.Datetime("ms")).dt.strftime("%Y-%m-%dT%H:%M:%S%.3f") + zone

    return deferred(build, [moment], pl.String())


def parse_iso(text: pl.Expr, zone: str) -> pl.Expr:
    def build(parts: pl.Expr) -> pl.Expr:
        def part(name: str, missing: str = "00") -> pl.Expr:
            return parts.struct[name].fill_null(missing)

        day = [parts.struct["year"], part("month", "01").str.zfill(2), part("day", "01").str.zfill(2)]
        clock = [part("hour"), part("minute"), part("second"), part("fraction").str.pad_end(3, "0").str.head(3)]
        moment = pl.concat_str(*day, *clock, separator=" ").str.to_datetime(
            "%Y %m %d %H %M %S %3f", time_unit="ms", strict=False
        )
        millis = moment.to_physical()
        size = (part("hours").cast(pl.Int64) * 60 + part("minutes").cast(pl.Int64)) * _MINUTE
        shift = pl.when(part("sign") == "-").then(-size).otherwise(size)
        return (
            pl.when(parts.struct["zone"].is_null()).then(at_wall(millis, zone)).otherwise(make(millis - shift, shift))
        )

    return deferred(build, [text.str.extract_groups(_ISO.replace(r"\d", "[0-9]"))], DATETIME.hive.dtype)
