"""HiveServer2's calls, as one connection makes them. Each method has the name of its call."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import polars as pl

from dagengine.access import LoginError, User
from dagengine.interfaces.server import metadata, protocol
from dagengine.interfaces.server.columns import encode_batch, fetch_reply, schema
from dagengine.interfaces.server.failures import Failure, as_failure
from dagengine.interfaces.server.operations import Operation
from dagengine.interfaces.server.protocol import Kind, State, idl
from dagengine.interfaces.server.sessions import ClientSession, Service
from dagengine.interfaces.server.transport import Transport, TransportError, encode
from dagengine.runtime.result import Result
from formats.errors import HiveError
from formats.types import STRING, Field
from planner.functions.environment import HIVE_VERSION
from planner.hiveql.commands import FAMILIES, first_word
from planner.hiveql.keywords import KEYWORDS
from planner.hiveql.lexer import tokenize

_OK = idl.Status(protocol.SUCCESS)
_COMPILE_SECONDS = 2.0  # after this a statement, which may be waiting for a lock, gets a handle by which to cancel it
_STATUS_SECONDS = 0.3  # a status call waits this long for the end, which spares most clients their own sleep
_DEFAULT_PAGE_ROWS = 1000
_LOG_COLUMNS = (Field("operation_log", STRING),)
_INFO: dict[int, str | int] = {13: "Hive", 17: "Apache Hive", 18: HIVE_VERSION, 30: 128, 32: 128, 35: 128}
_INFO[10006] = ",".join(sorted(KEYWORDS))
# Clients refuse a reply without these fields, even one that reports an error.
_REQUIRED = {
    "OpenSession": {"protocol": protocol.NEWEST_PROTOCOL},
    "GetInfo": {"value": idl.InfoValue("")},
}


class Calls:
    def __init__(self, service: Service, transport: Transport, address: str) -> None:
        self.users: set[User] = set()  # who has logged in on this connection
        self._service, self._transport, self._address = service, transport, address
        self._opened: list[ClientSession] = []
        self._logins = ExitStack()

    def log_in(self, name: str, password: str) -> User:
        if (user := self._service.logins.log_in(name, password, self._address)) not in self.users:
            self._logins.enter_context(self._service.connected(user))
            self.users.add(user)
        return user

    def answer(self, name: str, request: Any) -> bytes:
        """Return the call's encoded reply."""
        try:
            reply = getattr(self, name)(request)
        except TransportError:
            raise
        except Exception as error:
            failure = Failure(str(error), "28000") if isinstance(error, LoginError) else as_failure(error)
            reply_type = getattr(idl.HiveServer2, f"{name}_result").thrift_spec[0][2]
            if reply_type is idl.QueryIdReply:  # it has no place for an error
                return encode(reply_type(""))
            status = idl.Status(protocol.ERROR, None, failure.sql_state, failure.code, str(failure))
            reply = reply_type(status, **_REQUIRED.get(name, {}))
        return reply if isinstance(reply, bytes) else encode(reply)

    def close(self) -> None:
        """As in Hive, a session ends with the connection that opened it."""
        with self._logins:
            while self._opened:
                self._service.close(self._opened.pop())

    def OpenSession(self, request: Any) -> Any:
        sasl = self._transport.framed
        user = next(iter(self.users)) if sasl else self.log_in(request.user or "", request.password or "")
        if (request.protocol or 0) < protocol.OLDEST_PROTOCOL:
            raise Failure("This client's protocol is older than V6, of Hive 0.13. Use a newer driver.", "08004")
        opened = self._service.open(user, request.configuration or {})
        self._opened = [*(each for each in self._opened if each.id.guid in self._service.sessions), opened]
        settings = {"hive.server2.thrift.resultset.default.fetch.size": str(_DEFAULT_PAGE_ROWS)}
        return idl.OpenReply(
            _OK, min(request.protocol, protocol.NEWEST_PROTOCOL), idl.SessionHandle(opened.id), settings
        )

    def CloseSession(self, request: Any) -> Any:
        self._service.close(self._session(request))
        return idl.Reply(_OK)

    def SetClientInfo(self, request: Any) -> Any:
        self._session(request)
        return idl.Reply(_OK)

    def GetInfo(self, request: Any) -> Any:
        self._session(request)
        if (value := _INFO.get(request.kind)) is None:
            raise Failure(f"Unrecognized GetInfoType value: {request.kind}")
        return idl.InfoReply(_OK, idl.InfoValue(text=value) if isinstance(value, str) else idl.InfoValue(length=value))

    def ExecuteStatement(self, request: Any) -> Any:
        opened, sql = self._session(request), request.statement or ""
        operation = opened.execute(sql, request.settings or {}, request.timeout or 0)
        if request.in_background:
            self._transport.wait_until(operation.compiled.wait, _COMPILE_SECONDS)
        else:
            self._transport.wait_until(operation.settled.wait)
        # A query that fails as it runs tells a client that polls through its state.
        if not (request.in_background and operation.failure and operation.failure.sql_state == "08S01"):
            self._raise_failure(opened, operation)
        has_rows = bool(operation.columns) if operation.state is State.FINISHED else _gives_rows(sql)
        return idl.OperationReply(_OK, idl.OperationHandle(operation.id, Kind.STATEMENT, has_rows))

    def GetTypeInfo(self, request: Any) -> Any:
        return self._describe(request, Kind.TYPE_INFO, lambda _: metadata.type_info())

    def GetCatalogs(self, request: Any) -> Any:
        return self._describe(request, Kind.CATALOGS, lambda _: metadata.catalogs())

    def GetTableTypes(self, request: Any) -> Any:
        return self._describe(request, Kind.TABLE_TYPES, lambda _: metadata.table_types())

    def GetFunctions(self, request: Any) -> Any:
        return self._describe(request, Kind.FUNCTIONS, metadata.function_list, request.name)

    def GetSchemas(self, request: Any) -> Any:
        return self._describe(request, Kind.SCHEMAS, metadata.schemas, request.database)

    def GetTables(self, request: Any) -> Any:
        return self._describe(request, Kind.TABLES, metadata.tables, request.database, request.name, request.kinds)

    def GetColumns(self, request: Any) -> Any:
        return self._describe(request, Kind.COLUMNS, metadata.columns, request.database, request.name, request.column)

    def GetPrimaryKeys(self, request: Any) -> Any:
        return self._describe(request, Kind.OTHER, metadata.primary_keys, request.database, request.name)

    def GetCrossReference(self, request: Any) -> Any:
        parent, child = (request.parent_database, request.parent), (request.database, request.name)
        return self._describe(request, Kind.OTHER, metadata.foreign_keys, parent, child)

    def GetOperationStatus(self, request: Any) -> Any:
        operation = self._operation(request)
        operation.settled.wait(_STATUS_SECONDS)
        reply = idl.StateReply(_OK, operation.state, started=operation.started, ended=operation.ended)
        if reply.state is State.FINISHED:
            reply.has_rows = bool(operation.columns)
        if failure := operation.failure:
            reply.sql_state, reply.error_code, reply.error = failure.sql_state, failure.code, str(failure)
        if request.with_progress:
            reply.progress = operation.progress()
        return reply

    def CancelOperation(self, request: Any) -> Any:
        operation = self._operation(request)
        operation.stop()
        self._transport.wait_until(operation.settled.wait, _COMPILE_SECONDS)
        return idl.Reply(_OK)

    def CloseOperation(self, request: Any) -> Any:
        opened, operation = self._service.find_operation(request.operation, self.users)
        opened.close_operation(operation)
        return idl.Reply(_OK)

    def GetQueryId(self, request: Any) -> Any:
        return idl.QueryIdReply(self._operation(request).query_id)

    def GetResultSetMetadata(self, request: Any) -> Any:
        return idl.SchemaReply(_OK, schema(self._finished(request).columns))

    def FetchResults(self, request: Any) -> bytes:
        if request.orientation not in (None, protocol.FETCH_NEXT, protocol.FETCH_FIRST):
            raise Failure("Only FETCH_NEXT and FETCH_FIRST are supported.", "HY106")
        rewind = request.orientation == protocol.FETCH_FIRST
        count = request.rows if (request.rows or 0) > 0 else _DEFAULT_PAGE_ROWS
        if request.kind == protocol.FETCH_LOG:
            return _log_page(self._operation(request), rewind, count)
        operation = self._finished(request)
        if rewind:
            operation.rows.rewind()
        self._transport.wait_until(partial(operation.rows.wait, count))
        first_row = operation.rows.position
        slices = operation.rows.take(count)
        return fetch_reply(operation.columns, slices, first_row, operation.rows.has_more)

    def _session(self, request: Any) -> ClientSession:
        return self._service.find_session(request.session, self.users)

    def _operation(self, request: Any) -> Operation:
        return self._service.find_operation(request.operation, self.users)[1]

    def _finished(self, request: Any) -> Operation:
        operation = self._operation(request)
        self._transport.wait_until(operation.settled.wait)
        if failure := operation.failure:
            raise Failure(str(failure), failure.sql_state, failure.code)
        return operation

    def _describe(self, request: Any, kind: Kind, make: Callable[..., Result], *arguments: object) -> Any:
        opened = self._session(request)
        operation = opened.submit(lambda *_: make(opened.session, *arguments))
        self._transport.wait_until(operation.settled.wait)
        self._raise_failure(opened, operation)
        return idl.OperationReply(_OK, idl.OperationHandle(operation.id, kind, True))

    def _raise_failure(self, opened: ClientSession, operation: Operation) -> None:
        if failure := operation.failure:
            opened.close_operation(operation)
            raise failure


def _gives_rows(sql: str) -> bool:
    """Tell from its words, for a statement that is still running."""
    word = first_word(sql)[1].lower()
    if word in FAMILIES:
        return word in ("show", "desc", "describe", "explain", "dfs", "list", "!")
    if word in ("select", "insert"):
        return word == "select"
    try:
        return not any(sql[token.start : token.end + 1].lower() == "insert" for token in tokenize(sql))
    except HiveError:  # such as a variable's braces
        return True


def _log_page(operation: Operation, rewind: bool, count: int) -> bytes:
    start = 0 if rewind else operation.log_position
    lines = operation.log[start : start + count]
    operation.log_position = start + len(lines)
    slices = [(encode_batch(pl.DataFrame({"line": lines}), _LOG_COLUMNS), 0, len(lines))] if lines else []
    return fetch_reply(_LOG_COLUMNS, slices, start, False)
