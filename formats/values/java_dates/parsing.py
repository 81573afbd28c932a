"""Text to moments. Java is lenient: a field out of range runs on into the next, and trailing text is ignored."""

from datetime import date
from functools import cache
from itertools import zip_longest

import polars as pl

from formats.values import hybrid_calendar as calendar
from formats.values.batches import deferred, except_where, over_batches, over_runs, with_rest
from formats.values.fixed_width import is_fixed_width, read_seconds
from formats.values.java_dates.pattern import MILLIS_PER_DAY, MONTHS, WEEKDAYS, Letter, split_pattern
from formats.values.java_regex import escape

_WORDS = {"M": MONTHS, "E": WEEKDAYS, "a": ["AM", "PM"], "G": ["BC", "AD"]}
_ZONES_AT = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "CST MDT",
    -5: "EST CDT",
    -4: "AST EDT",
    -3.5: "NST",
    -3: "ADT ART BRT",
    -2.5: "NDT",
    -2: "BRST",
    0: "UTC GMT WET",
    1: "BST CET MET WAT WEST",
    2: "CAT CEST EET IST MEST SAST",
    3: "EAT EEST MSK",
    5: "PKT",
    7: "ICT WIB",
    8: "AWST HKT PHT SGT",
    9: "JST KST",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_ZONE_HOURS = {name: hours for hours, names in _ZONES_AT.items() for name in names.split()}
_HOURS, _MINUTES = "(?:[01][0-9]|2[0-3])", "[0-5][0-9]"
_ISO_OFFSETS = {1: "", 2: _MINUTES, 3: f":{_MINUTES}"}
_GREGORIAN_MILLIS = (calendar.FIRST_GREGORIAN_DAY + 365) * MILLIS_PER_DAY  # clear of what runs on from Julian days
_SHORT = r"[0-9]{1,2}(?-u:\b)"
# The fields that strptime reads as Java does, with the shape that the text must have for that, and its length if fixed.
_STRPTIME = {
    ("y", 4): ("%Y", "[0-9]{4}", 4),
    ("M", 1): ("%m", _SHORT, None),
    ("M", 2): ("%m", "[0-9]{2}", 2),
    ("M", 3): ("%b", "[A-Z][a-z]{2}", 3),
    ("M", 4): ("%B", f"(?:{'|'.join(MONTHS)})", None),
    ("d", 1): ("%d", _SHORT, None),
    ("d", 2): ("%d", "[0-9]{2}", 2),
    ("E", 3): ("%a", r"[A-Z][a-z]{2}(?-u:\b)", 3),
    ("a", 1): ("%p", "[AP]M", 2),
    ("H", 1): ("%H", _SHORT, None),
    ("H", 2): ("%H", _HOURS, 2),
    ("h", 1): ("%I", _SHORT, None),
    ("h", 2): ("%I", "[0-9]{2}", 2),
    ("m", 2): ("%M", _MINUTES, 2),
    ("s", 2): ("%S", _MINUTES, 2),
    ("S", 3): ("%3f", "[0-9]{3}", 3),
}
_COMPLETE = ("Mdy", "HMdmy", "HMdmsy", "HMSdmsy", "Madhmy", "Madhmsy", "MSadhmsy")  # sets of letters, sorted
# An offset that ends the text is read apart, since strptime is seven times slower with one.
_OFFSETS = {("Z", 1): (f"[+-]{_HOURS}{_MINUTES}", 5), ("X", 3): (f"[+-]{_HOURS}:{_MINUTES}", 6)}


def parse_millis(text: pl.Expr, pattern: str, joda: bool = False) -> pl.Expr:
    """NULL where the text does not fit. As a table's `joda` pattern, nothing may follow it and S is a fraction."""
    parts = split_pattern(pattern)
    layout = pattern.replace("'T'", "T")
    if not is_fixed_width(layout):
        return over_runs(lambda batch: _parse_any(batch, parts, joda), text, pl.Int64())
    thorough = cache(lambda: over_runs(lambda batch: _parse_any(batch, parts, joda), pl.nth(0), pl.Int64()))

    def parse(texts: pl.Series) -> pl.Series:
        millis = read_seconds(texts, layout) * 1000
        doubtful = (millis < _GREGORIAN_MILLIS) | (texts.str.len_bytes() > len(layout))
        usual = millis.set(doubtful, None) if doubtful.any() else millis
        return with_rest(usual, lambda odd: odd.to_frame().select(thorough()).to_series(), texts)

    return over_batches(parse, [text.cast(pl.String)], pl.Int64())


def _parse_any(text: pl.Expr, parts: list[Letter | str], joda: bool) -> pl.Expr:
    usual = _strptime(text, parts, joda)
    if usual is None:
        return _parse(text, parts, joda)

    def finish(text: pl.Expr, usual: pl.Expr) -> pl.Expr:
        rare = (usual < calendar.FIRST_GREGORIAN_DAY * MILLIS_PER_DAY).fill_null(True) & text.is_not_null()
        return except_where(rare, lambda odd: _parse(odd, parts, joda), [text], usual, pl.Int64())

    return deferred(finish, [text, usual], pl.Int64())


def _strptime(text: pl.Expr, parts: list[Letter | str], joda: bool) -> pl.Expr | None:
    if not parts:
        return None
    ending = r"\z" if joda else r"(?-u:\b)" if isinstance(parts[-1], Letter) else ""
    zone, zone_length = _OFFSETS.get(last, ("", 0)) if isinstance(last := parts[-1], Letter) else ("", 0)
    parts = parts[:-1] if zone else parts
    letters = [part for part in parts if isinstance(part, Letter)]
    names = "".join(sorted(letter.name for letter in letters)).removeprefix("E")
    if names not in _COMPLETE or not all(letter in _STRPTIME for letter in letters):
        return None
    codes, shapes, lengths = zip(
        *[(p.replace("%", "%%"), escape(p), len(p)) if isinstance(p, str) else _STRPTIME[p] for p in parts], strict=True
    )
    shape = rf"\A{''.join(shapes)}{zone}{ending}"

    def offset_millis(offset: pl.Expr) -> pl.Expr:
        number = (offset.str.replace(":", "", literal=True) if ":" in zone else offset).cast(pl.Int64)
        return (number - number.truncdiv(100) * 40) * 60_000

    def read(shaped: pl.Expr) -> pl.Expr:
        local = shaped.str.head(-zone_length) if zone else shaped
        millis = local.str.to_datetime("".join(codes), time_unit="ms", strict=False, cache=False).to_physical()
        if not zone:
            return millis
        return millis - over_runs(offset_millis, shaped.str.tail(zone_length), pl.Int64())

    if None in lengths:
        return deferred(read, [text.str.extract(shape, 0)], pl.Int64())
    fitting = pl.when(text.str.contains(shape)).then(text.str.head(sum(filter(None, lengths)) + zone_length))
    return deferred(read, [fitting], pl.Int64())


def _shape(letter: Letter, following: Letter | str | None) -> str:
    if letter.is_number and isinstance(following, Letter) and following.is_number:
        # With nothing between two numbers, the first takes only as many characters as it has letters.
        negative = rf"|-[0-9]{{{letter.width - 1}}}" if letter.width > 1 else ""
        return rf"[0-9]{{{letter.width}}}{negative}|[0-9]{{1,{letter.width}}}(?-u:\b)"
    if letter.is_number:
        return "-?[0-9]+"
    if letter.name in _WORDS:
        return f"(?i:{'|'.join([*_WORDS[letter.name], *[word[:3] for word in _WORDS[letter.name]]])})"
    if letter.name == "X":
        return f"Z|[+-]{_HOURS}{_ISO_OFFSETS[letter.width]}"
    names = "|".join(sorted(_ZONE_HOURS, key=len, reverse=True))
    return f"[+-]{_HOURS}{_MINUTES}|GMT[+-](?:{_HOURS}|[0-9]):{_MINUTES}|(?i:{names})"


def _parse(text: pl.Expr, parts: list[Letter | str], joda: bool) -> pl.Expr:
    letters = [part for part in parts if isinstance(part, Letter)]
    shapes = [
        escape(part) if isinstance(part, str) else f"[ \t]*({_shape(part, following)})"
        for part, following in zip_longest(parts, parts[1:])
        if part is not None
    ]

    def combine(found: pl.Expr) -> pl.Expr:
        fields: dict[str, pl.Expr] = {}  # in the order in which they were last set, which settles conflicts
        for place, letter in enumerate(letters, 1):
            digits = found.struct[place]
            name, value = _read(
                letter, digits.str.pad_end(3, "0").str.head(3) if joda and letter.name == "S" else digits
            )
            fields.pop(name, None)
            fields[name] = value
        return pl.when(found.struct[0] != "").then(_days(fields) * MILLIS_PER_DAY + _time_of_day(fields))

    groups = text.str.extract_groups(rf"\A({''.join(shapes)})" + (r"\z" if joda else ""))
    return deferred(combine, [groups], pl.Int64())


def _read(letter: Letter, text: pl.Expr) -> tuple[str, pl.Expr]:
    """A field's value under the one name that its letters share. Months and weekdays count from 0."""
    if letter.name in "zZX":
        return "Z", _offset_millis(text)
    if not letter.is_number:
        places = {word[:3].lower(): place for place, word in enumerate(_WORDS[letter.name])}
        return letter.name, text.str.head(3).str.to_lowercase().replace_strict(places, return_dtype=pl.Int64)
    number = text.cast(pl.Int64, strict=False).cast(pl.Int32, wrap_numerical=True).cast(pl.Int64)
    match letter.name:
        case "y" | "Y" if letter.width <= 2:
            earliest = date.today().year - 80
            recent = (number - earliest) % 100 + earliest
            return letter.name, pl.when(text.str.contains(r"\A[0-9]{2}\z")).then(recent).otherwise(number)
        case "M":
            return "M", number - 1
        case "u":
            return "E", number % 7
        case "k":
            return "H", number.replace(24, 0)
        case "h":
            return "K", number.replace(12, 0)
    return letter.name, number


def _offset_millis(text: pl.Expr) -> pl.Expr:
    parts = text.str.extract_groups(r"([+-])([0-9]{1,2}):?([0-9]{2})?")
    minutes = parts.struct[1].cast(pl.Int64) * 60 + parts.struct[2].cast(pl.Int64).fill_null(0)
    signed = pl.when(parts.struct[0] == "-").then(-minutes).otherwise(minutes)
    named = {name: int(hours * 60) for name, hours in _ZONE_HOURS.items()}
    return signed.fill_null(text.str.to_uppercase().replace_strict(named, default=0, return_dtype=pl.Int64)) * 60_000


def _days(fields: dict[str, pl.Expr]) -> pl.Expr:
    order = list(fields)
    by_week = [name for name in order if name in "yY"][-1:] == ["Y"]
    year = fields.get("Y" if by_week else "y", pl.lit(1970, pl.Int64))
    if "G" in fields:
        year = pl.when(fields["G"] == 0).then(1 - year).otherwise(year)
    month, weekday = year * 12 + fields.get("M", 0), fields.get("E", pl.lit(0))

    def in_week(first: pl.Expr, week: pl.Expr | int) -> pl.Expr:
        return first - (first + 4) % 7 + (week - 1) * 7 + weekday

    # Java takes the last complete way of naming a day, and otherwise the last incomplete one.
    ways = [name for name in order if name in ("dDwWF" if "E" in fields else "dD")]
    way = "w" if by_week else (ways or [name for name in order if name in "wWFE"] or ["d"])[-1]
    match way:
        case "d":
            return calendar.day_in_month(month, fields.get("d", 1))
        case "D":
            return calendar.day_in_month(year * 12, fields["D"])
        case "w":
            return in_week(calendar.day_in_month(year * 12, 1), fields.get("w", 1))
        case "W":
            return in_week(calendar.day_in_month(month, 1), fields["W"])
    first = calendar.day_in_month(month, 1)
    return first + (weekday - first - 4) % 7 + (fields.get("F", 1) - 1) * 7


def _time_of_day(fields: dict[str, pl.Expr]) -> pl.Expr:
    clocks = [name for name in fields if name in "HKa"]
    if "H" in clocks and (len(clocks) < 3 or clocks[-1] == "H"):
        hours = fields["H"]
    else:
        hours = fields.get("K", pl.lit(0, pl.Int64)) + fields.get("a", 0) * 12
    seconds = (hours * 60 + fields.get("m", 0)) * 60 + fields.get("s", 0)
    return seconds * 1000 + fields.get("S", 0) - fields.get("Z", 0)
