"""Text: PigStorage, TextLoader, Piggybank's CSV readers, and Python functions of a line."""

import re
from collections.abc import Sequence

from formats.interface import FILE_NAME
from formats.registry import OPEN_CSV_SERDE
from formats.table import Storage
from formats.types import STRING
from planner.errors import SemanticError, UnsupportedError
from planner.functions import call
from planner.pig.actions import Output
from planner.pig.relation import Relation, as_columns
from planner.pig.scope import PythonFunction
from planner.pig.storage import schema_file
from planner.pig.storage.files import Request, scan_files, to_directory
from planner.pig.values.casts import cast
from planner.pig.values.text import join_fields, split_fields
from planner.pig.values.types import BYTEARRAY, CHARARRAY, OPEN, REST, Slot, Tuple
from planner.pig.values.value import Row, Value, field_at, pack, polars, row_type, unpack
from planner.plan.expressions import Column
from planner.plan.operators import Filter

# No line holds a line end, so each is one field, which is never NULL.
LINES = Storage(properties={"field.delim": "\n", "serialization.null.format": "\n"})
_FLAGS = ("-schema", "-noschema", "-tagfile", "-tagpath")
_CSV_OPTIONS = ("NO_MULTILINE", "UNIX", "WINDOWS", "NOCHANGE", "SKIP_INPUT_HEADER", "READ_INPUT_HEADER", "DEFAULT")


def delimiter_of(options: Sequence[str]) -> str:
    text = options[0] if options else "\t"
    if code := re.fullmatch(r"\\(?:u([0-9A-Fa-f]{4})|x([0-9A-Fa-f]{1,2}))", text):
        text = chr(int(code[1] or code[2], 16))
    text = "\t" if text == r"\t" else text
    if len(text) != 1 or not text.isascii():
        raise SemanticError(f"A delimiter must be one ASCII character, not '{text}'.")
    return text


def read_fields(delimiter: str, schema: Tuple | None) -> tuple[Storage, tuple[Column, ...], Row]:
    """How lines are decoded, the columns that this gives, and the row that is made of those."""
    if schema is None:
        line = Column("line", STRING)
        return (
            LINES,
            (line,),
            (polars("fields", REST, lambda text: split_fields(text, delimiter), Value(line, BYTEARRAY)),),
        )
    storage = Storage(properties={"field.delim": str(ord(delimiter)), "serialization.null.format": ""})
    return storage, *_texts(schema)


def _texts(schema: Tuple) -> tuple[tuple[Column, ...], Row]:
    columns = tuple(Column(slot.name or f"_col{place}", STRING) for place, slot in enumerate(schema.slots))
    return columns, fitted(tuple(Value(column, BYTEARRAY) for column in columns), schema)


def fitted(row: Row, schema: Tuple | None) -> Row:
    """Apply LOAD's AS clause, which drops the fields that it does not name and makes NULL those that are missing."""
    if schema is None:
        return row
    if row[-1].type is not REST and len(schema.slots) > len(row):
        raise SemanticError(f"AS names {len(schema.slots)} fields, but the loader gives {row_type(row)}.")
    pairs = ((field_at(row, place), slot) for place, slot in enumerate(schema.slots))
    return tuple(
        (value if slot.type is BYTEARRAY else cast(value, slot.type)).named(slot.name) for value, slot in pairs
    )


def to_line(row: Row, delimiter: str) -> Value:
    kind = row_type(row)
    return polars("line", CHARARRAY, lambda *fields: join_fields(fields, kind, delimiter), *row, strict=False)


def _flags(request: Request) -> set[str]:
    request.check_options(2)
    flags = set(" ".join(request.options[1:]).lower().split())
    for flag in flags.difference(_FLAGS):
        raise UnsupportedError(f"PigStorage's option {flag} is not supported. It takes {', '.join(_FLAGS)}.")
    return flags


def load_delimited(request: Request, schema: Tuple | None) -> Relation:
    flags, tag, virtual = _flags(request), [], []
    if flags & {"-tagfile", "-tagpath"}:
        virtual = [Column(FILE_NAME, STRING)]
        pattern = "[^/]*$" if "-tagfile" in flags else ".*"
        tag = [polars("tag", BYTEARRAY, lambda path: path.str.extract(pattern, 0), Value(virtual[0], BYTEARRAY))]
        if schema:
            tag = list(fitted((tag[0],), Tuple(schema.slots[:1])))
            schema = Tuple(schema.slots[1:] or (Slot(None, BYTEARRAY),))
    if schema is None and "-noschema" not in flags:
        schema = schema_file.find(request)
    storage, columns, row = read_fields(delimiter_of(request.options), schema)
    return Relation.of(scan_files(request, storage, columns, virtual), [*tag, *row])


def load_lines(request: Request, schema: Tuple | None) -> Relation:
    request.check_options(0)
    line = Column("line", STRING)
    fields = polars("fields", REST, lambda text: text.str.split("\n"), Value(line, BYTEARRAY))
    is_one = schema is not None and len(schema.slots) == 1
    return Relation.of(
        scan_files(request, LINES, [line]), fitted((Value(line, BYTEARRAY) if is_one else fields,), schema)
    )


def load_csv(request: Request, schema: Tuple | None) -> Relation:
    for option in request.options[1:]:
        if option.upper() not in _CSV_OPTIONS:
            raise UnsupportedError(f"{option} is not supported for CSV files. Use one of {', '.join(_CSV_OPTIONS)}.")
    if schema is None:
        raise UnsupportedError("Loading CSV files without a schema is not supported. Add an AS clause.")
    dialect = {"separatorChar": delimiter_of(request.options or [","]), "escapeChar": "\0"}
    header = {"skip.header.line.count": "1"} if "SKIP_INPUT_HEADER" in map(str.upper, request.options) else {}
    columns, row = _texts(schema)
    return Relation.of(scan_files(request, Storage(OPEN_CSV_SERDE, properties=dialect), columns, (), header), row)


def load_with_python(request: Request, schema: Tuple | None, function: PythonFunction) -> Relation:
    line = Column("line", STRING)
    plan, (result,) = as_columns(
        scan_files(request, LINES, [line]), [function([Value(line, CHARARRAY)], request.options, OPEN)]
    )
    row = unpack(result) if isinstance(result.type, Tuple) else (result,)
    return Relation.of(Filter(plan, call("isnotnull", result.expr)), fitted(row, schema))


def store_delimited(request: Request, relation: Relation) -> Output:
    reading = relation.open()
    rows, _ = as_columns(reading.plan(), [to_line(reading.row, delimiter_of(request.options)).named("line")])
    if "-schema" in _flags(request) and not relation.row.is_open:
        return to_directory(request, rows, LINES, relation.row, schema_file.files(relation.row))
    return to_directory(request, rows, LINES)


def store_with_python(request: Request, relation: Relation, function: PythonFunction) -> Output:
    reading = relation.open()
    line = cast(function([pack(reading.row)], request.options, CHARARRAY), CHARARRAY)
    rows, _ = as_columns(reading.plan(), [line.named("line")])
    return to_directory(request, Filter(rows, call("isnotnull", rows.output[0])), LINES)
