"""format_number, and the patterns of java.text.DecimalFormat."""

import re
from dataclasses import dataclass
from decimal import Decimal

import polars as pl

from formats.errors import DataError
from formats.types import BIGINT, FLOATS, STRING, HiveType, is_numeric
from formats.values.batches import deferred, over_distinct
from planner.errors import SemanticError
from planner.functions.signatures import constant, matching, maybe_constant, scalar
from planner.functions.text.digits import fixed_digits, grouped, is_negative, rounded
from planner.functions.text.parameters import TEXT, for_each_option
from planner.plan.expressions import Call

_NUMBER = matching("number", is_numeric)
_MOST_PLACES = 340  # Java's limit for a double
_AFFIX = r"((?:'[^']*'|[^#0,.;'])*)"
_SUBPATTERN = rf"{_AFFIX}([#,]*[0,]*)(?:(\.)(0*)(#*))?(?:E(0+))?{_AFFIX}"


@dataclass(frozen=True)
class _Format:
    least_places: int
    most_places: int
    least_whole: int = 1
    group: int = 3
    positive: tuple[str, str] = ("", "")  # what goes before and after
    negative: tuple[str, str] = ("-", "")
    shift: int = 0  # 2 for per cent and 3 for per mille
    always_point: bool = False
    exponent_digits: int = 0
    most_whole: int = 0  # only matters with an exponent


def _affix(text: str) -> str:
    return re.sub(r"''|'([^']*)'|¤", lambda match: match[1] or ("$" if match[0] == "¤" else "'"), text)


def _parse(pattern: str) -> _Format:
    if not pattern:
        return _Format(0, _MOST_PLACES, least_whole=0)
    match = re.fullmatch(f"{_SUBPATTERN}(?:;{_SUBPATTERN})?", pattern)
    if not match or match[2].endswith(","):
        raise SemanticError(f"Invalid pattern '{pattern}' for format_number. One looks like '#,##0.00'.")
    prefix, whole, point, zeros, hashes, exponent, suffix, minus_prefix, *_, minus_suffix = match.groups("")
    positive, negative = (_affix(prefix), _affix(suffix)), (_affix(minus_prefix), _affix(minus_suffix))
    symbols = re.sub("'[^']*'", "", prefix + suffix)
    has_zero = "0" in whole + zeros
    return _Format(
        least_places=len(zeros) if has_zero or whole else min(len(hashes), 1),
        most_places=len(zeros + hashes),
        least_whole=whole.count("0") if has_zero else int(bool(point and whole)),
        group=len(whole.rpartition(",")[2]) if "," in whole else 0,
        positive=positive,
        negative=negative if minus_prefix + minus_suffix and negative != positive else (f"-{positive[0]}", positive[1]),
        shift=2 if "%" in symbols else 3 if "‰" in symbols else 0,
        always_point=bool(point and not zeros + hashes),
        exponent_digits=len(exponent),
        most_whole=len(whole.replace(",", "")),
    )


def _plain(digits: pl.Expr, form: _Format) -> pl.Expr:
    whole = digits.str.head(-form.most_places) if form.most_places else digits
    fraction = digits.str.tail(form.most_places)
    if form.least_places < form.most_places:
        fraction = fraction.str.strip_chars_end("0").str.pad_end(form.least_places, "0")
    whole = whole.str.strip_chars_start("0").str.pad_start(form.least_whole, "0")
    whole = (
        pl.when((whole == "") & (fraction == "")).then(pl.lit("0")).otherwise(whole) if not form.least_whole else whole
    )
    whole = grouped(whole, form.group) if form.group else whole
    return whole + ("." + fraction if form.always_point else ("." + fraction).str.strip_suffix("."))


def _scientific(number: float | Decimal, form: _Format) -> str:
    given = (number.copy_abs() if isinstance(number, Decimal) else abs(number)) * 10**form.shift
    size = rounded(given, form.most_whole + form.most_places - 1 - Decimal(str(given)).adjusted(), half_even=True)
    if form.most_whole > max(form.least_whole, 1):  # the exponent is then a multiple of that width
        exponent, least_whole = size.adjusted() // form.most_whole * form.most_whole, 1
    else:
        exponent, least_whole = size.adjusted() + 1 - form.least_whole, form.least_whole
    exponent = exponent if size else 0
    whole, _, fraction = f"{size.scaleb(-exponent):f}".partition(".")
    whole = whole.lstrip("0").zfill(least_whole)
    fraction = fraction.rstrip("0").ljust(form.least_whole + form.least_places - len(whole), "0")
    return f"{whole}.{fraction}".rstrip(".") + f"E{'-' * (exponent < 0)}{abs(exponent):0{form.exponent_digits}}"


def _format(number: pl.Expr, source: HiveType, form: _Format) -> pl.Expr:
    floating = source in FLOATS
    if form.exponent_digits:
        finite = pl.when(number.is_finite()).then(number) if floating else number
        body = over_distinct(lambda value: _scientific(value, form), [finite], pl.String())
    else:
        # Java multiplies a double as a double, and anything else exactly.
        value, shift = (number.cast(pl.Float64) * 10**form.shift, 0) if floating else (number, form.shift)
        digits = fixed_digits(value, source, form.most_places + shift, half_even=True)
        body = deferred(lambda batch: _plain(batch, form), [digits], pl.String())
    if floating:
        body = pl.when(number.is_infinite()).then(pl.lit("∞")).otherwise(body)
    (before, after), (minus_before, minus_after) = form.positive, form.negative
    negative = is_negative(number, source)
    text = pl.concat_str(
        pl.when(negative).then(pl.lit(minus_before)).otherwise(pl.lit(before)),
        body,
        pl.when(negative).then(pl.lit(minus_after)).otherwise(pl.lit(after)),
    )
    return pl.when(number.is_nan()).then(pl.lit("\ufffd")).otherwise(text) if floating else text


@scalar("format_number", _NUMBER, maybe_constant(BIGINT), returns=STRING, with_call=True, in_python=True)
def format_number(call: Call, number: pl.Expr, places: int | pl.Expr) -> pl.Expr:
    """format_number(x, places) - The number with commas between thousands, rounded half to even.

    A constant string in place of `places` is a pattern of Java's DecimalFormat.
    > format_number(1234567.891, 2)
    1,234,567.89
    > format_number(0.256, '#.0%')
    25.6%
    """

    def with_places(number: pl.Expr, places: int) -> pl.Expr:
        if places < 0:
            raise DataError(f"format_number needs 0 or more decimal places, not {places}.")
        return _format(number, call.args[0].type, _Format(min(places, _MOST_PLACES), min(places, _MOST_PLACES)))

    return for_each_option(with_places, [number], [places], pl.String())


@scalar("format_number", _NUMBER, constant(TEXT), returns=STRING, with_call=True, in_python=True)
def format_with_pattern(call: Call, number: pl.Expr, pattern: str) -> pl.Expr:
    return _format(number, call.args[0].type, _parse(pattern))
