"""Moving a timestamp between UTC and a named zone."""

import re
from functools import lru_cache

import polars as pl

from formats.types import SECONDS, TIMESTAMP
from formats.values.zones import from_zone, to_zone
from planner.functions.signatures import loose, maybe_constant, scalar
from planner.functions.text.parameters import AS_TEXT, for_each_option, options_vary

_ABBREVIATIONS = {
    "ACT": "Australia/Darwin",
    "AET": "Australia/Sydney",
    "AGT": "America/Argentina/Buenos_Aires",
    "ART": "Africa/Cairo",
    "AST": "America/Anchorage",
    "BET": "America/Sao_Paulo",
    "BST": "Asia/Dhaka",
    "CAT": "Africa/Harare",
    "CNT": "America/St_Johns",
    "CST": "America/Chicago",
    "CTT": "Asia/Shanghai",
    "EAT": "Africa/Addis_Ababa",
    "ECT": "Europe/Paris",
    "EST": "-05:00",
    "HST": "-10:00",
    "IET": "America/Indiana/Indianapolis",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
    "MIT": "Pacific/Apia",
    "MST": "-07:00",
    "NET": "Asia/Yerevan",
    "NST": "Pacific/Auckland",
    "PLT": "Asia/Karachi",
    "PNT": "America/Phoenix",
    "PRT": "America/Puerto_Rico",
    "PST": "America/Los_Angeles",
    "SST": "Pacific/Guadalcanal",
    "VST": "Asia/Ho_Chi_Minh",
}


@lru_cache(maxsize=1024)
def _java_zone(name: str) -> str:
    """As TimeZone.getTimeZone, which takes any name that it does not know, even +08:00, for UTC."""
    if name in _ABBREVIATIONS or re.fullmatch(r"GMT[+-]([01]?[0-9]|2[0-3])(:?[0-5][0-9])?", name):
        return _ABBREVIATIONS.get(name, name)
    if not re.match(r"[A-Z]", name):
        return "UTC"
    try:
        pl.Series(dtype=pl.Datetime).dt.convert_time_zone(name)
    except pl.exceptions.ComputeError:
        return "UTC"
    return name


@scalar("from_utc_timestamp", loose(TIMESTAMP), maybe_constant(AS_TEXT), returns=TIMESTAMP, in_python=options_vary)
def from_utc_timestamp(moment: pl.Expr, zone: str | pl.Expr) -> pl.Expr:
    """from_utc_timestamp(timestamp, zone) - What the zone's clocks show at that time in UTC.

    > from_utc_timestamp('2024-07-30 12:00:00', 'America/New_York')
    2024-07-30 08:00:00
    """
    return for_each_option(lambda moment, zone: to_zone(moment, _java_zone(zone)), [moment], [zone], SECONDS)


@scalar("to_utc_timestamp", loose(TIMESTAMP), maybe_constant(AS_TEXT), returns=TIMESTAMP, in_python=options_vary)
def to_utc_timestamp(moment: pl.Expr, zone: str | pl.Expr) -> pl.Expr:
    """to_utc_timestamp(timestamp, zone) - The time in UTC at which the zone's clocks show that time.

    > to_utc_timestamp('2024-07-30 12:00:00', 'GMT+5:30')
    2024-07-30 06:30:00
    """
    return for_each_option(lambda moment, zone: from_zone(moment, _java_zone(zone)), [moment], [zone], SECONDS)
