"""Measuring, cutting, joining and padding strings. Positions count characters from 1."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from formats.types import BINARY, BOOLEAN, INT, STRING, VOID, ArrayType, CharType, HiveType, VarcharType, is_text
from formats.values.batches import over_distinct
from formats.values.utf8 import encode_column
from planner.functions.calls import call
from planner.functions.signatures import loose, matching, maybe_constant, optional, repeated, scalar
from planner.functions.text.parameters import AS_TEXT, BYTES, TEXT, as_expr, broadcasting
from planner.plan.expressions import Call, Expr

_LONGEST_CHAR = 255
_LONGEST_VARCHAR = 65535
_BOUNDED = matching("varchar", lambda given: isinstance(given, CharType | VarcharType))
_TEXTS = matching(
    "string or array<string>",
    lambda given: (
        is_text(given) or (isinstance(given, ArrayType) and (is_text(given.element) or given.element == VOID))
    ),
)
_COUNT = maybe_constant(INT)


@scalar("length", TEXT, returns=INT)
def length(text: pl.Expr) -> pl.Expr:
    """length(text) - The number of characters in a string, or of bytes in a binary.

    > length('café')
    4
    """
    return text.str.len_chars().cast(pl.Int32)


@scalar("length", BYTES, returns=INT)
@scalar("octet_length", BYTES, returns=INT)
def octet_length(data: pl.Expr) -> pl.Expr:
    """octet_length(text) - The number of bytes in a string, as UTF-8, or in a binary.

    > octet_length('café')
    5
    """
    return data.bin.size().cast(pl.Int32)


@scalar("octet_length", TEXT, returns=INT)
def octet_length_of_text(text: pl.Expr) -> pl.Expr:
    return octet_length(encode_column(text))


@scalar("character_length", TEXT, returns=INT, aliases=["char_length"])
def character_length(text: pl.Expr) -> pl.Expr:
    """character_length(text) - The number of characters in a string, or in a binary read as UTF-8.

    > character_length('café')
    4
    """
    return length(text)


@scalar("character_length", BYTES, returns=INT, in_python=True)
def character_length_of_bytes(data: pl.Expr) -> pl.Expr:
    return over_distinct(lambda value: len(value.translate(None, bytes(range(0x80, 0xC0)))), [data], pl.Int32())


def _cut(cut: Callable[..., pl.Expr], size: pl.Expr, start: int | pl.Expr, count: int | pl.Expr | None) -> pl.Expr:
    kept = count if count is None else max(count, 0) if isinstance(count, int) else count.clip(0)
    if isinstance(start, int) and start >= 0 and not isinstance(kept, pl.Expr):
        return cut(max(start - 1, 0), kept)
    position = as_expr(start).cast(pl.Int64)
    # A start before the first character gives nothing, as one after the last does.
    offset = pl.when(position > 0).then(position - 1).when(-position > size).then(size).otherwise(position)
    known = position.is_not_null() & (kept.is_not_null() if isinstance(kept, pl.Expr) else True)
    return pl.when(known).then(cut(offset, kept))


@scalar("substr", STRING, _COUNT, optional(_COUNT), returns=STRING, aliases=["substring"])
def substr(text: pl.Expr, start: int | pl.Expr, count: int | pl.Expr | None = None) -> pl.Expr:
    """substr(text, start[, count]) - Part of a string or binary. A negative start counts from the end.

    > substr('warehouse', 5, 3)
    hou
    > substr('warehouse', -3)
    use
    """
    return _cut(text.str.slice, text.str.len_chars(), start, count)


@scalar("substr", BYTES, _COUNT, optional(_COUNT), returns=BINARY)
def substr_of_bytes(data: pl.Expr, start: int | pl.Expr, count: int | pl.Expr | None = None) -> pl.Expr:
    return _cut(data.bin.slice, data.bin.size(), start, count)


def _spelled(part: Expr) -> Expr:
    """concat spells a BOOLEAN in lower case, unlike a CAST."""
    return call("lower", part) if part.type == BOOLEAN else part


_PART = replace(AS_TEXT, read=_spelled)


@scalar("concat", _PART, repeated(_PART), returns=STRING, aliases=["||"])
def concat(*parts: pl.Expr) -> pl.Expr:
    """concat(text, ...) - Joins strings, or binaries. NULL if any of them is.

    > concat('ware', 'house', 2)
    warehouse2
    """
    return pl.concat_str(parts)


def _joined_type(*parts: Expr) -> HiveType:
    types = [part.type for part in parts if isinstance(part.type, CharType | VarcharType)]
    total = sum(one.length for one in types)
    if len(types) < len(parts):
        return STRING
    if all(isinstance(one, CharType) for one in types):
        return CharType(total) if total <= _LONGEST_CHAR else STRING
    return VarcharType(total) if total <= _LONGEST_VARCHAR else STRING


scalar("concat", _BOUNDED, repeated(_BOUNDED), returns=_joined_type)(concat)


@scalar("concat", BYTES, repeated(BYTES), returns=BINARY)
def concat_bytes(first: pl.Expr, *rest: pl.Expr) -> pl.Expr:
    return sum(rest, first)


def _join(items: pl.Expr, separator: pl.Expr) -> pl.Expr:
    return items.list.eval(pl.element().cast(pl.String).fill_null("null")).list.join(separator)


@scalar("concat_ws", maybe_constant(TEXT), _TEXTS, repeated(_TEXTS), returns=STRING, strict=False, with_call=True)
def concat_ws(call: Call, separator: str | pl.Expr | None, *parts: pl.Expr) -> pl.Expr:
    """concat_ws(separator, text, ...) - Joins strings and arrays of strings with a separator, skipping NULL arguments.

    > concat_ws('-', 'a', NULL, array('b', 'c'))
    a-b-c
    """
    between = as_expr(separator).cast(pl.String)
    texts = [
        broadcasting(_join, [part, between], pl.String()) if isinstance(arg.type, ArrayType) else part.cast(pl.String)
        for arg, part in zip(call.args[1:], parts, strict=True)
    ]
    if isinstance(separator, str):
        return pl.concat_str(texts, separator=separator, ignore_nulls=True)
    return pl.concat_str([between + text for text in texts], ignore_nulls=True).str.strip_prefix(between)


@scalar("elt", loose(INT), AS_TEXT, repeated(AS_TEXT), returns=STRING, strict=False)
def elt(place: pl.Expr, *choices: pl.Expr) -> pl.Expr:
    """elt(n, text, ...) - The nth of the strings, or NULL if there is none.

    > elt(2, 'a', 'b')
    b
    """
    return pl.coalesce(pl.when(place == number).then(choice) for number, choice in enumerate(choices, 1))


@scalar("trim", TEXT, returns=STRING)
def trim(text: pl.Expr) -> pl.Expr:
    """trim(text) - Removes the spaces at both ends.

    > trim('  a b ')
    a b
    """
    return text.str.strip_chars(" ")


@scalar("ltrim", TEXT, returns=STRING)
def ltrim(text: pl.Expr) -> pl.Expr:
    """ltrim(text) - Removes the spaces at the start.

    > ltrim('  a b')
    a b
    """
    return text.str.strip_chars_start(" ")


@scalar("rtrim", TEXT, returns=STRING)
def rtrim(text: pl.Expr) -> pl.Expr:
    """rtrim(text) - Removes the spaces at the end.

    > rtrim('a b  ')
    a b
    """
    return text.str.strip_chars_end(" ")


@scalar("repeat", STRING, INT, returns=STRING)
def repeat(text: pl.Expr, times: pl.Expr) -> pl.Expr:
    """repeat(text, n) - The string n times over.

    > repeat('ab', 3)
    ababab
    """
    return pl.when(text.is_not_null()).then(text.repeat_by(times.clip(0)).list.join(""))


@scalar("space", INT, returns=STRING)
def space(count: pl.Expr) -> pl.Expr:
    """space(n) - A string of n spaces.

    > concat('[', space(2), ']')
    [  ]
    """
    return pl.lit("").str.pad_start(count.clip(0))


def _pad(text: pl.Expr, width: pl.Expr, pad: str | pl.Expr, left: bool) -> pl.Expr:
    kept = width.clip(0)
    if isinstance(pad, str) and len(pad) == 1:
        padded = text.str.pad_start(kept, pad) if left else text.str.pad_end(kept, pad)
    else:
        filler, missing = as_expr(pad), (kept - length(text)).clip(0)
        fill = repeat(filler, missing // length(filler) + 1).str.head(missing)
        padded = fill + text if left else text + fill
    return pl.when(width >= 0).then(padded.str.head(kept))


@scalar("lpad", AS_TEXT, INT, maybe_constant(AS_TEXT), returns=STRING)
def lpad(text: pl.Expr, width: pl.Expr, pad: str | pl.Expr) -> pl.Expr:
    """lpad(text, width, pad) - Pads on the left to width characters, or shortens to that. NULL if pad is empty.

    > lpad('7', 3, '0')
    007
    """
    return _pad(text, width, pad, left=True)


@scalar("rpad", AS_TEXT, INT, maybe_constant(AS_TEXT), returns=STRING)
def rpad(text: pl.Expr, width: pl.Expr, pad: str | pl.Expr) -> pl.Expr:
    """rpad(text, width, pad) - Pads on the right to width characters, or shortens to that. NULL if pad is empty.

    > rpad('a', 4, 'xy')
    axyx
    """
    return _pad(text, width, pad, left=False)
