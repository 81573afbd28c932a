"""One function for each of WebHCat's resources and methods."""

import re
from collections.abc import Callable, Iterable
from contextlib import closing
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote

from dagengine.commands.quoting import quote_string
from dagengine.commands.report import uri
from dagengine.interfaces.server.failures import Failure
from dagengine.interfaces.server.webhcat import statements as write
from dagengine.interfaces.server.webhcat.statements import Json, Refusal, Statements, field, flag, string_clause
from dagengine.runtime.result import Result
from formats.layout import unescape
from formats.table import Table
from formats.types import Field
from formats.values.display import format_rows
from planner.functions.environment import HIVE_VERSION
from planner.hiveql.names import quote_name
from planner.hiveql.script import split_statements

Reply = dict[str, Any]
Resource = Callable[..., Reply]

MAX_OUTPUT_BYTES = 1 << 20
_DATABASE = "/v1/ddl/database/*"
_TABLE = f"{_DATABASE}/table/*"
_ROUTES: dict[str, dict[str, Resource]] = {}
_STATUS_NAMES = {"inputformat": "inputFormat", "outputformat": "outputFormat"}


def route(method: str, path: str) -> tuple[Resource, list[str]]:
    """Return the function for a request, and the names in its path."""
    for pattern, methods in _ROUTES.items():
        if found := re.fullmatch(f"/templeton{pattern.replace('*', '([^/]+)')}/?", path):
            if method not in methods:
                raise Refusal(HTTPStatus.METHOD_NOT_ALLOWED, f"This resource takes {', '.join(methods)}.")
            return methods[method], [unquote(name) for name in found.groups()]
    raise Refusal(HTTPStatus.NOT_FOUND, "No such resource. Of WebHCat, status, version and ddl are served.")


def _on(method: str, pattern: str) -> Callable[[Resource], Resource]:
    return lambda resource: _ROUTES.setdefault(pattern, {}).setdefault(method, resource)


_on("GET", "/v1")(lambda *_: {"responseTypes": ["application/json"]})
_on("GET", "/v1/status")(lambda *_: {"status": "ok", "version": "v1"})
_on("GET", "/v1/version")(lambda *_: {"supportedVersions": ["v1"], "version": "v1"})
_on("GET", "/v1/version/hive")(lambda *_: {"module": "hive", "version": HIVE_VERSION})


@_on("POST", "/v1/ddl")
def run_script(sql: Statements, body: Json) -> Reply:
    output, messages = bytearray(), []

    def print_rows(result: Result) -> None:
        with closing(result):
            for rows in (part for batch in result.batches for part in batch.iter_slices()):
                output.extend(format_rows(rows, [column.type for column in result.columns]))
                if len(output) > MAX_OUTPUT_BYTES:
                    output.clear()
                    raise Failure("FAILED: The output is larger than 1 MB. Fetch rows through HiveServer2.")
        messages.extend([*result.notices, "OK"])

    failed = False
    try:
        for statement, _ in split_statements(field(body, "exec", str, True)):
            sql.read(statement, print_rows)
    except Failure as failure:
        failed = True
        messages.append("FAILED: " + str(failure).partition("FAILED: ")[2])
    return {"stdout": output.decode(), "stderr": "".join(f"{line}\n" for line in messages), "exitcode": int(failed)}


def _like(body: Json) -> str:
    return f"LIKE {quote_string(field(body, 'like', str) or '*')}"


@_on("GET", "/v1/ddl/database")
def list_databases(sql: Statements, body: Json) -> Reply:
    return {"databases": sql.run(f"SHOW DATABASES {_like(body)}")}


@_on("GET", _DATABASE)
def describe_database(sql: Statements, body: Json, name: str) -> Reply:
    sql.run(f"DESCRIBE DATABASE {quote_name(name)}")
    if not (database := sql.session.warehouse.database(name.lower())):
        raise Refusal(HTTPStatus.NOT_FOUND, f"Database does not exist: {name}.")
    reply: Reply = {"database": database.name, "location": uri(database.location), "owner": database.owner}
    extra = {"comment": database.comment, "params": body.get("format") == "extended" and dict(database.properties)}
    return reply | {"ownerType": database.owner_type} | {key: value for key, value in extra.items() if value}


@_on("PUT", _DATABASE)
def create_database(sql: Statements, body: Json, name: str) -> Reply:
    clauses = f"{string_clause(body, 'comment', 'COMMENT')} {string_clause(body, 'location', 'LOCATION')}"
    properties = write.properties_clause(body, "properties", "WITH DBPROPERTIES")
    sql.run(f"CREATE DATABASE {flag(body, 'ifNotExists', 'IF NOT EXISTS')} {quote_name(name)} {clauses} {properties}")
    return {"database": name}


@_on("DELETE", _DATABASE)
def drop_database(sql: Statements, body: Json, name: str) -> Reply:
    if (option := field(body, "option", str).upper()) not in ("", "CASCADE", "RESTRICT"):
        raise Refusal(HTTPStatus.BAD_REQUEST, "The option must be cascade or restrict.")
    sql.run(f"DROP DATABASE {flag(body, 'ifExists', 'IF EXISTS')} {quote_name(name)} {option}")
    return {"database": name}


@_on("GET", f"{_DATABASE}/table")
def list_tables(sql: Statements, body: Json, database: str) -> Reply:
    return {"database": database, "tables": sql.run(f"SHOW TABLES IN {quote_name(database)} {_like(body)}")}


def _columns(fields: Iterable[Field]) -> list[Reply]:
    return [{"name": f.name, "type": str(f.type)} | ({"comment": f.comment} if f.comment else {}) for f in fields]


def _status(sql: Statements, table: Table, partition: str = "") -> Reply:
    lines = sql.run(f"SHOW TABLE EXTENDED IN {quote_name(table.database)} LIKE {quote_string(table.name)} {partition}")
    facts = {_STATUS_NAMES.get(name, name): value for name, _, value in (line.partition(":") for line in lines if line)}
    reply: Reply = {
        name: int(value) if name.endswith(("Files", "Size", "Time")) else value for name, value in facts.items()
    }
    reply |= {"columns": _columns(table.columns), "partitionColumns": _columns(table.partition_columns)}
    return reply | {"partitioned": bool(table.partition_columns)}


@_on("GET", _TABLE)
@_on("GET", f"{_TABLE}/column")
def describe_table(sql: Statements, body: Json, database: str, name: str) -> Reply:
    table = sql.table(database, name)
    reply = {"database": database, "table": name, "columns": _columns((*table.columns, *table.partition_columns))}
    if body.get("format") != "extended":
        return reply
    return reply | _status(sql, table) | {"tableType": table.kind.value, "parameters": dict(table.properties)}


def _create(body: Json, database: str, name: str) -> str:
    words = f"{flag(body, 'external', 'EXTERNAL')} TABLE {flag(body, 'ifNotExists', 'IF NOT EXISTS')}"
    return f"CREATE {words} {quote_name(database, name)}"


@_on("PUT", _TABLE)
def create_table(sql: Statements, body: Json, database: str, name: str) -> Reply:
    sql.run(f"{_create(body, database, name)} {write.table_clauses(body)}")
    return {"database": database, "table": name}


@_on("PUT", f"{_TABLE}/like/*")
def create_table_like(sql: Statements, body: Json, database: str, model: str, name: str) -> Reply:
    location = string_clause(body, "location", "LOCATION")
    sql.run(f"{_create(body, database, name)} LIKE {quote_name(database, model)} {location}")
    return {"database": database, "table": name}


@_on("POST", _TABLE)
def rename_table(sql: Statements, body: Json, database: str, name: str) -> Reply:
    new_name = field(body, "rename", str, True)
    sql.run(f"ALTER TABLE {quote_name(database, name)} RENAME TO {quote_name(database, new_name)}")
    return {"database": database, "table": new_name}


@_on("DELETE", _TABLE)
def drop_table(sql: Statements, body: Json, database: str, name: str) -> Reply:
    if not flag(body, "ifExists", "IF EXISTS"):
        sql.table(database, name)
    sql.run(f"DROP TABLE IF EXISTS {quote_name(database, name)}")
    return {"database": database, "table": name}


@_on("GET", f"{_TABLE}/column/*")
def describe_column(sql: Statements, body: Json, database: str, name: str, column: str) -> Reply:
    for found in describe_table(sql, {}, database, name)["columns"]:
        if found["name"] == column.lower():
            return {"database": database, "table": name, "column": found}
    raise Refusal(HTTPStatus.NOT_FOUND, f"Column {column} does not exist in {database}.{name}.")


@_on("PUT", f"{_TABLE}/column/*")
def add_column(sql: Statements, body: Json, database: str, name: str, column: str) -> Reply:
    sql.run(f"ALTER TABLE {quote_name(database, name)} ADD COLUMNS ({write.column({**body, 'name': column})})")
    return {"database": database, "table": name, "column": column}


@_on("GET", f"{_TABLE}/property")
def list_properties(sql: Statements, body: Json, database: str, name: str) -> Reply:
    return {"database": database, "table": name, "properties": dict(sql.table(database, name).properties)}


@_on("GET", f"{_TABLE}/property/*")
def describe_property(sql: Statements, body: Json, database: str, name: str, key: str) -> Reply:
    value = sql.table(database, name).properties.get(key)
    return {"database": database, "table": name} | ({} if value is None else {"property": {key: value}})


@_on("PUT", f"{_TABLE}/property/*")
def set_property(sql: Statements, body: Json, database: str, name: str, key: str) -> Reply:
    pair = f"{quote_string(key)}={quote_string(field(body, 'value', str, True))}"
    sql.run(f"ALTER TABLE {quote_name(database, name)} SET TBLPROPERTIES ({pair})")
    return {"database": database, "table": name, "property": key}


@_on("GET", f"{_TABLE}/partition")
def list_partitions(sql: Statements, body: Json, database: str, name: str) -> Reply:
    partitions = []
    for path in sql.run(f"SHOW PARTITIONS {quote_name(database, name)}"):
        pairs = [(key, unescape(value)) for key, _, value in (part.partition("=") for part in path.split("/"))]
        values = [{"columnName": key, "columnValue": value} for key, value in pairs]
        partitions.append({"name": ",".join(f"{key}={quote_string(value)}" for key, value in pairs), "values": values})
    return {"database": database, "table": name, "partitions": partitions}


@_on("GET", f"{_TABLE}/partition/*")
def describe_partition(sql: Statements, body: Json, database: str, name: str, partition: str) -> Reply:
    status = _status(sql, sql.table(database, name), write.partition_clause(partition))
    return status | {"database": database, "table": name, "partition": partition}


@_on("PUT", f"{_TABLE}/partition/*")
def add_partition(sql: Statements, body: Json, database: str, name: str, partition: str) -> Reply:
    clauses = f"{write.partition_clause(partition)} {string_clause(body, 'location', 'LOCATION')}"
    sql.run(f"ALTER TABLE {quote_name(database, name)} ADD {flag(body, 'ifNotExists', 'IF NOT EXISTS')} {clauses}")
    return {"database": database, "table": name, "partition": partition}


@_on("DELETE", f"{_TABLE}/partition/*")
def drop_partition(sql: Statements, body: Json, database: str, name: str, partition: str) -> Reply:
    clauses = f"{flag(body, 'ifExists', 'IF EXISTS')} {write.partition_clause(partition)}"
    sql.run(f"ALTER TABLE {quote_name(database, name)} DROP {clauses}")
    return {"database": database, "table": name, "partition": partition}
