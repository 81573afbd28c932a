"""The results of JDBC's DatabaseMetaData calls. They list only what the session's user may see."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

import polars as pl

from dagengine.interfaces.server.columns import type_name
from dagengine.interfaces.server.protocol import TYPE_NAMES
from dagengine.runtime.result import Result
from dagengine.session import Session
from formats import types
from formats.table import Constraint, Table, TableKind
from formats.types import Field, HiveType
from planner import functions

_JDBC_TYPES = (
    {"void": 0, "boolean": 16, "tinyint": -6, "smallint": 5, "int": 4, "bigint": -5, "float": 6, "double": 8}
    | {"string": 12, "char": 1, "varchar": 12, "date": 91, "timestamp": 93, "binary": -2, "decimal": 3}
    | {"array": 2003, "map": 2000, "struct": 2002}
)
_JDBC_OTHER = 1111
_PRECISIONS = {"tinyint": 3, "smallint": 5, "int": 10, "bigint": 19, "float": 7, "double": 15, "decimal": 38}
_SIZES = {"string": 2**31 - 1, "binary": 2**31 - 1, "date": 10, "timestamp": 29, "timestamp with local time zone": 31}
_DIGITS = {"boolean": 0, "tinyint": 0, "smallint": 0, "int": 0, "bigint": 0, "float": 7, "double": 15, "timestamp": 9}


def _result(header: str, rows: Iterable[Mapping[str, object]]) -> Result:
    """`header` is names, each with `:type` unless it is a string. What a row leaves out is NULL."""
    pairs = [word.partition(":") for word in header.split()]
    columns = tuple(Field(name, types.PRIMITIVES[kind or "string"]) for name, _, kind in pairs)
    schema = {column.name: column.type.dtype for column in columns}
    values = [[row.get(name) for name in schema] for row in rows]
    return Result(columns, iter([pl.DataFrame(values, schema=schema, orient="row")]))


def _matching(names: Iterable[str], pattern: str | None) -> list[str]:
    """JDBC's patterns have `%`, `_` and a backslash to escape them. Hive also takes `*`, and `.*` from impyla."""
    wildcards = {"%": "*", "_": "?", ".*": "*", "[": "[[]", "?": "[?]"}
    glob = re.sub(r"\\(.)|\.\*|[%_[?]", lambda found: found[1] or wildcards[found[0]], (pattern or "%").lower())
    return [name for name in names if fnmatchcase(name, glob)]


def _tables(session: Session, databases: str | None, pattern: str | None) -> Iterator[Table]:
    warehouse = session.warehouse
    for database in _matching(warehouse.databases(), databases):
        yield from filter(
            None, (warehouse.table(database, n) for n in _matching(warehouse.table_names(database), pattern))
        )


def _named(session: Session, database: str | None, name: str | None) -> Iterator[Table]:
    return _tables(session, *(text and re.sub(r"(\W|_)", r"\\\1", text) for text in (database, name)))


def _constraints(table: Table, kind: str) -> list[Constraint]:
    return [constraint for constraint in table.constraints if constraint.kind == kind]


def _place(table: Table, prefix: str = "") -> dict[str, object]:
    return {f"{prefix}TABLE_SCHEM": table.database, f"{prefix}TABLE_NAME": table.name}


def catalogs() -> Result:
    return _result("TABLE_CAT", [])


def table_types() -> Result:
    return _result("TABLE_TYPE", [{"TABLE_TYPE": kind} for kind in ("TABLE", "VIEW", "MATERIALIZED_VIEW")])


def schemas(session: Session, pattern: str | None) -> Result:
    names = _matching(session.warehouse.databases(), pattern)
    return _result("TABLE_SCHEM TABLE_CATALOG", [{"TABLE_SCHEM": name, "TABLE_CATALOG": ""} for name in names])


def tables(session: Session, databases: str | None, pattern: str | None, kinds: Sequence[str] | None) -> Result:
    rows = []
    for table in _tables(session, databases, pattern):
        kind = "VIEW" if table.kind is TableKind.VIEW else "TABLE"
        if not kinds or {kind, table.kind.value} & {wanted.upper() for wanted in kinds}:
            rows.append(
                _place(table) | {"TABLE_CAT": "", "TABLE_TYPE": kind, "REMARKS": table.properties.get("comment")}
            )
    header = "TABLE_CAT TABLE_SCHEM TABLE_NAME TABLE_TYPE REMARKS TYPE_CAT TYPE_SCHEM TYPE_NAME"
    return _result(f"{header} SELF_REFERENCING_COL_NAME REF_GENERATION", rows)


def columns(session: Session, databases: str | None, table_pattern: str | None, pattern: str | None) -> Result:
    rows = []
    for table in _tables(session, databases, table_pattern):
        fields = (*table.columns, *table.partition_columns)
        wanted = set(_matching([field.name for field in fields], pattern))
        keys = {name for key in _constraints(table, "PRIMARY KEY") for name in key.columns}
        rows += [
            _place(table)
            | _type_facts(field.type)
            | {"COLUMN_NAME": field.name, "REMARKS": field.comment, "ORDINAL_POSITION": position}
            | {"NULLABLE": int(field.name not in keys), "IS_NULLABLE": "NO" if field.name in keys else "YES"}
            for position, field in enumerate(fields, 1)
            if field.name in wanted
        ]
    header = """TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME DATA_TYPE:int TYPE_NAME COLUMN_SIZE:int
        BUFFER_LENGTH:tinyint DECIMAL_DIGITS:int NUM_PREC_RADIX:int NULLABLE:int REMARKS COLUMN_DEF SQL_DATA_TYPE:int
        SQL_DATETIME_SUB:int CHAR_OCTET_LENGTH:int ORDINAL_POSITION:int IS_NULLABLE SCOPE_CATALOG SCOPE_SCHEMA
        SCOPE_TABLE SOURCE_DATA_TYPE:smallint IS_AUTO_INCREMENT"""
    return _result(header, rows)


def _type_facts(hive_type: HiveType) -> dict[str, object]:
    name = type_name(hive_type)
    size, digits = _PRECISIONS.get(name) or _SIZES.get(name), _DIGITS.get(name)
    if isinstance(hive_type, types.DecimalType):
        size, digits = hive_type.precision, hive_type.scale
    elif isinstance(hive_type, types.VarcharType | types.CharType):
        size = hive_type.length
    spelling = str(hive_type) if types.is_complex(hive_type) else str(hive_type).upper()
    facts = {"TYPE_NAME": spelling, "COLUMN_SIZE": size, "DECIMAL_DIGITS": digits, "IS_AUTO_INCREMENT": "NO"}
    return _jdbc_type(name) | facts


def _jdbc_type(name: str) -> dict[str, object]:
    return {"DATA_TYPE": _JDBC_TYPES.get(name, _JDBC_OTHER), "NUM_PREC_RADIX": 10 if name in _PRECISIONS else None}


def type_info() -> Result:
    rows = [
        _jdbc_type(name)
        | {"TYPE_NAME": name.upper(), "PRECISION": _PRECISIONS.get(name), "CASE_SENSITIVE": name == "string"}
        | {"SEARCHABLE": 0 if name in ("array", "map", "struct", "uniontype", "user_defined") else 3}
        | {"UNSIGNED_ATTRIBUTE": name not in _PRECISIONS, "FIXED_PREC_SCALE": False, "AUTO_INCREMENT": False}
        | {"NULLABLE": 1, "MINIMUM_SCALE": 0, "MAXIMUM_SCALE": 0}
        for name in TYPE_NAMES
    ]
    header = """TYPE_NAME DATA_TYPE:int PRECISION:int LITERAL_PREFIX LITERAL_SUFFIX CREATE_PARAMS NULLABLE:smallint
        CASE_SENSITIVE:boolean SEARCHABLE:smallint UNSIGNED_ATTRIBUTE:boolean FIXED_PREC_SCALE:boolean
        AUTO_INCREMENT:boolean LOCAL_TYPE_NAME MINIMUM_SCALE:smallint MAXIMUM_SCALE:smallint SQL_DATA_TYPE:int
        SQL_DATETIME_SUB:int NUM_PREC_RADIX:int"""
    return _result(header, rows)


def function_list(session: Session, pattern: str | None) -> Result:
    rows = [
        {"FUNCTION_NAME": name, "REMARKS": entry.help, "FUNCTION_TYPE": 2 if entry.kind == "table" else 1}
        | {"SPECIFIC_NAME": entry.name}
        for name in _matching(functions.names(), pattern)
        if (entry := functions.lookup(name))
    ]
    rows += [{"FUNCTION_NAME": name, "FUNCTION_TYPE": 0} for name in _matching(session.functions.names(), pattern)]
    return _result("FUNCTION_CAT FUNCTION_SCHEM FUNCTION_NAME REMARKS FUNCTION_TYPE:int SPECIFIC_NAME", rows)


def primary_keys(session: Session, database: str | None, name: str | None) -> Result:
    rows = [
        _place(table) | {"COLUMN_NAME": column, "KEQ_SEQ": position, "PK_NAME": key.name}
        for table in _named(session, database or session.database, name)
        for key in _constraints(table, "PRIMARY KEY")
        for position, column in enumerate(key.columns, 1)
    ]
    return _result("TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME KEQ_SEQ:int PK_NAME", rows)  # KEQ is Hive's spelling


def foreign_keys(
    session: Session, parent: tuple[str | None, str | None], child: tuple[str | None, str | None]
) -> Result:
    parents = {table.full_name: table for table in _named(session, *parent)}
    rows = [
        _place(referenced, "PK")
        | _place(table, "FK")
        | {"PKCOLUMN_NAME": pair[0], "FKCOLUMN_NAME": pair[1], "KEQ_SEQ": position, "FK_NAME": key.name}
        | {"PK_NAME": next((each.name for each in _constraints(referenced, "PRIMARY KEY")), None)}
        | {"UPDATE_RULE": 0, "DELETE_RULE": 0, "DEFERRABILITY": 0}
        for table in _named(session, *child)
        for key in _constraints(table, "FOREIGN KEY")
        if (referenced := parents.get(key.parent_table or ""))
        for position, pair in enumerate(zip(key.parent_columns, key.columns, strict=True), 1)
    ]
    header = """PKTABLE_CAT PKTABLE_SCHEM PKTABLE_NAME PKCOLUMN_NAME FKTABLE_CAT FKTABLE_SCHEM FKTABLE_NAME
        FKCOLUMN_NAME KEQ_SEQ:int UPDATE_RULE:int DELETE_RULE:int FK_NAME PK_NAME DEFERRABILITY:int"""
    return _result(header, rows)
