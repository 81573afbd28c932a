"""Beeline's output formats."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from formats.errors import HiveError
from formats.types import BOOLEAN, Field, is_numeric
from formats.values.display import nullable_display

FORMATS = ("table", "vertical", "csv2", "tsv2", "dsv", "csv", "tsv", "json")


@dataclass
class Options:
    """Named as Beeline's `!set` names them."""

    outputformat: str = "table"
    showheader: bool = True
    delimiterfordsv: str = "|"
    nullemptystring: bool = False
    silent: bool = False
    force: bool = False

    def set(self, name: str, value: str) -> None:
        if (name := name.lower()) not in vars(self):
            raise HiveError(f"There is no option '{name}'. The options are {', '.join(vars(self))}.")
        switch = isinstance(getattr(self, name), bool)
        choices = ("true", "false") if switch else FORMATS if name == "outputformat" else (value,)
        if value not in choices:
            raise HiveError(f"{name} takes one of {', '.join(choices)}.")
        setattr(self, name, value == "true" if switch else value)


def print_rows(columns: Sequence[Field], pages: Iterator[pl.DataFrame], options: Options) -> int:
    """Return the number of rows."""
    count = 0

    def texts() -> Iterator[pl.DataFrame]:
        nonlocal count
        null = "" if options.nullemptystring else "NULL"
        cells = [nullable_display(pl.nth(i), column.type).alias(str(i)) for i, column in enumerate(columns)]
        for page in pages:
            count += page.height
            yield page.select(cells if options.outputformat == "json" else [cell.fill_null(null) for cell in cells])

    layout = {"table": _table, "vertical": _vertical, "json": _json}.get(options.outputformat, _separated)
    for text in layout(columns, texts(), options):
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    return count


def _joined(page: pl.DataFrame, *parts: pl.Expr, between: str = "") -> str:
    return str(page.select(pl.concat_str(parts).str.join(between)).item())


def _header(columns: Sequence[Field]) -> pl.DataFrame:
    return pl.DataFrame({str(i): [column.name] for i, column in enumerate(columns)})


def _separated(columns: Sequence[Field], pages: Iterator[pl.DataFrame], options: Options) -> Iterator[str]:
    """As in Beeline, the old formats quote every value. The new ones quote a value that would otherwise be split."""
    name = options.outputformat
    separator = options.delimiterfordsv if name == "dsv" else "," if name.startswith("csv") else "\t"
    cell = pl.all()
    quoted = '"' + cell.str.replace_all('"', '""') + '"'
    cells = pl.when(cell.str.contains_any([separator, "\n", "\r"])).then(quoted).otherwise(cell).name.keep()
    if name in ("csv", "tsv"):
        cells = ("'" + cell + "'").name.keep()
    line = pl.concat_str(cells, separator=separator) + "\n"
    if options.showheader:
        yield _joined(_header(columns), line)
    yield from (_joined(page, line) for page in pages)


def _table(columns: Sequence[Field], pages: Iterator[pl.DataFrame], options: Options) -> Iterator[str]:
    """The first page decides the widths."""
    page = next(pages, None)
    widest = page.select(pl.all().str.len_chars().max()).row(0) if page is not None else [0] * len(columns)
    widths = [max(width, len(column.name)) + 1 for width, column in zip(widest, columns, strict=True)]
    rule = "+" + "+".join("-" * (width + 2) for width in widths) + "+\n"
    if options.showheader:
        names = (f"{column.name:^{width}}" for column, width in zip(columns, widths, strict=True))
        yield f"{rule}| {' | '.join(names)} |\n"
    yield rule
    cells = pl.concat_str([pl.nth(i).str.pad_end(width) for i, width in enumerate(widths)], separator=" | ")
    while page is not None:
        yield _joined(page, "| " + cells + " |\n")
        page = next(pages, None)
    yield rule


def _vertical(columns: Sequence[Field], pages: Iterator[pl.DataFrame], options: Options) -> Iterator[str]:
    width = max(len(column.name) for column in columns) + 2
    lines = [column.name.ljust(width) + pl.nth(i) + "\n" for i, column in enumerate(columns)]
    yield from (_joined(page, *lines, pl.lit("\n")) for page in pages)


def _json(columns: Sequence[Field], pages: Iterator[pl.DataFrame], options: Options) -> Iterator[str]:
    def member(place: int, column: Field) -> pl.Expr:
        text = pl.nth(place)
        quoted = pl.struct(v=text).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
        bare = (is_numeric(column.type) or column.type == BOOLEAN) & ~text.is_in(["NaN", "Infinity", "-Infinity"])
        return f"{json.dumps(column.name)}:" + pl.when(bare).then(text).otherwise(quoted)

    row = "{" + pl.concat_str([member(*each) for each in enumerate(columns)], separator=",") + "}"
    yield '{"resultset":['
    for number, page in enumerate(pages):
        yield "," * bool(number) + _joined(page, row, between=",")
    yield "]}\n"
