"""Between bytes and text: hexadecimal, base 64 and character sets."""

import re

import polars as pl

from formats.errors import DataError
from formats.types import BIGINT, BINARY, STRING
from formats.values import charsets, utf8
from formats.values.batches import except_where, over_batches, over_distinct
from planner.functions.signatures import maybe_constant, scalar
from planner.functions.text.parameters import BYTES, TEXT, as_expr


@scalar("hex", BIGINT, returns=STRING, in_python=True)
def hex_of_number(number: pl.Expr) -> pl.Expr:
    """hex(x) - An integer, or the bytes of a string or binary, in hexadecimal.

    > hex(255)
    FF
    > hex('Hi')
    4869
    """

    def big_endian(numbers: pl.Series) -> pl.Series:
        import pyarrow as pa

        data = pa.py_buffer(numbers.fill_null(0).to_numpy().astype(">i8"))
        return pl.Series(pa.Array.from_buffers(pa.binary(8), len(numbers), [None, data]))

    digits = hex_of_bytes(over_batches(big_endian, [number], pl.Binary())).str.strip_chars_start("0")
    return pl.when(number.is_not_null()).then(digits.str.pad_start(1, "0"))


@scalar("hex", BYTES, returns=STRING)
def hex_of_bytes(data: pl.Expr) -> pl.Expr:
    return data.bin.encode("hex").str.to_uppercase()


@scalar("hex", STRING, returns=STRING)
def hex_of_text(text: pl.Expr) -> pl.Expr:
    return hex_of_bytes(utf8.encode_column(text))


@scalar("unhex", STRING, returns=BINARY)
def unhex(text: pl.Expr) -> pl.Expr:
    """unhex(text) - The bytes that hexadecimal digits spell, or NULL if anything else is there.

    > unhex('4869')
    Hi
    """
    return pl.when(text.str.len_bytes() % 2 == 0).then(text).otherwise("0" + text).str.decode("hex", strict=False)


@scalar("base64", BYTES, returns=STRING)
def base64(data: pl.Expr) -> pl.Expr:
    """base64(binary) - The bytes in base 64.

    > base64(CAST('Hive' AS BINARY))
    SGl2ZQ==
    """
    return data.bin.encode("base64")


def _lenient_base64(text: str) -> bytes:
    from base64 import urlsafe_b64decode

    digits = re.sub(r"[^A-Za-z0-9+/_-]", "", text.partition("=")[0])
    return urlsafe_b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==")


@scalar("unbase64", STRING, returns=BINARY)
def unbase64(text: pl.Expr) -> pl.Expr:
    """unbase64(text) - The bytes that base 64 spells, in either alphabet. Other characters are skipped.

    > unbase64('SGl2ZQ')
    Hive
    """
    usual = text.str.decode("base64", strict=False)
    rare = usual.is_null() & text.is_not_null()
    return except_where(
        rare, lambda odd: over_distinct(_lenient_base64, [odd], pl.Binary()), [text], usual, pl.Binary()
    )


def _codec(charset: str) -> str:
    if (codec := charsets.codec_of(charset)) is None:
        raise DataError(f"Unknown character set '{charset}'. Try UTF-8, UTF-16, ISO-8859-1 or US-ASCII.")
    return codec


def _on_error(charset: str | pl.Expr) -> str:
    """Hive refuses what a constant character set cannot hold, and replaces it for one that is computed."""
    return "strict" if isinstance(charset, str) else "replace"


@scalar("encode", TEXT, maybe_constant(TEXT), returns=BINARY, in_python=True)
def encode(text: pl.Expr, charset: str | pl.Expr) -> pl.Expr:
    """encode(text, charset) - The string's bytes in a character set such as UTF-8, UTF-16 or ISO-8859-1.

    > hex(encode('é', 'ISO-8859-1'))
    E9
    """
    if isinstance(charset, str) and _codec(charset) == "utf-8":
        return text.str.replace_all(utf8.MARK_PATTERN, "\ufffd").cast(pl.Binary)

    def encode_one(text: str, name: str) -> bytes:
        try:
            return charsets.encode(text, _codec(name), _on_error(charset))
        except UnicodeError:
            raise DataError(f"encode cannot write '{text[:80]}' in {name}.") from None

    return over_distinct(encode_one, [text, as_expr(charset)], pl.Binary())


@scalar("decode", BYTES, maybe_constant(TEXT), returns=STRING, in_python=True)
def decode(data: pl.Expr, charset: str | pl.Expr) -> pl.Expr:
    """decode(binary, charset) - The string that the bytes spell in a character set.

    > decode(unhex('E9'), 'ISO-8859-1')
    é
    """

    def decode_one(data: bytes, name: str) -> str:
        try:
            return charsets.decode(data, _codec(name), _on_error(charset))
        except UnicodeError:
            raise DataError(f"decode cannot read the bytes {data[:40].hex().upper()} as {name}.") from None

    def exact(rows: pl.Expr) -> pl.Expr:
        return over_distinct(decode_one, [rows, as_expr(charset)], pl.String())

    if isinstance(charset, str) and _codec(charset) == "utf-8":
        text = utf8.decode_column(data)
        return except_where(text.str.contains(utf8.MARK_PATTERN), exact, [data], text, pl.String())
    return exact(data)
