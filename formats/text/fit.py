"""Notices files that plainly do not fit their text table. Queries still give Hive's answers for them."""

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Sequence
from contextlib import suppress

from formats import filesystem, registry
from formats.errors import HiveError, reading
from formats.interface import Encoding
from formats.layout import DataFile
from formats.serdes.delimiters import delimiters_of
from formats.serdes.opencsv import split_line
from formats.table import Partition, Storage, Table
from formats.text.lines import line_count, read_pieces
from formats.text.records import delimiter_of
from formats.tuning import DEFAULT_TUNING
from formats.types import is_numeric
from formats.values import utf8

_FILES = 3
_LINES = 20
_SAMPLE_BYTES = 1 << 17
_COMMON_DELIMITERS = {",": ",", "\t": "\\t", "|": "|", ";": "\\;", "\x01": "\\001"}
_MAGIC = {b"ORC": registry.ORC, b"SEQ\x06": registry.SEQUENCEFILE, b"RCF\x01": registry.RCFILE}
_SIGNATURES = {
    b"PAR1": "a Parquet file. Declare the table STORED AS PARQUET",
    b"Obj\x01": "an Avro file. Declare the table STORED AS AVRO",
    b"SEQ\x06": "a SequenceFile. Declare the table STORED AS SEQUENCEFILE",
    b"RCF\x01": "an RCFile. Declare the table STORED AS RCFILE",
    b"PK\x03\x04": "a ZIP archive or an Excel workbook. Unpack it, or save it as CSV",
    b"\x1f\x8b": "compressed with gzip. Give it a name that ends in .gz",
    BOM_UTF16_LE: "in UTF-16. Save it as UTF-8",
    BOM_UTF16_BE: "in UTF-16. Save it as UTF-8",
}


def misfits(table: Table, files: Sequence[DataFile]) -> list[str]:
    """Give a sentence for each thing that is wrong with the first few files."""
    if table.storage.input_format != registry.TEXT.input_format:
        return []
    partition = Partition((), table.location, table.columns, table.storage)
    found: dict[str, str] = {}
    for file in [file for file in files if file.size][:_FILES]:
        with suppress(HiveError), reading(file.path):  # a query will report what cannot be read at all
            encoding = registry.encoding_of(table, partition)
            for problem in _problems(_first_lines(file, encoding), encoding):
                found.setdefault(problem, f"{file.path} {problem}.")
    return list(found.values())


def wrong_format(storage: Storage, files: Sequence[DataFile]) -> str | None:
    """Name a file whose first bytes show that it is not in the table's format, as LOAD DATA must."""
    expected = storage.input_format
    for file in files:
        start = filesystem.read_bytes(file.path, 0, 100)
        found = next((each for magic, each in _MAGIC.items() if start.startswith(magic)), registry.TEXT)
        if found == registry.SEQUENCEFILE and b"RCFile$KeyBuffer" in start:
            found = registry.RCFILE
        elif found == registry.ORC and filesystem.read_bytes(file.path, max(file.size - 4, 0), 3) != b"ORC":
            found = registry.ORC if expected == found.input_format else registry.TEXT  # text may start so too
        checked = (registry.ORC, registry.SEQUENCEFILE, registry.RCFILE, registry.TEXT)
        if start and found.input_format != expected and any(each.input_format == expected for each in checked):
            name = next(name for name, each in registry.STORED_AS.items() if each.input_format == expected)
            return f"{file.path} is not in the table's format, {name.upper()}."
    return None


def _first_lines(file: DataFile, encoding: Encoding) -> bytes:
    """Give the start of a file, less its header and footer. However long a line is, little is read."""
    data = b""
    for piece in read_pieces(file, DEFAULT_TUNING):
        if len(data := data + piece) > _SAMPLE_BYTES:
            break
    lines = data.removeprefix(BOM_UTF8).splitlines(keepends=True)
    # A long file's last line is cut short, so it counts only if there is no other.
    end = max(len(lines) - 1, 1) if len(data) > _SAMPLE_BYTES else max(len(lines) - line_count(encoding, "footer"), 0)
    return b"".join(lines[line_count(encoding, "header") : end])


def _problems(data: bytes, encoding: Encoding) -> Iterator[str]:
    for signature, problem in _SIGNATURES.items():
        if data.startswith(signature):
            yield "is " + problem
            return
    if data.startswith(b"ORC") and b"\0" in data:
        yield "is an ORC file. Declare the table STORED AS ORC"
    elif data[:200].count(b"\0") > len(data[:200]) * 0.4:
        yield "is " + _SIGNATURES[BOM_UTF16_LE]
    elif not delimiter_of(encoding) and (lines := [utf8.decode(line) for line in data.splitlines()[:_LINES] if line]):
        if encoding.storage.serde == registry.TEXT.serde:
            yield from _field_problems(lines, encoding, delimiters_of(encoding).separators[0], "FIELDS TERMINATED BY")
        elif encoding.storage.serde == registry.OPEN_CSV_SERDE:
            yield from _field_problems(
                lines, encoding, encoding.properties.get("separatorChar") or ",", "separatorChar"
            )


def _field_problems(lines: Sequence[str], encoding: Encoding, separator: str, clause: str) -> Iterator[str]:
    columns = encoding.columns
    if len(columns) > 1 and not any(separator in line for line in lines):
        others = [spelt for other, spelt in _COMMON_DELIMITERS.items() if all(other in line for line in lines)]
        advice = f". Its fields seem to be separated by '{others[0]}': set {clause} to that" if others else ""
        shown = _COMMON_DELIMITERS.get(separator, separator)
        yield f"does not contain the table's delimiter '{shown}', so every column but the first will be NULL{advice}"
        return
    is_csv = encoding.storage.serde == registry.OPEN_CSV_SERDE
    cut = [split_line(line, encoding) if is_csv else line.split(separator) for line in lines]
    rows = [[field.strip('" ') for field in fields] for fields in cut]
    named = sum(column.name == field.lower() for column, field in zip(columns, rows[0], strict=False))
    numeric = [n for n, column in enumerate(columns) if is_numeric(column.type) and all(n < len(row) for row in rows)]
    words = numeric and len(rows) > 2 and all(_is_heading(rows[0][n], [row[n] for row in rows[1:]]) for n in numeric)
    if named * 2 > len(columns) or words:
        yield "starts with a header row, which will be read as data. Set TBLPROPERTIES ('skip.header.line.count'='1')"
    elif not is_csv and any(_splits_a_quote(fields, len(columns)) for fields in cut):
        yield (
            "has quoted fields that contain the delimiter, and a delimited table ignores quotes. "
            f"Use ROW FORMAT SERDE '{registry.OPEN_CSV_SERDE}'"
        )


def _is_heading(first: str, rest: Sequence[str]) -> bool:
    is_word = first[:1].isalpha() and first.lower() not in ("null", "nan", "na", "n/a", "none", "infinity")
    return is_word and all(field[-1:].isdigit() or field in ("", "\\N") for field in rest) and any(rest)


def _splits_a_quote(fields: Sequence[str], width: int) -> bool:
    return len(fields) > width and any(field.startswith('"') and field.count('"') % 2 for field in fields[:-1])
