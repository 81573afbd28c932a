"""Formats that hold types: JSON, ORC and Hive's tables."""

import re
from dataclasses import replace

from formats.errors import FileError
from formats.registry import JSON, ORC
from formats.table import Storage, Table, TableKind
from formats.types import STRING, Field
from planner.binder import QueryContext, bind_insert
from planner.errors import SemanticError, UnsupportedError, did_you_mean
from planner.hiveql.names import quote_name
from planner.pig.actions import Output
from planner.pig.relation import Relation
from planner.pig.storage import schema_file
from planner.pig.storage.delimited import fitted
from planner.pig.storage.files import Request, scan_files, to_directory
from planner.pig.syntax.schemas import parse_schema
from planner.pig.values.casts import cast
from planner.pig.values.hive_values import from_hive, to_hive
from planner.pig.values.types import Tuple
from planner.pig.values.value import Row, constant, row_type
from planner.plan.expressions import Column, Expr, Literal
from planner.plan.operators import Operator, Project, Scan, Write
from planner.settings.language import DYNAMIC_PARTITION_MODE


def load_json(request: Request, schema: Tuple | None) -> Relation:
    request.check_options(1)
    stored = parse_schema(request.options[0]) if request.options else schema_file.find(request) or schema
    if stored is None:
        raise SemanticError("JsonLoader needs a schema, as in JsonLoader('name:chararray, age:int').")
    # Keys are matched without regard to case.
    columns = [Column(field.name.lower(), field.type) for field in _fields(stored, as_text=True)]
    row = tuple(cast(from_hive(c), slot.type).named(slot.name) for c, slot in zip(columns, stored.slots, strict=True))
    return Relation.of(scan_files(request, JSON, columns), fitted(row, schema))


def load_orc(request: Request, schema: Tuple | None) -> Relation:
    request.check_options(0)
    host = request.scope.host
    with host.context():
        planned = request.scope.stored.get(host.locate(request.location))
        fields = _fields(planned, as_text=False) if planned else host.orc_columns(request.location)
    if fields is None:
        raise FileError(f"Input path does not exist, or holds no ORC file to give a schema: {request.location}.")
    columns = [Column(field.name.lower(), field.type) for field in fields]
    row = tuple(from_hive(column, field.name) for column, field in zip(columns, fields, strict=True))
    return Relation.of(scan_files(request, ORC, columns), fitted(row, schema))


def load_table(request: Request, schema: Tuple | None) -> Relation:
    request.check_options(0)
    table = _find_table(request)
    columns = tuple(Column(field.name, field.type) for field in (*table.columns, *table.partition_columns))
    row = tuple(from_hive(column, column.name) for column in columns)
    return Relation.of(Scan(table, request.alias, columns, ()), fitted(row, schema))


def store_table(request: Request, relation: Relation) -> Output:
    """Fields go to the columns of the same names. The first option fixes partition values, as in 'day=1,shop=2'."""
    request.check_options(1)
    table, reading = _find_table(request), relation.open()
    fixed = {k.lower(): v for k, v in re.findall(r"\s*([^=,\s]+)\s*=\s*([^,]*?)\s*(?:,|$)", "".join(request.options))}
    known = {field.name: field for field in (*table.columns, *table.partition_columns)}
    values = {
        name.rpartition("::")[2].lower(): value for name, value in zip(_names(reading.row), reading.row, strict=True)
    }
    for name in (values.keys() - known.keys()) | (fixed.keys() - {field.name for field in table.partition_columns}):
        raise SemanticError(f"{table.full_name} has no such column as {name}.{did_you_mean(name, known)}")
    if len(values) < len(reading.row):
        raise SemanticError(f"Two fields would go to one column of {table.full_name}. Leave one out.")
    items: dict[str, Expr] = {name: to_hive(value, known[name].type) for name, value in values.items()}
    items |= {name: Literal(text, STRING) for name, text in fixed.items()}
    for field in table.partition_columns:
        if field.name not in items:
            raise SemanticError(f"Neither a field nor HCatStorer's argument gives the partition column {field.name}.")
    rows = Project(reading.plan(), {Column(name, expr.type): expr for name, expr in items.items()})
    listed = ", ".join(map(quote_name, items))
    clause = f"INSERT INTO TABLE {quote_name(table.database, table.name)} ({listed})"

    def write(rows: Operator, context: QueryContext) -> Write:
        settings = context.settings.copy()
        settings.set(DYNAMIC_PARTITION_MODE.name, "nonstrict")
        return bind_insert(clause, rows, replace(context, settings=settings))

    with request.scope.host.context() as context:
        write(rows, context)  # refuses types that do not fit before anything runs
    return Output(rows, write, table.full_name, is_directory=False)


def store_files(request: Request, relation: Relation, storage: Storage) -> Output:
    request.check_options(0)
    reading, is_json = relation.open(), storage is JSON
    exprs = [to_hive(value, as_text=is_json) for value in reading.row]
    columns = [Column(name, expr.type) for name, expr in zip(_names(reading.row), exprs, strict=True)]
    rows = Project(reading.plan(), dict(zip(columns, exprs, strict=True)))
    return to_directory(request, rows, storage, relation.row, schema_file.files(relation.row) if is_json else None)


def _names(row: Row) -> list[str]:
    if row_type(row).is_open:
        raise SemanticError("Storing a relation in this format needs its schema. Give it one with AS.")
    return [value.name or f"val_{place}" for place, value in enumerate(row)]


def _fields(schema: Tuple, as_text: bool) -> list[Field]:
    """The columns that a relation of this schema is stored as."""
    row = tuple(constant(None, slot.type).named(slot.name) for slot in schema.slots)
    return [Field(name, to_hive(value, as_text=as_text).type) for name, value in zip(_names(row), row, strict=True)]


def _find_table(request: Request) -> Table:
    database, _, name = request.location.lower().rpartition(".")
    with request.scope.host.context() as context:
        database = database or context.database
        if (table := context.catalog.table(database, name)) is None:
            known = context.catalog.table_names(database) if database in context.catalog.database_names() else ()
            raise SemanticError(f"Table not found: {database}.{name}.{did_you_mean(name, known)}")
    if table.kind is TableKind.VIEW:
        raise UnsupportedError(f"{table.full_name} is a view, which Pig can neither load nor store into.")
    return table
