"""printf, with the conversions of java.util.Formatter."""

import re
from dataclasses import dataclass
from decimal import Decimal

import polars as pl

from formats.errors import DataError
from formats.types import BIGINT, BINARY, BOOLEAN, DOUBLE, FLOATS, INTEGERS, STRING, VOID, DecimalType, HiveType
from formats.values.batches import deferred, over_distinct
from formats.values.convert import convert
from formats.values.java_dates.printing import format_millis
from formats.values.text import to_text
from planner.functions.hashing.functions import hash_code
from planner.functions.signatures import PRIMITIVE, maybe_constant, repeated, scalar
from planner.functions.text.digits import fixed_digits, grouped, is_negative, rounded
from planner.functions.text.encodings import hex_of_number
from planner.functions.text.parameters import TEXT, for_each_option
from planner.plan.expressions import Call

_SPECIFIER = r"(?s)([^%]+)|%(?:([0-9]{1,5})\$)?([-#+ 0,(<]*)([0-9]{1,6})?(?:\.([0-9]{1,3}))?([tT]?.?)"
_TIME_PATTERNS = {
    "H": "HH",
    "I": "hh",
    "k": "H",
    "l": "h",
    "M": "mm",
    "S": "ss",
    "L": "SSS",
    "N": "SSS000000",
    "z": "Z",
    "Z": "z",
    "B": "MMMM",
    "b": "MMM",
    "h": "MMM",
    "A": "EEEE",
    "a": "EEE",
    "Y": "yyyy",
    "y": "yy",
    "j": "DDD",
    "m": "MM",
    "d": "dd",
    "e": "d",
    "R": "HH:mm",
    "T": "HH:mm:ss",
    "r": "hh:mm:ss a",
    "D": "MM/dd/yy",
    "F": "yyyy-MM-dd",
    "c": "EEE MMM dd HH:mm:ss z yyyy",
}


@dataclass(frozen=True)
class _Specifier:
    text: str
    flags: str
    width: int
    precision: int | None
    conversion: str

    def refusal(self, source: HiveType) -> DataError:
        return DataError(f"printf cannot use {self.text} for a value of type {source}.")


def _signed(spec: _Specifier, negative: pl.Expr, size: pl.Expr, zeros: pl.Expr) -> pl.Expr:
    """Add the sign and, where `zeros` holds and the flag asks, the zeros that fill the width."""
    minus, closing = ("(", ")") if "(" in spec.flags else ("-", "")
    plus = "+" if "+" in spec.flags else " " if " " in spec.flags else ""
    sign = pl.when(negative).then(pl.lit(minus)).otherwise(pl.lit(plus))
    if closing:
        size = pl.when(negative).then(size + closing).otherwise(size)
    if "0" in spec.flags:
        size = size.str.pad_start(
            pl.when(zeros).then((spec.width - sign.str.len_bytes().cast(pl.Int32)).clip(0)).otherwise(0), "0"
        )
    return sign + size


def _integer(spec: _Specifier, value: pl.Expr, source: HiveType) -> pl.Expr:
    kind = spec.conversion.lower()
    if kind == "c":
        return over_distinct(
            lambda code: chr(code) if 0 <= code < 0xD800 or 0xE000 <= code < 0x110000 else "?", [value], pl.String()
        )
    if kind == "d":
        digits = value.cast(pl.String).str.strip_prefix("-")
        return _signed(spec, value < 0, grouped(digits, 3) if "," in spec.flags else digits, pl.lit(True))
    bits = 8 << INTEGERS.index(source)
    if kind == "x":
        digits, prefix = hex_of_number(value.cast(pl.Int64)).str.tail(bits // 4).str.to_lowercase(), "0x"
    else:
        digits, prefix = over_distinct(lambda number: f"{number % 2**bits:o}", [value], pl.String()), "0"
    prefix *= "#" in spec.flags
    return prefix + digits.str.pad_start(max(spec.width - len(prefix), 0) if "0" in spec.flags else 0, "0")


def _scientific(size: float, spec: _Specifier) -> str:
    if spec.conversion in "aA":
        digits, exponent = size.hex().split("p")
        return re.sub(r"(?<!\.)0+$", "", digits) + f"p{int(exponent)}"
    precision = 6 if spec.precision is None else spec.precision
    places = precision if spec.conversion in "eE" else max(precision - 1, 0)
    exact = Decimal(repr(size))
    value = rounded(exact, places - exact.adjusted(), half_even=False) if size else Decimal(0)
    exponent_of_ten = value.adjusted()
    if spec.conversion in "gG" and -4 <= exponent_of_ten <= places:
        return f"{value:{',' if ',' in spec.flags else ''}.{places - exponent_of_ten}f}"
    return f"{value.scaleb(-exponent_of_ten):.{places}f}e{exponent_of_ten:+03}"


def _double(spec: _Specifier, value: pl.Expr) -> pl.Expr:
    if spec.conversion == "f":
        places = 6 if spec.precision is None else spec.precision

        def with_point(digits: pl.Expr) -> pl.Expr:
            whole = digits.str.head(-places) if places else digits
            point = "." if places or "#" in spec.flags else ""
            return (grouped(whole, 3) if "," in spec.flags else whole) + point + digits.str.tail(places)

        size = deferred(with_point, [fixed_digits(value, DOUBLE, places, half_even=False)], pl.String())
    else:
        finite = pl.when(value.is_finite()).then(value.abs())
        size = over_distinct(lambda size: _scientific(size, spec), [finite], pl.String())
    size = pl.when(value.is_infinite()).then(pl.lit("Infinity")).otherwise(size)
    return (
        pl.when(value.is_nan())
        .then(pl.lit("NaN"))
        .otherwise(_signed(spec, is_negative(value, DOUBLE), size, value.is_finite()))
    )


def _convert(spec: _Specifier, value: pl.Expr, source: HiveType) -> pl.Expr:
    """NULL for a NULL value."""
    kind = spec.conversion[:1].lower()
    if kind == "b":
        return (value.fill_null(False) if source == BOOLEAN else value.is_not_null()).cast(pl.String)
    if kind and kind in "shcdoxefgat" and source == VOID:
        return pl.lit(None, pl.String)
    if kind == "s" and source == BINARY:
        return value.bin.encode("hex").str.replace_all("..", "${0} ").str.strip_suffix(" ")
    if kind == "s":
        return to_text(value, source)
    if kind == "h" and (source in (STRING, *INTEGERS, *FLOATS)):
        code = hex_of_number(hash_code([value], [source]).cast(pl.Int64)).str.tail(8).str.to_lowercase()
        return pl.when(value.is_not_null()).then(code)
    if kind in ("c", "d", "o", "x") and source in INTEGERS and spec.precision is None:
        return _integer(spec, value, source)
    if kind in ("e", "f", "g", "a") and source in FLOATS:
        return _double(spec, value.cast(pl.Float64))
    if kind == "t" and source == BIGINT and spec.conversion[1:] in _TIME_PATTERNS:
        return format_millis(value, _TIME_PATTERNS[spec.conversion[1:]])
    raise spec.refusal(source)


def _field(spec: _Specifier, value: pl.Expr, source: HiveType) -> pl.Expr:
    if isinstance(source, DecimalType):
        value, source = convert(value, source, DOUBLE), DOUBLE
    text = _convert(spec, value, source)
    if spec.precision is not None and spec.conversion in "sSbBhH":
        text = text.str.head(spec.precision)
    text = text.fill_null("null"[: spec.precision])
    if spec.conversion[0].isupper():
        text = text.str.to_uppercase()
    if not spec.width:
        return text
    return text.str.pad_end(spec.width) if "-" in spec.flags else text.str.pad_start(spec.width)


def _format(pattern: str, values: list[tuple[pl.Expr, HiveType]]) -> pl.Expr:
    pieces = [pl.lit("")]
    used = place = 0
    for match in re.finditer(_SPECIFIER, pattern):
        plain, index, flags, width, precision, conversion = match.groups()
        if plain or conversion in ("%", "n"):
            pieces.append(pl.lit(plain or ("%".rjust(int(width or 0)) if conversion == "%" else "\n")))
            continue
        if index:
            place = int(index)
        elif "<" not in flags:
            place = used = used + 1
        if not 1 <= place <= len(values):
            raise DataError(f"printf has no argument for '{match[0]}' in '{pattern}'. Write %% for a percent sign.")
        spec = _Specifier(match[0], flags, int(width or 0), int(precision) if precision else None, conversion)
        pieces.append(_field(spec, *values[place - 1]))
    return pl.concat_str(pieces)


@scalar(
    "printf", maybe_constant(TEXT), repeated(PRIMITIVE), returns=STRING, strict=False, with_call=True, in_python=True
)
def printf(call: Call, pattern: str | pl.Expr | None, *values: pl.Expr) -> pl.Expr:
    """printf(format, value, ...) - Formats the values as Java's String.format does. A NULL value prints as null.

    > printf('%-5s|%03d|%,.2f', 'ab', 7, 1234.5)
    ab   |007|1,234.50
    """
    if pattern is None:
        return pl.lit(None, pl.String)
    types = [arg.type for arg in call.args[1:]]
    return for_each_option(
        lambda *row: _format(row[-1], list(zip(row, types, strict=False))), values, [pattern], pl.String()
    )
