"""A client of any HiveServer2 that speaks the binary transport."""

import re
import socket
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import polars as pl
from thriftpy2.protocol import binary
from thriftpy2.thrift import TApplicationException, TException, TMessageType

from dagengine.access.network import is_loopback
from dagengine.interfaces.server import protocol
from dagengine.interfaces.server.failures import Failure
from dagengine.interfaces.server.protocol import TYPE_NAMES, State, idl
from dagengine.interfaces.server.transport import Transport, encode
from formats import types
from formats.types import Field

_PAGE_ROWS = 10_000
_CONNECT_SECONDS = 30
_REPLY_BYTES = 2**31 - 1
_SENT_AS_THEMSELVES = (types.BOOLEAN, *types.INTEGERS, *types.FLOATS, types.BINARY)


@dataclass(frozen=True)
class Url:
    """`jdbc:hive2://host:port/database;option=value?setting=value#variable=value`"""

    host: str
    port: int
    database: str
    options: Mapping[str, str]
    configuration: Mapping[str, str]  # as OpenSession takes it

    @classmethod
    def parse(cls, text: str) -> "Url":
        def pairs(part: str | None, prefix: str = "") -> dict[str, str]:
            return {prefix + name: value for name, value in re.findall(r"([^;=]+)=([^;]*)", part or "")}

        found = re.fullmatch(r"jdbc:hive2://([^/;?#]+)/?([^;?#]*)([^?#]*)(?:\?([^#]*))?(?:#(.*))?", text)
        with suppress(ValueError):
            if found and (address := urlsplit(f"//{found[1]}")).hostname:
                configuration = pairs(found[4], "set:hiveconf:") | pairs(found[5], "set:hivevar:")
                return cls(address.hostname, address.port or 10000, found[2], pairs(found[3]), configuration)
        raise Failure("Invalid URL: write jdbc:hive2://host:port/database.", "08S01")

    def __str__(self) -> str:
        """Without the options, which may hold a password."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"jdbc:hive2://{host}:{self.port}/{self.database}"


class Client:
    def __init__(self, url: Url, user: str, password: str, configuration: Mapping[str, str]) -> None:
        self.url = url
        user, password = user or url.options.get("user", "anonymous"), password or url.options.get("password", "")
        if url.options.get("transportMode", "binary") != "binary" or {"principal", "serviceDiscoveryMode"} & {
            *url.options
        }:
            raise Failure("HTTP transport, Kerberos and ZooKeeper discovery are not supported.", "08S01")
        with self._reporting():
            self._socket = _connect(url, bool(password))
        self._transport = Transport(self._socket)
        self._interrupted = False
        try:
            if url.options.get("auth", "").lower() != "nosasl":
                self._log_in(user, password or "anonymous")
            wanted = {**url.configuration, **configuration} | ({"use:database": url.database} if url.database else {})
            request = idl.OpenRequest(protocol.NEWEST_PROTOCOL, user, password, wanted)
            self.session = self.call("OpenSession", request).session
        except BaseException:
            self._socket.close()
            raise

    def close(self) -> None:
        with self._socket, suppress(Failure):
            self.call("CloseSession", idl.SessionRequest(self.session))

    def interrupt(self) -> None:
        """Cancel the running operation after the present call, whose reply must still be read."""
        self._interrupted = True

    def call(self, name: str, request: Any) -> Any:
        transport, result = self._transport, getattr(idl.HiveServer2, f"{name}_result")()
        with self._reporting():
            transport.allow(_REPLY_BYTES, None)
            transport.send(name, TMessageType.CALL, 0, encode(getattr(idl.HiveServer2, f"{name}_args")(request)))
            if binary.read_message_begin(transport)[1] == TMessageType.EXCEPTION:
                binary.read_struct(transport, refusal := TApplicationException())
                raise Failure(str(refusal), "08S01")
            binary.read_struct(transport, result)
        if (status := result.success.status).code >= protocol.ERROR:
            raise Failure(status.error or "The server gave no reason.", status.sql_state, status.error_code or 0)
        return result.success

    @contextmanager
    def operation(self, name: str, request: Any) -> Iterator[tuple[tuple[Field, ...], Iterator[pl.DataFrame]]]:
        """Make a call that starts an operation, and yield its columns and pages. Most types come as text."""
        self._interrupted = False
        handle = self.call(name, request).operation
        about = idl.OperationRequest(handle)
        try:
            while (reply := self.call("GetOperationStatus", about)).state in (0, State.RUNNING, State.PENDING):
                if self._interrupted:
                    self.call("CancelOperation", about)
            if reply.state != State.FINISHED:
                raise Failure(reply.error or "Query was cancelled", reply.sql_state, reply.error_code or 0)
            has_rows = handle.has_rows if reply.has_rows is None else reply.has_rows
            columns = tuple(map(_field, self.call("GetResultSetMetadata", about).schema.columns)) if has_rows else ()
            yield columns, self._pages(handle, columns)
        finally:
            with suppress(Failure):
                self.call("CloseOperation", about)

    def _pages(self, handle: Any, fields: tuple[Field, ...]) -> Iterator[pl.DataFrame]:
        while fields:
            if self._interrupted:
                raise Failure("Query was cancelled", "01000")
            rows = self.call("FetchResults", idl.FetchRequest(handle, protocol.FETCH_NEXT, _PAGE_ROWS, 0)).rows
            page = pl.DataFrame({f"_{i}": _series(rows.columns[i], field) for i, field in enumerate(fields)})
            if page.is_empty():
                return
            yield page

    def _log_in(self, user: str, password: str) -> None:
        with self._reporting():
            self._transport.allow(1 << 16, _CONNECT_SECONDS)
            self._transport.send_sasl(protocol.SASL_START, b"PLAIN")
            self._transport.send_sasl(protocol.SASL_OK, f"\0{user}\0{password}".encode())
            status, reason = self._transport.read_sasl()
        if status != protocol.SASL_COMPLETE:
            raise Failure(f"Could not log in to {self.url}: {reason.decode(errors='replace')}", "28000")
        self._transport.framed = True

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except ssl.SSLCertVerificationError as error:
            advice = "To trust a certificate of your own, add ;sslTrustStore=FILE to the URL."
            raise Failure(f"Could not trust {self.url}: {error.verify_message}. {advice}", "08S01") from None
        except (OSError, TException, UnicodeError) as error:
            raise Failure(f"Could not talk to {self.url}: {error}", "08S01") from None


def _connect(url: Url, has_password: bool) -> socket.socket:
    mode = url.options.get("ssl", "").lower()
    if has_password and not (mode or is_loopback(url.host)):
        raise Failure(
            "The password would travel unencrypted. Add ;ssl=true to the URL, or ;ssl=false to allow it.", "08S01"
        )
    context = ssl.create_default_context(cafile=url.options.get("sslTrustStore")) if mode == "true" else None
    connection = socket.create_connection((url.host, url.port), _CONNECT_SECONDS)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return context.wrap_socket(connection, server_hostname=url.host) if context else connection


def _field(description: Any) -> Field:
    sent = types.PRIMITIVES.get(TYPE_NAMES[description.type.entries[0].primitive.id])
    return Field(description.name, sent if sent and sent in _SENT_AS_THEMSELVES else types.STRING)


def _series(column: Any, field: Field) -> pl.Series:
    sent = next(member for member in vars(column).values() if member is not None)
    values = pl.Series(sent.values, dtype=pl.Binary if field.type == types.STRING else field.type.dtype)
    nulls = np.unpackbits(np.frombuffer(sent.nulls + b"\0", np.uint8), count=len(values), bitorder="little")
    return values.scatter(np.flatnonzero(nulls), None).cast(field.type.dtype)
