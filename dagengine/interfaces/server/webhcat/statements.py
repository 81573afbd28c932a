"""Runs a request's statements, and writes its JSON into them so that each value stays one name, type or string."""

from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any, TypeVar

from dagengine.commands.quoting import quote_string
from dagengine.interfaces.server.sessions import ClientSession
from dagengine.interfaces.server.transport import Transport
from dagengine.runtime.result import Result
from dagengine.session import OnRun
from formats.errors import HiveError
from formats.table import Table
from planner.hiveql.commands import clauses
from planner.hiveql.cursor import Cursor
from planner.hiveql.names import quote_name
from planner.hiveql.types import parse_type
from planner.settings.server import QUERY_TIMEOUT
from planner.settings.shell import SUBSTITUTE

T = TypeVar("T")
Json = Mapping[str, Any]

_TERMINATORS = {
    "fieldsTerminatedBy": "FIELDS",
    "collectionItemsTerminatedBy": "COLLECTION ITEMS",
    "mapKeysTerminatedBy": "MAP KEYS",
    "linesTerminatedBy": "LINES",
}


class Refusal(HiveError):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class Statements:
    def __init__(self, opened: ClientSession, transport: Transport) -> None:
        self.session = opened.session
        self._opened, self._transport = opened, transport

    def read(self, sql: str, reader: Callable[[Result], T]) -> T:
        """The statement runs on the session's thread, so that it stops if the client goes."""
        answers = []

        def work(on_run: OnRun, limit_time: Callable[[float], None]) -> Result:
            limit_time(self.session.settings[QUERY_TIMEOUT])
            answers.append(reader(self.session.execute(sql, on_run=on_run)))
            return Result()

        operation = self._opened.submit(work)
        self._transport.wait_until(operation.settled.wait)
        self._opened.close_operation(operation)
        if operation.failure:
            raise operation.failure
        return answers[0]

    def run(self, sql: str) -> list[str]:
        """Run a statement that was put together here, and return its first column."""
        self.session.settings.set(SUBSTITUTE.name, "false")
        return self.read(sql, lambda result: [row[0] for row in result.rows()] if result.columns else [])

    def table(self, database: str, name: str) -> Table:
        self.run(f"SHOW COLUMNS IN {quote_name(database, name)}")  # fails unless it is there and the user may see it
        if not (table := self.session.warehouse.table(database.lower(), name.lower())):
            raise Refusal(HTTPStatus.NOT_FOUND, f"Table not found {name}.")
        return table


def field(body: object, key: str, kind: type[T], required: bool = False) -> T:
    """Return a member of a JSON object, or the type's empty value."""
    value = body.get(key) if isinstance(body, dict) else None
    if value is None and not required:
        return kind()
    if not isinstance(value, kind):
        noun = {str: "a string", list: "a list", dict: "an object"}.get(kind, "a value")  # type: ignore[call-overload]
        raise Refusal(HTTPStatus.BAD_REQUEST, f"The request needs {noun} as '{key}'.")
    return value


def flag(body: Json, key: str, words: str) -> str:
    return words if str(body.get(key)).lower() == "true" else ""


def string_clause(body: object, key: str, words: str) -> str:
    return f"{words} {quote_string(text)}" if (text := field(body, key, str)) else ""


def properties_clause(body: object, key: str, words: str) -> str:
    pairs = [f"{quote_string(name)}={quote_string(str(value))}" for name, value in field(body, key, dict).items()]
    return f"{words} ({', '.join(pairs)})" if pairs else ""


def column(body: object) -> str:
    parse_type(type_text := field(body, "type", str, True))
    # The line break ends any comment in the type.
    return f"{quote_name(field(body, 'name', str, True))} {type_text}\n{string_clause(body, 'comment', 'COMMENT')}"


def partition_clause(text: str) -> str:
    """`text` is as WebHCat takes it: `country='dz',year=2020`."""
    cursor = Cursor(f"PARTITION ({text}\n)")
    clauses.partition_spec(cursor)
    cursor.end()
    return cursor.sql


def table_clauses(body: Json) -> str:
    def columns(key: str, words: str) -> str:
        return f"{words} ({', '.join(map(column, found))})" if (found := field(body, key, list)) else ""

    layout = field(body, "format", dict)
    clauses = (
        *(
            columns("columns", ""),
            string_clause(body, "comment", "COMMENT"),
            columns("partitionedBy", "PARTITIONED BY"),
        ),
        *(_buckets(field(body, "clusteredBy", dict)), _row_format(field(layout, "rowFormat", dict))),
        f"STORED AS {quote_name(name)}" if (name := field(layout, "storedAs", str)) else "",
        string_clause(field(layout, "storedBy", dict), "className", "STORED BY"),
        *(string_clause(body, "location", "LOCATION"), properties_clause(body, "tableProperties", "TBLPROPERTIES")),
    )
    return " ".join(clauses)


def _buckets(body: Json) -> str:
    if not body:
        return ""
    names = ", ".join(quote_name(str(name)) for name in field(body, "columnNames", list, True))
    keys = [
        quote_name(field(key, "columnName", str, True)) + " DESC" * (field(key, "order", str).upper() == "DESC")
        for key in field(body, "sortedBy", list)
    ]
    if not (count := str(body.get("numberOfBuckets"))).isdecimal():
        raise Refusal(HTTPStatus.BAD_REQUEST, "The request needs a whole number as 'numberOfBuckets'.")
    return f"CLUSTERED BY ({names}) " + f"SORTED BY ({', '.join(keys)}) " * bool(keys) + f"INTO {count} BUCKETS"


def _row_format(body: Json) -> str:
    if text := "".join(string_clause(body, key, f" {words} TERMINATED BY") for key, words in _TERMINATORS.items()):
        return f"ROW FORMAT DELIMITED{text}"
    serde = field(body, "serde", dict)
    name = string_clause(serde, "name", "ROW FORMAT SERDE")
    return f"{name} {properties_clause(serde, 'properties', 'WITH SERDEPROPERTIES')}"
