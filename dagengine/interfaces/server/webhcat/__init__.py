"""WebHCat's DDL resources. Each request logs in with HTTP Basic, and runs its statements in a session of its own."""

import base64
import json
import socket
import ssl
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from dagengine.access import LoginError, User
from dagengine.access.network import is_loopback
from dagengine.interfaces.server.failures import Failure, as_failure
from dagengine.interfaces.server.sessions import Service
from dagengine.interfaces.server.transport import Transport, TransportError
from dagengine.interfaces.server.webhcat.resources import route
from dagengine.interfaces.server.webhcat.statements import Refusal, Statements


def serve_webhcat(service: Service, connection: socket.socket, address: str) -> None:
    _Request(service, connection, address)


class _Lines:
    """What `http.server` reads from, with the limits of a `Transport`."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def readline(self, _limit: int = -1) -> bytes:
        line = bytearray()
        while not line.endswith(b"\n"):
            line += self._transport.read(1)
        return bytes(line)

    def close(self) -> None:
        """The listener closes the socket."""


class _Request(BaseHTTPRequestHandler):
    server_version, sys_version = "dagengine", ""

    def __init__(self, service: Service, connection: socket.socket, address: str) -> None:
        self._service = service
        self._transport = Transport(connection)
        self._transport.allow(service.limits.login_bytes, service.limits.login_seconds)
        server: Any = None
        super().__init__(connection, (address, 0), server)

    def setup(self) -> None:
        super().setup()
        self.rfile.close()
        self.rfile = _Lines(self._transport)  # type: ignore[assignment]

    def log_message(self, format: str, *args: Any) -> None:
        """A request's line can hold a statement, and so a secret."""

    def _respond(self) -> None:
        status, headers = HTTPStatus.OK, {}
        try:
            reply = self._answer()
        except (TransportError, TimeoutError):
            raise
        except LoginError as error:
            status, reply = HTTPStatus.UNAUTHORIZED, {"error": str(error)}
            headers = {"WWW-Authenticate": 'Basic realm="dagengine", charset="UTF-8"'}
        except Refusal as refusal:
            status, reply = refusal.status, {"error": str(refusal)}
        except Exception as error:
            failure = as_failure(error)
            status, reply = (
                _status(failure),
                {"error": str(failure), "errorCode": failure.code, "sqlState": failure.sql_state},
            )
        body = json.dumps(reply).encode()
        self.connection.settimeout(self._service.limits.transfer_seconds)
        self.send_response(status)
        headers |= {
            "Content-Type": "application/json",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_POST = do_DELETE = _respond

    def _answer(self) -> dict[str, Any]:
        self._refuse_web_pages()
        path, _, query = self.path.partition("?")
        parameters: dict[str, Any] = dict(parse_qsl(query))
        user = self._log_in(parameters.get("user.name", ""))
        parameters |= self._body()
        if parameters.get("doAs", user.name) != user.name:
            raise Refusal(HTTPStatus.FORBIDDEN, "Acting as another user is not supported.")
        if unsupported := [name for name in ("group", "permissions") if parameters.get(name)]:
            raise Refusal(HTTPStatus.BAD_REQUEST, f"The parameter {unsupported[0]} is not supported. Use GRANT.")
        resource, names = route(self.command, path)
        opened = self._service.open(user, {})
        try:
            return resource(Statements(opened, self._transport), parameters, *names)
        finally:
            self._service.close(opened)

    def _refuse_web_pages(self) -> None:
        """A browser would send another site's request here, with the password that it remembers or with none needed."""
        foreign = "Origin" in self.headers or self.headers.get("Sec-Fetch-Site", "none") != "none"
        try:
            host = urlsplit("//" + self.headers.get("Host", "localhost")).hostname or ""
        except ValueError:
            host = ""
        encrypted = isinstance(self.connection, ssl.SSLSocket)
        if foreign or not (encrypted or is_loopback(host)):
            raise Refusal(HTTPStatus.FORBIDDEN, "Requests from web pages, or for another host, are refused.")

    def _log_in(self, claimed_name: str) -> User:
        logins = self._service.logins
        scheme, _, encoded = self.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "basic" and logins.accounts:
            raise LoginError("Log in with HTTP Basic: curl -u NAME ...")
        try:
            name, _, password = base64.b64decode(encoded).decode().partition(":")
        except ValueError:
            raise LoginError("The Authorization header is malformed.") from None
        return logins.log_in(name or claimed_name, password, self.client_address[0])

    def _body(self) -> dict[str, Any]:
        limits, length = self._service.limits, self.headers.get("Content-Length", "0")
        if not (length.isdecimal() and len(length) < 20) or "Transfer-Encoding" in self.headers:
            raise Refusal(HTTPStatus.LENGTH_REQUIRED, "A request's body needs a Content-Length.")
        if int(length) > limits.request_bytes:
            raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A request may have {limits.request_bytes} bytes.")
        self._transport.allow(limits.request_bytes, limits.transfer_seconds)
        text = self._transport.read(int(length)).decode(errors="replace")
        if self.command != "PUT":
            return dict(parse_qsl(text))
        try:
            return {**json.loads(text or "{}")}
        except (ValueError, TypeError, RecursionError):
            raise Refusal(HTTPStatus.BAD_REQUEST, "The body of a PUT must be a JSON object.") from None


def _status(failure: Failure) -> HTTPStatus:
    if failure.code in (10001, 10006, 10072):  # no such table, partition or database
        return HTTPStatus.NOT_FOUND
    if "FAILED: HiveAccessControlException" in str(failure):
        return HTTPStatus.FORBIDDEN
    if "already exists" in str(failure):
        return HTTPStatus.CONFLICT
    by_state = {"08004": HTTPStatus.SERVICE_UNAVAILABLE, "08S01": HTTPStatus.INTERNAL_SERVER_ERROR}
    return by_state.get(failure.sql_state or "", HTTPStatus.BAD_REQUEST)
