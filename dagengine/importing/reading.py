"""From a path to a file's contents: which kind of file it is, and which reader takes it."""

import bz2
import gzip
import json
import os
import re
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO

import polars as pl

from dagengine.importing import delimited, excel
from dagengine.importing.contents import Contents, column_names, declared_types
from dagengine.importing.grid import find_table
from dagengine.importing.inference import Inference
from dagengine.importing.options import ImportFailure, ImportOptions
from dagengine.importing.typed import read_columnar, read_json
from formats import filesystem
from formats.values.charsets import codec_of

FORMATS = ("csv", "tsv", "json", "excel", "parquet", "orc", "avro")
MAX_TEXT_BYTES = 1 << 30  # text is parsed in memory

_SIGNATURES = {rb"PAR1[\0-\x1f]": "parquet", rb"Obj\x01": "avro", rb"PK\x03\x04|\xd0\xcf\x11\xe0": "excel"}
_EXTENSIONS = {
    **{name: name for name in FORMATS},
    "tab": "tsv",
    "jsonl": "json",
    "ndjson": "json",
    "parq": "parquet",
}
_DECOMPRESSORS: dict[bytes, Callable[[BinaryIO], Any]] = {rb"\x1f\x8b": gzip.open, rb"BZh[1-9]1AY&SY": bz2.open}


def read_file(path: str, options: ImportOptions | None = None) -> Contents:
    """Infer a file's columns and types. Nothing is written."""
    try:
        return _read(os.path.abspath(path), options or ImportOptions())
    except ImportFailure as failure:
        raise ImportFailure(f"Cannot import {path}. {failure}") from failure
    except (pl.exceptions.PolarsError, ValueError, EOFError, OSError, zlib.error) as error:
        raise ImportFailure(f"Cannot import {path}: {str(error).partition(chr(10))[0]}") from error


def _read(path: str, options: ImportOptions) -> Contents:
    if not filesystem.entry(path).is_directory and not os.path.isfile(path):
        raise ImportFailure("It is not a regular file. Save the data to one first.")
    head = filesystem.read_bytes(path, 0, 16)
    format_name = options.format or _format_of(path, head)
    if format_name in ("parquet", "orc", "avro"):
        return read_columnar(path, format_name, options)
    if re.match(rb"SEQ[\x01-\x06]|RCF\x01", head):
        raise ImportFailure("It is a SequenceFile or RCFile, which names no columns. Use CREATE EXTERNAL TABLE.")
    data = _decompressed(path, head)
    notices: list[str] = []
    if format_name == "excel":
        return _from_cells(excel.read_cells(data, options, notices), options, notices, expects_points=True)
    text = _decoded(data, options)
    if format_name == "json" or (not format_name and re.match(r'\s*(\[\s*)?\{\s*"', text)):
        return read_json(text, options)
    if re.match(r"(?i)\s*<(!doctype|html|\?xml|table)", text):
        raise ImportFailure("It holds HTML or XML, not rows. Open it in a spreadsheet program, and save it as CSV.")
    cells, delimiter = delimited.read_cells(text, options, "\t" if format_name == "tsv" else ",")
    if not options.delimiter and delimiter not in text:
        notices.append("Found no delimiter, so each line is one value. If there is one, give --delimiter.")
    # Semicolons are the delimiter where the comma is the decimal mark.
    return _from_cells(cells, options, notices, delimiter != ";")


def _format_of(path: str, head: bytes) -> str | None:
    for signature, name in _SIGNATURES.items():
        if re.match(signature, head):
            return name
    if head.startswith(b"ORC") and filesystem.read_bytes(path, max(filesystem.entry(path).size - 4, 0), 3) == b"ORC":
        return "orc"
    return _EXTENSIONS.get(re.sub(r"\.(gz|bz2)$", "", path.lower()).rpartition(".")[2])


def _decompressed(path: str, head: bytes) -> bytes:
    with filesystem.open_input(path) as file:
        opener = next((opener for signature, opener in _DECOMPRESSORS.items() if re.match(signature, head)), None)
        data: bytes = (opener(file) if opener else file).read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise ImportFailure("It is larger than 1 GiB. Declare it with CREATE EXTERNAL TABLE, which reads any size.")
    return data


def _decoded(data: bytes, options: ImportOptions) -> str:
    """Return the text with LF after every line, and without a code fence around it."""
    encoding = options.encoding or json.detect_encoding(data)
    if (codec := codec_of(encoding)) is None:
        raise ImportFailure(f"There is no encoding called '{encoding}'. Name one such as UTF-8, cp1252 or GBK.")
    try:
        text = data.decode(codec).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise ImportFailure(
            f"Line {len(data[: error.start + 1].splitlines())} is not {encoding}. Name the file's encoding, as in "
            "--encoding cp1252 for Western Windows, or cp1251, gbk or shift_jis."
        ) from None
    if not text or text.isspace():
        raise ImportFailure("It is empty.")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.startswith("```"):
        text = "\n" + text.partition("\n")[2].rstrip().removesuffix("```")
    return text if text.endswith("\n") else text + "\n"


def _from_cells(cells: pl.DataFrame, options: ImportOptions, notices: list[str], expects_points: bool) -> Contents:
    table = find_table(cells, options, notices)
    names = column_names(table.headings, options)
    declared = declared_types(names, options)
    texts = dict(zip(names, table.columns, strict=True))
    inference = Inference(texts, options, lambda index: f"row {table.row_numbers[index]}", notices, expects_points)
    columns = [inference.typed(name, declared.get(name)) for name in names]
    rows = pl.LazyFrame({column.name: values for column, values in columns})
    return Contents(tuple(column for column, _ in columns), rows, notices)
