"""Hiding the characters of strings, the digits of integers and the fields of dates."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from formats.types import DATE, INTEGERS, CharType, HiveType, VarcharType, is_text
from formats.values.batches import except_where, over_batches
from planner.errors import SemanticError
from planner.functions.signatures import PRIMITIVE, maybe_constant, repeated, scalar
from planner.functions.text.digests import sha2
from planner.plan.expressions import Call, Expr

_KEEP = -1
_CLASSES = (r"\p{Lu}", r"\p{Ll}", r"\p{Nd}", r"[^\p{Lu}\p{Ll}\p{Nd}]")
# What replaces: upper case, lower case, digits and the rest of a string; an integer's digits; day, month and year.
_DEFAULTS = (ord("X"), ord("x"), ord("n"), _KEEP, 1, 1, 0, 0)
_OPTIONS = repeated(maybe_constant(PRIMITIVE))
_Span = Callable[[pl.Expr, pl.Expr], tuple[pl.Expr, pl.Expr]]  # (size, n) -> the start and end of what is masked


def _masked_type(value: Expr, *options: Expr) -> HiveType:
    """Hive forgets the length."""
    if isinstance(value.type, CharType | VarcharType):
        return CharType(255) if isinstance(value.type, CharType) else VarcharType(65535)
    return value.type


def _option(given: Any, default: int, as_character: bool = False) -> int:
    if isinstance(given, pl.Expr) or given is None or given == "":  # Hive ignores an option that is not a constant
        return default
    if as_character and not isinstance(given, int):
        return ord(str(given)[0])
    try:
        return int(given)
    except (ValueError, OverflowError):
        raise SemanticError(f"A mask function needs a number in place of '{given}'.") from None


def _mask_text(text: pl.Expr, codes: Sequence[int]) -> pl.Expr:
    masks = [(members, chr(code)) for members, code in zip(_CLASSES, codes, strict=True) if 0 <= code < 0xD800]

    def mask_any(text: pl.Expr) -> pl.Expr:
        masked = pl.element()
        for members, mask in masks:
            masked = pl.when(pl.element().str.contains(members)).then(pl.lit(mask)).otherwise(masked)
        return text.str.split("").list.eval(masked).list.join("")

    def mask_ascii(batch: pl.Series) -> pl.Series:
        import pyarrow as pa

        table = pl.select(mask_any(pl.lit(bytes(range(128)).decode()))).item().encode() + bytes(range(128, 256))
        array = batch.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
        valid, offsets, data = array.buffers()
        buffers = [valid, offsets, pa.py_buffer(bytes(data or b"").translate(table))]
        return pl.Series(pa.Array.from_buffers(array.type, len(array), buffers, offset=array.offset))

    if not all(mask.isascii() for _, mask in masks):
        return mask_any(text)
    usual = over_batches(mask_ascii, [text], pl.String())
    return except_where(text.str.len_bytes() != text.str.len_chars(), mask_any, [text], usual, pl.String())


def _mask_date(date: pl.Expr, day: int, month: int, year: int) -> pl.Expr:
    masked = pl.date(
        date.dt.year() if year == _KEEP else year,
        date.dt.month() if month == _KEEP else month + 1 if 0 <= month <= 11 else 1,
        1,
    ).to_physical() + (date.dt.day() if day == _KEEP else day if 1 <= day <= 31 else 1)
    return pl.when(date.is_not_null()).then((masked - 1).cast(pl.Date))


def _mask(call: Call, value: pl.Expr, options: Sequence[Any], span: _Span | None = None, count: int = 0) -> pl.Expr:
    given = [*options, *[None] * len(_DEFAULTS)]
    codes = [_option(given[place], default, as_character=place < 4) for place, default in enumerate(_DEFAULTS)]

    def mask_span(text: pl.Expr, mask: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
        if span is None:
            return mask(text)
        size = text.str.len_chars().cast(pl.Int64)
        start, end = span(size, size.clip(upper_bound=max(count, 0)))
        return text.str.head(start) + mask(text.str.slice(start, end - start)) + text.str.slice(end)

    if is_text(call.type):
        source = call.args[0].type
        text = value.str.pad_end(source.length) if isinstance(source, CharType) else value
        masked = mask_span(text, lambda part: _mask_text(part, codes[:4]))
        return masked.str.strip_chars_end(" ") if isinstance(source, CharType) else masked
    if call.type in INTEGERS:
        digit, number = str(codes[4] if 0 <= codes[4] <= 9 else 1), value.cast(pl.Int128)
        digits = mask_span(number.abs().cast(pl.String), lambda part: part.str.replace_all("[0-9]", digit))
        return (digits.cast(pl.Int128) * number.sign()).cast(call.type.dtype, wrap_numerical=True)
    return _mask_date(value, *codes[5:]) if call.type == DATE else pl.lit(None, call.type.dtype)


@scalar("mask", PRIMITIVE, _OPTIONS, returns=_masked_type, strict=False, with_call=True, in_python=True)
def mask(call: Call, value: pl.Expr, *options: Any) -> pl.Expr:
    """mask(value[, upper, lower, digit, other, number, day, month, year]) - Hides a string, an integer or a date.

    In a string, capitals become X, small letters x and digits n. In an integer, each digit becomes 1. A date becomes
    1 January of year 0. The options give other replacements, or -1 to keep that part. Any other type gives NULL.
    > mask('Ab-12')
    Xx-nn
    """
    return _mask(call, value, options)


def _declare(name: str, summary: str, example: str, span: _Span) -> None:
    doc = f"""{name}(value[, n[, options]]) - As mask, for {summary} characters or digits. n is 4 by default.

    > {name}('Abc-123', 2)
    {example}
    """

    @scalar(name, PRIMITIVE, _OPTIONS, returns=_masked_type, doc=doc, strict=False, with_call=True, in_python=True)
    def mask_part(call: Call, value: pl.Expr, count: Any = None, *options: Any) -> pl.Expr:
        return _mask(call, value, options, span, _option(count, 4))


_declare("mask_first_n", "the first n", "Xxc-123", lambda size, count: (pl.lit(0), count))
_declare("mask_last_n", "the last n", "Abc-1nn", lambda size, count: (size - count, size))
_declare("mask_show_first_n", "all but the first n", "Abx-nnn", lambda size, count: (count, size))
_declare("mask_show_last_n", "all but the last n", "Xxx-n23", lambda size, count: (pl.lit(0), size - count))


@scalar("mask_hash", PRIMITIVE, returns=_masked_type, with_call=True)
def mask_hash(call: Call, value: pl.Expr) -> pl.Expr:
    """mask_hash(value) - The SHA-256 digest of a string, in hexadecimal. Any other type gives NULL.

    > mask_hash('spam')
    4e388ab32b10dc8dbc7e28144f552830adc74787c1e2c0824032078a79f227fb
    """
    source = call.args[0].type
    if not is_text(source):
        return pl.lit(None, call.type.dtype)
    return sha2(value.str.pad_end(source.length) if isinstance(source, CharType) else value, 256)
