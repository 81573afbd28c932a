"""Splitting CSV and its relatives into cells."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.csv

from dagengine.importing.grid import ROW
from dagengine.importing.options import ImportFailure, ImportOptions, quoted

_DELIMITERS = "\t;,|\x01"
_SAMPLE_CHARACTERS = 1 << 16
_SAMPLE_ROWS = 100


def read_cells(text: str, options: ImportOptions, likely: str) -> tuple[pl.DataFrame, str]:
    """Return the grid of cells, and the delimiter. `likely` is the one that the file's name suggests."""
    delimiter, quote = options.delimiter, options.quote
    if hint := re.match(r'"?sep=(.)"?[,;\t]*\n', text):  # a line that some programs write for Excel
        delimiter, text = delimiter or hint[1], text[hint.end() - 1 :]
    delimiter = delimiter or _find_delimiter(text, quote, likely)
    for name, character in (("--delimiter", delimiter), ("--quote", quote)):
        if len(character) > 1 or not character.isascii() or character in ("\n", "\r", "\0") or delimiter == quote:
            raise ImportFailure(f"{name} takes one ASCII character of its own, not {quoted(character)}.")
    if quote and quote in text:
        text = _with_checked_quotes(text, delimiter, quote)
    return _split(text, delimiter, quote), delimiter


def _rows(text: str, delimiter: str, quote: str) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    quoting: Any = csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE
    return csv.reader(io.StringIO(text), delimiter=delimiter, quotechar=quote or None, quoting=quoting)


def _usual_width(text: str, delimiter: str, quote: str) -> tuple[int, int]:
    """Return the commonest number of fields, above one if possible, and how many of the first rows have it."""
    sample = text[:_SAMPLE_CHARACTERS]
    if quote:
        sample = sample.replace(f"{delimiter} {quote}", delimiter + quote)
    widths = Counter(len(row) for row in islice(_rows(sample, delimiter, quote), _SAMPLE_ROWS) if len(row) > 1)
    return max(widths.items(), key=lambda item: item[::-1], default=(1, 0))


def _find_delimiter(text: str, quote: str, likely: str) -> str:
    """Choose the one that splits most rows alike. Decimal commas split a file's rows, but not its header."""
    scores = {delimiter: _usual_width(text, delimiter, quote[:1])[::-1] for delimiter in _DELIMITERS.replace(quote, "")}
    best = max(scores, key=lambda delimiter: (scores[delimiter][0], delimiter == "\t", scores[delimiter][1]))
    lines = [line for line in text[:_SAMPLE_CHARACTERS].split("\n")[:_SAMPLE_ROWS] if line.strip()]
    splits_the_header = bool(lines) and best in lines[0]
    return best if splits_the_header or scores[best][0] > len(lines) / 2 else likely


def _with_checked_quotes(text: str, delimiter: str, quote: str) -> str:
    """Drop the spaces around quoted fields, and refuse a stray quote, which would swallow the rows after it."""
    d, q = (f"\\x{ord(character):02x}" for character in (delimiter, quote))
    in_quotes = f"{q}(?:[^{q}]|{q}{q})*{q}"
    whole = pl.Series([text])
    if delimiter != " " and (f"{delimiter} " in text or f"{quote} " in text):
        whole = whole.str.replace_all(f"(\\A|[{d}\\n]) *({in_quotes}) *", "${1}${2}")
    good_fields = f"\\A(?:(?:{in_quotes}|[^{q}{d}\\n][^{d}\\n]*|)[{d}\\n])*"
    if not whole.str.contains(good_fields + "\\z")[0]:
        good = whole.str.extract(good_fields, 0)[0]
        line, rest = good.count("\n") + 1, whole[0][len(good) : len(good) + 100].partition("\n")[0]
        raise ImportFailure(
            f"Line {line} has a quote that does not close at the end of its field: {quoted(rest)}. "
            "Double the quotes inside a quoted field or, if the file quotes nothing, give --quote ''."
        )
    return str(whole[0])


def _split(text: str, delimiter: str, quote: str) -> pl.DataFrame:
    odd_rows: dict[int, list[str]] = {}

    def keep_odd_row(row: Any) -> str:
        odd_rows[row.number] = next(_rows(row.text, delimiter, quote), [])
        return "skip"

    names = [str(position) for position in range(_usual_width(text, delimiter, quote)[0])]
    data = text.encode()
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=min(len(data) + 1, 64 << 20)),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            quote_char=quote or False,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=keep_odd_row,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    numbers = pl.int_range(1, table.num_rows + len(odd_rows) + 1, eager=True).alias(ROW)
    cells = pl.DataFrame(table).with_columns(numbers.filter(~numbers.is_in(list(odd_rows))))
    if not odd_rows:
        return cells
    odd = pl.DataFrame({ROW: list(odd_rows), "cells": pl.Series(list(odd_rows.values()), dtype=pl.List(pl.String))})
    width = max(map(len, odd_rows.values()))
    odd = odd.select(ROW, *(pl.col("cells").list.get(n, null_on_oob=True).alias(str(n)) for n in range(width)))
    return pl.concat([cells, odd], how="diagonal").sort(ROW)
