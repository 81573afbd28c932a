"""Finding the table in a grid of text cells: its header, its rows, and what people put around them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from dagengine.importing.contents import tidied
from dagengine.importing.inference import looks_typed
from dagengine.importing.options import ImportFailure, ImportOptions, quoted

ROW = "row"  # the column of row numbers, counted from 1 as a spreadsheet shows them
_CELLS = pl.exclude(ROW)
_LOOKED_AT = 50
_OF_DATA = r"[\d@]|://"  # codes and addresses have these, and headings seldom
_NOT_OF_NAME = r'[\s_"\x{feff}]'  # a joined file brings its byte order mark, behind which quotes stay
_TOTALS = r"(?i)^((grand|sub) ?)?(totals?|totale|summe?|gesamt(summe)?|totaal|итого|合计|合計):?$"

Row = Sequence[str | None]


@dataclass(frozen=True)
class TextTable:
    headings: Row
    columns: list[pl.Series]  # empty cells are null
    row_numbers: pl.Series


def find_table(cells: pl.DataFrame, options: ImportOptions, notices: list[str]) -> TextTable:
    cells = cells.filter(pl.col(ROW) > (options.skip or 0), pl.any_horizontal(_CELLS.str.contains(r"\S")))
    if cells.is_empty():
        raise ImportFailure("It has no rows left after --skip." if options.skip else "It is empty.")
    short = cells.select(ROW, fields=pl.sum_horizontal(_CELLS.is_not_null()))
    cells = cells.with_columns(tidied(_CELLS, options).replace("", None))
    if options.skip is None and (above := _rows_above_header(cells)):
        first = next(cell for cell in cells.select(_CELLS).row(0) if cell)
        notices.append(f"Skipped {above} row(s) above the header, from {quoted(first)}. --skip 0 keeps them.")
        cells = cells[above:]
    has_header = options.header is not False
    if has_header and options.skip_after_header is None:
        cells = _without_repeated_header(cells, notices)
    first_row = cells[has_header + (options.skip_after_header or 0) :]
    body = first_row[: max(first_row.height - (options.skip_footer or 0), 0)]
    table = pl.concat([cells[: int(has_header)], body])
    table = table.select(name for name in table.columns if table[name].null_count() < table.height or name == ROW)
    if table.width == 1:
        raise ImportFailure("It has no rows left after those skipped.")
    rows, numbers = table.select(_CELLS), table[ROW]
    _check_widths(table, short.filter(pl.col(ROW).is_in(numbers.implode())), notices)
    if has_header:
        _check_header(rows, numbers, options)
    if options.skip_footer is None:
        _check_last_row(rows[int(has_header) :], numbers)
    headings = rows.row(0) if has_header else [None] * rows.width
    return TextTable(headings, rows[int(has_header) :].get_columns(), numbers[int(has_header) :])


def _filled(row: Row) -> int:
    return sum(cell is not None for cell in row)


def _rows_above_header(cells: pl.DataFrame) -> int:
    """Count leading titles and notes: rows that start at the left, and are sparse or set off by an empty row."""
    top = cells.head(_LOOKED_AT)
    top = top.select(name for name in top.columns if top[name].null_count() < top.height)
    rows, numbers = top.select(_CELLS).rows(), top[ROW].to_list()
    width = max(map(_filled, rows))
    above = 0
    for index, row in enumerate(rows[:-1]):
        if _filled(row) == width or (row[0] is None and _filled(row) > width / 3):
            break
        set_off = numbers[index + 1] > numbers[index] + 1 and _filled(row) <= 2
        if (above == index and _filled(row) <= width / 2) or set_off:
            above = index + 1
    # A short header is no title: what follows must look like a header, and like a table below it.
    if not above or looks_typed(pl.Series([cell for cell in rows[above] if cell][:1])).any():
        return 0
    body = top.select(_CELLS)[above + 1 :]
    if numbers[above] > numbers[above - 1] + 1:
        return above
    is_wider = sum(_filled(row) > 1 for row in rows[above + 1 :]) > body.height / 2
    return above if is_wider and (width > 2 or any(looks_typed(column).any() for column in body)) else 0


def _without_repeated_header(cells: pl.DataFrame, notices: list[str]) -> pl.DataFrame:
    """Drop rows that spell the header again, as labels below names do, or the headers of files that were joined."""
    if _filled(cells.select(_CELLS).row(0)) < 2:
        return cells
    repeats = cells
    for name in cells.select(_CELLS).columns:
        letters = pl.col(name).fill_null("").str.to_lowercase().str.replace_all(_NOT_OF_NAME, "")
        repeats = repeats.filter(letters == letters.first())
    if len(numbers := repeats[ROW][1:]):
        notices.append(
            f"Skipped {len(numbers)} row(s) that repeat the header, from row {numbers[0]}. "
            "--skip-after-header 0 keeps them."
        )
    return cells.filter(~pl.col(ROW).is_in(numbers.implode()))


def _check_widths(table: pl.DataFrame, fields: pl.DataFrame, notices: list[str]) -> None:
    expected = fields["fields"][0]
    beyond = [name for name in table.columns if name != ROW and int(name) >= expected]
    if beyond:
        number = table.filter(pl.any_horizontal(pl.col(beyond).is_not_null()))[ROW][0]
        raise ImportFailure(
            f"Row {number} has more fields than the {expected} of row {table[ROW][0]}. Quote a value that holds the "
            "delimiter, give another --delimiter, or --skip the rows above the header."
        )
    last = max(int(name) for name in table.columns if name != ROW)
    if len(short := fields.filter(pl.col("fields") <= last)[ROW]):
        notices.append(f"{len(short)} row(s), from row {short[0]}, have too few fields. The missing ones are NULL.")


def _check_header(rows: pl.DataFrame, numbers: pl.Series, options: ImportOptions) -> None:
    """Refuse a first row that looks like data, and a second that looks like more of the header."""
    marks = [looks_typed(column) for column in rows.head(_LOOKED_AT)]
    typed = [mark for mark in marks if mark[2:].any() and mark[2:].all()]
    telling = typed or [mark for mark in marks if mark[1:].any()]
    if options.header is None and telling and all(mark[0] for mark in telling):
        raise ImportFailure(
            f"Row {numbers[0]} looks like data, not like column names. Give --no-header, or --header if it is one."
        )
    second = [mark[1] for mark in typed if mark[1] is not None]
    if options.skip_after_header is None and len(typed) > 1 and second and not any(second):
        raise ImportFailure(
            f"Row {numbers[1]} has text above columns of numbers or dates. If it holds units, give "
            f"--skip-after-header 1; if the column names, --skip {numbers[1] - 1}; if data, --skip-after-header 0."
        )
    settled = options.header or options.skip is not None or options.skip_after_header is not None
    if not settled and rows.height > 2 and _spans_columns(*rows.head(2).rows()) and not any(mark[1] for mark in marks):
        raise ImportFailure(
            f"Row {numbers[0]} has gaps or repeats, as headings above a row of column names do. If row {numbers[1]} "
            f"has the names, give --skip {numbers[1] - 1}; if it is data, --header."
        )
    if options.skip_after_header is None and _is_unlike_the_rest(rows.head(_LOOKED_AT)):
        raise ImportFailure(
            f"Row {numbers[1]} looks like more of the header, not like the rows below it. If it holds units or labels, "
            f"give --skip-after-header 1; if the column names, --skip {numbers[1] - 1}; if data, --skip-after-header 0."
        )


def _is_unlike_the_rest(top: pl.DataFrame) -> bool:
    """Say whether the second row is full, stands out in half of the columns, and passes for data in none."""
    if top.width < 2 or top.height < 4 or _filled(top.row(1)) < top.width:
        return False
    verdicts = [_stands_out(heading, cell, rest) for heading, cell, *rest in (each.to_list() for each in top)]
    return False not in verdicts and verdicts.count(True) >= top.width / 2


def _stands_out(heading: str | None, cell: str, below: Row) -> bool | None:
    """Say whether a cell is more like a heading than like the values below it, or None if they do not show."""
    values = [value for value in below if value]
    if cell in values or re.search(_OF_DATA, cell):
        return False
    if looks_typed(pl.Series([cell]))[0] is None:  # a spelling of no value
        return None
    shares_word = not _words(cell).isdisjoint(_words(heading or ""))
    if shares_word and all(_words(value).isdisjoint(_words(heading or "")) for value in values):
        return True
    return True if len(values) > 1 and all(re.search(_OF_DATA, value) for value in values) else None


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{2,}", text.lower()))


def _spans_columns(first: Row, second: Row) -> bool:
    """Say whether a heading stands over several different cells, as a merged cell is saved: once, or repeated."""
    start = next((place for place, heading in enumerate(first) if heading), len(first))
    return any(
        first[place] in (None, first[place - 1]) and second[place] not in (None, second[place - 1])
        for place in range(start + 1, len(first))
    )


def _check_last_row(rows: pl.DataFrame, numbers: pl.Series) -> None:
    if rows.height < 2:
        return
    label = pl.Series([cell for cell in rows.row(-1) if cell][:1])
    if label.str.contains(_TOTALS).any():
        raise ImportFailure(
            f"Row {numbers[-1]} starts with {quoted(label[0])}, as a row of totals does. "
            "Give --skip-footer 1 to leave it out, or --skip-footer 0 to keep it."
        )
