"""A result on disk. Pages are read from it while the query still adds to it, and it holds no table's lock after."""

import secrets
import shutil
import time
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from dagengine.importing import Contents
from dagengine.importing.contents import identifiers, storable
from formats.types import STRING, Field, is_numeric
from formats.values import utf8
from formats.values.display import nullable_display
from planner.tuning import Tuning

PAGE_ROWS = 100
MAX_RESULT_BYTES = 4 << 30
_PART_BYTES, _PART_SECONDS = 8 << 20, 0.2
_SHOWN_CHARACTERS = 2000
_FORMULA = r"^[\t\r\n]|^\s*[=+\-@＝＋－＠]"
_NEGATIVE_NUMBER = r"^-[0-9]+(\.[0-9]+)?(E-?[0-9]+)?$"


class Rows:
    def __init__(self, columns: Sequence[Field], scratch: Path) -> None:
        self.columns = tuple(columns)
        self.id = secrets.token_hex(8)
        self.is_whole = False  # not while it grows, nor if it was cut short
        self._directory = scratch / self.id
        self._starts = [0]  # of each part, and of the next
        self._bytes = 0
        self.first_page: list[tuple[str | None, ...]] = []

    @property
    def count(self) -> int:
        return self._starts[-1]

    @property
    def names(self) -> list[str]:
        """Without their tables' names, unless it takes those to tell them apart."""
        short = [column.name.rpartition(".")[2] for column in self.columns]
        return short if len(set(short)) == len(short) else [column.name for column in self.columns]

    def fill(self, batches: Iterable[pl.DataFrame], tuning: Tuning) -> None:
        self._directory.mkdir()
        for part in _parts(batches, tuning.studio_part_rows):
            if self._bytes > MAX_RESULT_BYTES:
                return
            part.write_ipc(path := self._path(len(self._starts) - 1), compression="lz4")
            self._bytes += path.stat().st_size
            if missing := PAGE_ROWS - len(self.first_page):  # now, since later it would queue behind the query's work
                self.first_page = self.first_page + cells(part.head(missing), self.columns)
            self._starts.append(self.count + part.height)
        self.is_whole = True

    def page(self, start: int, length: int = PAGE_ROWS, places: Sequence[int] = ()) -> list[tuple[str | None, ...]]:
        """`places` picks some of the columns."""
        places = places or range(len(self.columns))
        columns = [self.columns[place] for place in places]
        rows: list[tuple[str | None, ...]] = []
        while len(rows) < length and (position := start + len(rows)) < self.count:
            number = bisect_right(self._starts, position) - 1
            part = self._read(number).slice(position - self._starts[number], length - len(rows))
            rows += cells(part.select(pl.nth(place).alias(str(n)) for n, place in enumerate(places)), columns)
        return rows

    def csv(self, for_spreadsheet: bool) -> Iterator[bytes]:
        """NULL is an empty field, and text is quoted. A spreadsheet gets a BOM, and a ' before any formula."""
        yield b"\xef\xbb\xbf" * for_spreadsheet
        header = pl.DataFrame([self.names], orient="row")
        yield _csv_lines(header, [Field(name, STRING) for name in self.names], for_spreadsheet)
        for number in range(len(self._starts) - 1):
            yield _csv_lines(self._read(number), self.columns, for_spreadsheet)

    def contents(self) -> Contents:
        names = identifiers(self.names)
        columns = tuple(Field(name, storable(column.type)) for name, column in zip(names, self.columns, strict=True))
        schema = {f"_{place}": column.type.dtype for place, column in enumerate(self.columns)}
        paths = [self._path(number) for number in range(len(self._starts) - 1)]
        rows = pl.scan_ipc(paths, glob=False) if paths else pl.LazyFrame(schema=schema)
        return Contents(columns, rows.select(pl.nth(place).cast(c.type.dtype) for place, c in enumerate(columns)))

    def close(self) -> None:
        self.is_whole = False
        shutil.rmtree(self._directory, ignore_errors=True)

    def _path(self, number: int) -> Path:
        return self._directory / f"{number}.arrow"

    def _read(self, number: int) -> pl.DataFrame:
        return pl.read_ipc(self._path(number).read_bytes())


def cells(frame: pl.DataFrame, columns: Sequence[Field]) -> list[tuple[str | None, ...]]:
    """Rows as a page shows them: Hive's text for each value, and the start of a very long one."""
    texts = frame.select(_texts(columns)).select(pl.all().str.replace_all(utf8.MARK_PATTERN, "\ufffd"))
    shortened = pl.all().str.head(_SHOWN_CHARACTERS) + "…"
    return texts.select(
        pl.when(pl.all().str.len_chars() > _SHOWN_CHARACTERS).then(shortened).otherwise(pl.all())
    ).rows()


def _texts(columns: Sequence[Field]) -> list[pl.Expr]:
    return [
        nullable_display(pl.nth(place), c.type).cast(pl.String).alias(str(place)) for place, c in enumerate(columns)
    ]


def _parts(batches: Iterable[pl.DataFrame], most_rows: int) -> Iterator[pl.DataFrame]:
    """Join small batches and split large ones. The first page does not wait for more."""
    waiting: list[pl.DataFrame] = []
    rows, size, enough, due = 0, 0.0, PAGE_ROWS, 0.0
    for batch in batches:
        row_bytes = batch.estimated_size() / max(batch.height, 1) or 1
        named = batch.rename({name: f"_{place}" for place, name in enumerate(batch.columns)})
        for piece in named.iter_slices(max(1, min(most_rows, int(_PART_BYTES / row_bytes)))):
            waiting.append(piece)
            rows, size = rows + piece.height, size + piece.height * row_bytes
            if rows >= enough or size >= _PART_BYTES or time.monotonic() > due:
                yield pl.concat(waiting, rechunk=True)
                waiting, rows, size, enough, due = [], 0, 0, most_rows, time.monotonic() + _PART_SECONDS
    if waiting:
        yield pl.concat(waiting, rechunk=True)


def _csv_lines(frame: pl.DataFrame, columns: Sequence[Field], for_spreadsheet: bool) -> bytes:
    fields = []
    for place, column in enumerate(columns):
        text = pl.nth(place)
        if for_spreadsheet:
            is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_NEGATIVE_NUMBER)
            text = pl.when(is_formula).then("'" + text).otherwise(text)
        if not is_numeric(column.type):
            text = '"' + text.str.replace_all('"', '""', literal=True) + '"'
        fields.append(text.fill_null(""))
    lines = frame.select(_texts(columns)).select(pl.concat_str(fields, separator=",")).to_series()
    data: bytes = lines.str.join("\n").cast(pl.Binary).item() + b"\n"
    return utf8.printable(data) if for_spreadsheet else utf8.restore(data)
