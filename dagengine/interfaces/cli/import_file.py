"""`dagengine import`: a table from a CSV, TSV, JSON Lines, Excel, Parquet, ORC or Avro file."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from dataclasses import fields

from dagengine.importing import Contents, ImportFailure, ImportOptions, create_table, read_file
from dagengine.importing.reading import FORMATS
from dagengine.interfaces.cli.options import assignment, open_session
from formats.values.display import format_rows

_PREVIEW_ROWS = 10


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="CSV, TSV, JSON Lines, Excel, Parquet, ORC or Avro; text may be gzip or bzip2")
    add("--table", metavar="NAME", help="the table to create, as NAME or DATABASE.NAME")
    add("--stored-as", default="orc", metavar="FORMAT", help="the table's format, as in STORED AS (default: orc)")
    add("--preview", action="store_true", help="print the columns and the first rows, and create nothing")
    add = parser.add_argument_group("in place of what is inferred").add_argument
    add("--format", choices=FORMATS, help="the file's format")
    add("--encoding", metavar="NAME", help="such as cp1252 (default: UTF-8, or UTF-16 where the file shows it)")
    add("--delimiter", metavar="CHAR", type=_character, help="the character between fields; \\t is a tab")
    add("--quote", metavar="CHAR", default='"', help="the character around fields; '' for none")
    add("--sheet", metavar="NAME", help="the sheet of a workbook (default: the largest)")
    add("--skip", metavar="N", type=_count, help="rows above the header")
    add("--header", action=BooleanOptionalAction, help="whether the first row names the columns")
    add("--skip-after-header", metavar="N", type=_count, help="rows below the header, such as units")
    add("--skip-footer", metavar="N", type=_count, help="rows at the end, such as totals")
    add("--names", metavar="A,B,...", default=(), type=lambda text: text.split(","), help="names for all columns")
    add("--type", dest="types", action="append", default=[], type=assignment, metavar="COLUMN=TYPE", help="a Hive type")
    add("--null", dest="nulls", action="append", default=[], metavar="TEXT", help="a value that stands for NULL")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y or %%Y%%m%%d, without the time of day")
    add("--exact-text", action="store_true", help="keep spaces around values, and Unicode as it is spelt")


def run(options: Namespace) -> None:
    if not (options.table or options.preview):
        raise ImportFailure("Name the new table with --table, or look at the file with --preview.")
    chosen = {field.name: getattr(options, field.name) for field in fields(ImportOptions)}
    chosen["types"] = dict(options.types)
    contents = read_file(options.file, ImportOptions(**chosen))
    for notice in contents.notices:
        print(notice, file=sys.stderr)
    if options.preview:
        _preview(contents)
        return
    with open_session(options) as session:
        rows = create_table(session, contents, options.table, options.stored_as)
    print(f"Created table {options.table}. Rows: {rows:,}. Columns: {len(contents.columns)}.", file=sys.stderr)


def _preview(contents: Contents) -> None:
    names = "\t".join(column.name for column in contents.columns)
    types = [column.type for column in contents.columns]
    heading = "\n".join([names, "\t".join(map(str, types)), ""])
    sys.stdout.buffer.write(heading.encode() + format_rows(contents.rows.head(_PREVIEW_ROWS).collect(), types))


def _character(text: str) -> str:
    return {"\\t": "\t", "tab": "\t", "\\001": "\x01"}.get(text, text)


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise ArgumentTypeError(f"expected a number of rows, not '{text}'")
    return int(text)
