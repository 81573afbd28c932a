"""Moments to text."""

from itertools import groupby
from typing import cast

import polars as pl

from formats.values import hybrid_calendar as calendar
from formats.values.batches import except_where, map_span, over_batches
from formats.values.java_dates.pattern import MILLIS_PER_DAY, Letter, split_pattern
from formats.values.time import LAST_DAY

_NUMBER_CODES = {"M": "m", "d": "d", "H": "H", "h": "I", "m": "M", "s": "S"}
_STEPS = {
    "S": 1,
    "s": 1000,
    "m": 60_000,
    **dict.fromkeys("HhKka", 3_600_000),
}  # milliseconds in which a field is constant
_FIRST_PLAIN_DAY = -141_349  # 1583-01-01


def format_millis(millis: pl.Expr, pattern: str) -> pl.Expr:
    """Formatting is slow, so where a batch's moments lie close together each text between them is made once."""
    parts = split_pattern(pattern)
    step = min((_STEPS.get(part.name, MILLIS_PER_DAY) for part in parts if isinstance(part, Letter)), default=1)
    texts = _format_any(pl.nth(0), parts)

    def format_all(moments: pl.Series) -> pl.Series:
        return moments.to_frame().select(texts).to_series()

    def format_batch(moments: pl.Series) -> pl.Series:
        if cast(int, moments.min() or 0) < -(2**62):  # rounding down could wrap around
            return format_all(moments)
        return map_span(lambda steps: format_all(steps * step), moments // step)

    return over_batches(format_batch, [millis], pl.String())


def _format_any(millis: pl.Expr, parts: list[Letter | str]) -> pl.Expr:
    def format_distant(distant: pl.Expr) -> pl.Expr:
        days = distant // MILLIS_PER_DAY
        near = calendar.stand_in(days).to_physical().cast(pl.Int64) * MILLIS_PER_DAY + distant % MILLIS_PER_DAY
        return _format(parts, near.cast(pl.Datetime("ms")), days, own_year=False)

    plain = millis.clip(_FIRST_PLAIN_DAY * MILLIS_PER_DAY, (LAST_DAY + 1) * MILLIS_PER_DAY - 1)
    usual = _format(parts, plain.cast(pl.Datetime("ms")), plain // MILLIS_PER_DAY, own_year=True)
    return except_where(plain != millis, format_distant, [millis], usual, pl.String())


def _format(parts: list[Letter | str], moment: pl.Expr, days: pl.Expr, own_year: bool) -> pl.Expr:
    """`moment` has the right fields, but for the year unless `own_year`."""
    pieces = [
        part.replace("%", "%%") if isinstance(part, str) else _code(part, own_year) or _field(part, moment, days)
        for part in parts
    ]
    texts: list[pl.Expr] = []
    for coded, group in groupby(pieces, key=lambda piece: isinstance(piece, str)):
        run = list(group)
        texts += [moment.dt.to_string("".join(map(str, run)))] if coded else [p for p in run if isinstance(p, pl.Expr)]
    if not texts:
        return pl.when(moment.is_not_null()).then(pl.lit(""))
    return pl.concat_str(texts) if len(texts) > 1 else texts[0]


def _code(letter: Letter, own_year: bool) -> str | None:
    """The field in strftime's terms, where it has any."""
    match letter:
        case ("y", width) if own_year and width <= 4:
            return "%y" if width == 2 else "%Y"
        case (name, 1 | 2 as width) if name in _NUMBER_CODES:
            return f"%{'-' if width == 1 else ''}{_NUMBER_CODES[name]}"
        case ("M", width):
            return "%b" if width == 3 else "%B"
        case ("E", width):
            return "%a" if width <= 3 else "%A"
        case ("z", width):
            return "UTC" if width <= 3 else "Coordinated Universal Time"
        case ("S", 3):
            return "%3f"
    return {"a": "%p", "Z": "+0000", "X": "Z"}.get(letter.name)


def _field(letter: Letter, moment: pl.Expr, days: pl.Expr) -> pl.Expr:
    if letter.name == "G":
        return pl.when(calendar.year(days) > 0).then(pl.lit("AD")).when(days.is_not_null()).then(pl.lit("BC"))
    number = _number(letter.name, moment, days)
    if letter.name in "yY" and letter.width == 2:
        number %= 100
    return number.cast(pl.String).str.zfill(letter.width)


def _number(name: str, moment: pl.Expr, days: pl.Expr) -> pl.Expr:
    # Weeks start on Sunday, and belong to the year of their Saturday.
    since_sunday = (days + 4) % 7
    match name:
        case "y":
            return calendar.year_of_era(days)
        case "Y":
            return calendar.year(days + 6 - since_sunday)
        case "w":
            return (calendar.stand_in(days + 6 - since_sunday).dt.ordinal_day() + 6) // 7
        case "W":
            return (moment.dt.day() - since_sunday + 12) // 7
        case "F":
            return (moment.dt.day() + 6) // 7
        case "k":
            return (moment.dt.hour() - 1) % 24 + 1
        case "K":
            return moment.dt.hour() % 12
        case "h":
            return (moment.dt.hour() - 1) % 12 + 1
    parts = moment.dt
    plain = {"D": parts.ordinal_day, "u": parts.weekday, "S": parts.millisecond, "d": parts.day, "H": parts.hour}
    return {**plain, "m": parts.minute, "s": parts.second}[name]()
