"""Dates and times whose every field has a fixed width, read eight bytes at a time. That is far faster than strptime."""

import re
from functools import lru_cache

import polars as pl

from formats.cancellation import unchecked

_WORD = 8
_FIELDS = re.compile("yyyy|MM|dd|HH|mm|ss")
_SECONDS = {"dd": 86_400, "HH": 3600, "mm": 60, "ss": 1}
_DAYS_TO_1970 = 865_566  # from the day before 1 March of year -400
_HIGH_BITS = 0x8080808080808080


def is_fixed_width(layout: str) -> bool:
    """Whether the layout has a whole date, and besides only a time's fields and separators."""
    fields = _FIELDS.findall(layout)
    plain = re.fullmatch("[-/:., _T]*", _FIELDS.sub("", layout))
    return bool(plain) and len(fields) == len(set(fields)) and {"yyyy", "MM", "dd"} <= set(fields)


def read_seconds(texts: pl.Series, layout: str) -> pl.Series:
    """Seconds since 1970, or null for a text that does not start as `layout` says, such as `yyyy-MM-dd HH:mm`.

    The calendar is Gregorian throughout, and a field out of range runs on into the next.
    """
    frame = texts.cast(pl.Binary).to_frame("text")
    for step in _steps(layout):
        frame = frame.select(step)
    return frame.to_series()


@lru_cache(maxsize=64)
@unchecked
def _steps(layout: str) -> list[list[pl.Expr]]:
    shape = _FIELDS.sub(lambda field: "0" * len(field[0]), layout)
    # Words start seven bytes apart, so that any two adjacent digits lie within one of them.
    starts = [*range(0, len(layout) - _WORD, _WORD - 1), len(layout) - _WORD]
    words, fitting = [], []
    for start in starts:
        part = shape[start : start + _WORD]
        word = pl.col("text").bin.slice(start, _WORD).bin.reinterpret(dtype=pl.UInt64, endianness="little")
        words.append((word ^ _word(part.encode())).alias(str(start)))
        # A digit has now become its value and a separator 0. This sum takes any larger byte to 128 or more.
        room = _word(bytes(0x76 if character == "0" else 0x7F for character in part))
        fitting.append(((pl.col(str(start)) + room) | pl.col(str(start))) & pl.lit(_HIGH_BITS, pl.UInt64) == 0)

    def two_digits(place: int) -> pl.Expr:
        start = max(start for start in starts if start <= place)
        both = (pl.col(str(start)) // pl.lit(256 ** (place - start), pl.UInt64)).cast(pl.UInt16, wrap_numerical=True)
        return (both * (10 * 256 + 1) // 256).cast(pl.Int32)

    places = {field[0]: field.start() for field in _FIELDS.finditer(layout)}
    pairs = {name: two_digits(place) for name, place in places.items()}
    # Years start in March, to end with their leap day, and count from -400, to stay positive.
    months = (pairs["yyyy"] * 100 + two_digits(places["yyyy"] + 2)) * 12 + pairs["MM"] + (4800 - 3)
    rest = pl.sum_horizontal(pairs[name] * unit for name, unit in _SECONDS.items() if name in pairs)
    fields = [months.alias("months"), rest.alias("rest"), pl.all_horizontal(fitting).alias("fits")]
    years = pl.col("years")
    days = years * 365 + years // 4 - years // 100 + years // 400 + ((pl.col("months") - years * 12) * 153 + 2) // 5
    seconds = (days - _DAYS_TO_1970).cast(pl.Int64) * 86_400 + pl.col("rest")
    return [words, fields, [pl.all(), (pl.col("months") // 12).alias("years")], [pl.when("fits").then(seconds)]]


def _word(content: bytes) -> pl.Expr:
    return pl.lit(int.from_bytes(content, "little"), pl.UInt64)
