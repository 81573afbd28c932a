"""Functions that work on a string's characters one by one."""

import polars as pl

from formats.types import BIGINT, DOUBLE, INT, STRING, HiveType, is_text
from formats.values.batches import over_batches, over_distinct
from formats.values.java_regex import translate as translate_regex
from formats.values.utf8 import encode_column
from planner.functions.signatures import maybe_constant, scalar
from planner.functions.text.parameters import AS_TEXT, TEXT, as_expr, options_vary
from planner.plan.expressions import Expr


def _same_type(text: Expr) -> HiveType:
    return text.type if is_text(text.type) else STRING


@scalar("upper", AS_TEXT, returns=STRING)
@scalar("upper", TEXT, returns=_same_type, aliases=["ucase"])
def upper(text: pl.Expr) -> pl.Expr:
    """upper(text) - The string in upper case.

    > upper('Hive')
    HIVE
    """
    return text.str.to_uppercase()


@scalar("lower", AS_TEXT, returns=STRING)
@scalar("lower", TEXT, returns=_same_type, aliases=["lcase"])
def lower(text: pl.Expr) -> pl.Expr:
    """lower(text) - The string in lower case.

    > lower('Hive')
    hive
    """
    return text.str.to_lowercase()


@scalar("initcap", TEXT, returns=STRING)
def initcap(text: pl.Expr) -> pl.Expr:
    """initcap(text) - Each word with a capital first letter and the rest in lower case. White space separates words.

    > initcap('one-way STREET')
    One-way Street
    """
    word = translate_regex(r"\P{javaWhitespace}+\p{javaWhitespace}*|\p{javaWhitespace}+").polars
    capitalised = pl.element().str.head(1).str.to_uppercase() + pl.element().str.slice(1)
    general = text.str.to_lowercase().str.extract_all(as_expr(word)).list.eval(capitalised).list.join("")
    # Polars starts a word after any character that is not a letter.
    return pl.when(text.str.contains("[^ A-Za-z][A-Za-z]|[^ -~]")).then(general).otherwise(text.str.to_titlecase())


@scalar("reverse", STRING, returns=STRING, in_python=True)
def reverse(text: pl.Expr) -> pl.Expr:
    """reverse(text) - The characters in the opposite order.

    > reverse('abc')
    cba
    """
    import pyarrow.compute as arrow

    # Polars would keep an accent behind its letter; Hive reverses code points.
    return over_batches(
        lambda batch: pl.Series(arrow.call_function("utf8_reverse", [batch.to_arrow()])), [text], pl.String()
    )


@scalar("ascii", STRING, returns=INT)
def first_byte(text: pl.Expr) -> pl.Expr:
    """ascii(text) - The first byte of the string as a signed number, or 0 if it is empty.

    > ascii('A')
    65
    """
    byte = encode_column(text.str.head(1) + "\0").bin.get(0)
    return byte.cast(pl.Int8, wrap_numerical=True).cast(pl.Int32)


@scalar("chr", BIGINT, returns=STRING)
def character(code: pl.Expr) -> pl.Expr:
    """chr(n) - The character whose code is n % 256, or '' if n is negative.

    > chr(65)
    A
    """
    short = code.cast(pl.Int16, wrap_numerical=True)
    characters = (short % 256).replace_strict({number: chr(number) for number in range(256)}, return_dtype=pl.String)
    return pl.when((code < 0) | (short < 0)).then(pl.lit("")).otherwise(characters)


@scalar("chr", DOUBLE, returns=STRING)
def character_of_double(code: pl.Expr) -> pl.Expr:
    return character(code.fill_nan(0).floor().clip(-1, 2**31 - 1).cast(pl.Int64))


def _replacements(old: str, new: str) -> dict[str, str]:
    return {char: new[place : place + 1] for place, char in reversed(list(enumerate(old)))}


@scalar("translate", TEXT, maybe_constant(TEXT), maybe_constant(TEXT), returns=STRING, in_python=options_vary)
def translate(text: pl.Expr, old: str | pl.Expr, new: str | pl.Expr) -> pl.Expr:
    """translate(text, from, to) - Replaces each character of from with the one at its place in to, or else removes it.

    > translate('a-b-c', 'ab-', 'AB')
    ABc
    """
    if isinstance(old, str) and isinstance(new, str):
        return text.str.replace_many(_replacements(old, new)) if old else text

    def translate_one(text: str, old: str, new: str) -> str:
        return text.translate(str.maketrans(_replacements(old, new)))

    return over_distinct(translate_one, [text, as_expr(old), as_expr(new)], pl.String())
