"""Every request and websocket must name this host, come from the studio's own pages, and be logged in.

A login has two secrets. Browsers send its cookie to every port of the host, so other local services learn that.
They do not learn its key, which the browser keeps in storage that only our origin can read, and adds to each address.
"""

import ipaddress
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from nicegui import Client, __version__
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dagengine.access import LoginError, User
from dagengine.interfaces.studio.login import key_page, login_page
from dagengine.interfaces.studio.state import Studio
from dagengine.warehouse.change import process_user
from formats.errors import HiveError

LOGIN_SECONDS = 7 * 86_400
_MAX_FORM_BYTES = 4096
_HEADERS = {
    # The framework's templates need inline scripts and eval. Nothing is loaded from, or sent to, another site.
    "content-security-policy": "default-src 'self' data: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'; "
    "form-action 'self'; base-uri 'none'; object-src 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
}
_SOCKET = "/_nicegui_ws/"
# The framework's scripts and styles, which are the same for everyone.
_ASSETS = tuple(
    f"/_nicegui/{__version__}/{kind}/" for kind in ("static", "libraries", "components", "resources", "esm")
)


@dataclass(frozen=True, eq=False)
class _Login:
    user: User
    key: str
    ends: float


class Gate:
    def __init__(self, studio: Studio, hosts: Sequence[str], port: int, secure: bool) -> None:
        self._studio, self._logins = studio, studio.logins
        self._hosts = [host.lower() for host in (*hosts, "localhost") if host not in ("", "0.0.0.0", "::")]
        self._port, self._scheme = port, "https" if secure else "http"
        self._cookie = f"dagengine-studio-{port}"
        self._tickets: dict[str, _Login] = {}  # by cookie
        self._owner_token = secrets.token_urlsafe(24)
        accounts = self._logins.accounts
        self._owner = accounts.users()[accounts.owner] if accounts else User(process_user(), administrator=True)

    def owner_link(self) -> str:
        host = f"[{self._hosts[0]}]" if ":" in self._hosts[0] else self._hosts[0]
        return f"{self._scheme}://{host}:{self._port}/login?token={self._owner_token}"

    async def admit(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await app(scope, receive, send)
        connection = HTTPConnection(scope)
        refusal, login = self._refusal(connection), self._login(connection)
        user = login.user if login and self._is_proved(login, connection) else None

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        async def receive_while_logged_in() -> Message:
            message = await receive()
            return message if self._login(connection) else {"type": "websocket.disconnect", "code": 1008}

        if scope["type"] == "websocket":
            if refusal or not user:
                return await send({"type": "websocket.close", "code": 1008})
            return await app(scope, receive_while_logged_in, send)
        if refusal:
            app = PlainTextResponse(refusal, 403)
        elif scope["path"] == "/login":
            app = await self._log_in(Request(scope, receive))
        elif user and scope["path"] == "/logout" and scope["method"] == "POST":
            self._tickets.pop(connection.cookies.get(self._cookie, ""), None)
            app = RedirectResponse("/login", 303)
        elif user and scope["path"].startswith(_ASSETS):
            pass  # with no login in the scope, since even the page for a missing file has an id for a socket
        elif user:
            try:
                scope["login"], scope["workspace"] = login, self._studio.workspace(user)
            except HiveError as error:
                app = PlainTextResponse(str(error), 500)
        elif login and _wants_page(connection) and "key" not in connection.query_params:
            app = key_page()
        else:
            app = RedirectResponse("/login", 303) if scope["method"] == "GET" else PlainTextResponse("Log in.", 401)
        return await app(scope, receive, send_with_headers)

    def _refusal(self, connection: HTTPConnection) -> str | None:
        headers, reads = connection.headers, connection.scope.get("method") in ("GET", "HEAD")
        if not self._is_our_host(host := headers.get("host", "")):
            return "The studio does not answer to this host name. Start it with --allow-host NAME if it should."
        if (origin := headers.get("origin")) != f"{self._scheme}://{host}" and not (origin is None and reads):
            return "This request does not come from the studio's own pages."
        is_link = headers.get("sec-fetch-dest") == "document"
        if headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_link:
            return "Another site may link to the studio, and no more."
        return None

    def _is_our_host(self, header: str) -> bool:
        """Another site can point a name of its own at this machine, but an address is nobody's to point."""
        with suppress(ValueError):
            name = urlsplit(f"//{header}").hostname or ""
            return name in self._hosts or bool(ipaddress.ip_address(name))
        return False

    def _login(self, connection: HTTPConnection) -> _Login | None:
        """Return the login that the cookie names. That alone proves nothing."""
        if self._logins.accounts is None:
            return _Login(self._owner, "", 0)
        login = self._tickets.get(connection.cookies.get(self._cookie, ""))
        with suppress(LoginError):
            if login and time.time() < login.ends:
                self._logins.check_current(login.user)
                return login
        return None

    def _is_proved(self, login: _Login, connection: HTTPConnection) -> bool:
        path, query = connection.scope["path"], connection.query_params
        if self._logins.accounts is None or path.startswith(_ASSETS):
            return True
        if secrets.compare_digest(query.get("key", "").encode(), login.key.encode()):
            return True
        # The framework opens a page's socket with the page's random id, which only that page knows.
        page = Client.instances.get(query.get("client_id", "")) if path.startswith(_SOCKET) else None
        return bool(page and page.request.scope.get("login") is login)

    async def _log_in(self, request: Request) -> Response:
        try:
            if request.method == "POST":
                user = await self._check_form(request)
            elif (token := request.query_params.get("token")) is None:
                return login_page()
            elif secrets.compare_digest(token.encode(), self._owner_token.encode()):
                self._logins.check_current(user := self._owner)
            else:
                raise LoginError("This link is from an earlier start of the studio. Use the latest, or a password.")
        except LoginError as error:
            return login_page(str(error))
        self._tickets = {ticket: login for ticket, login in self._tickets.items() if time.time() < login.ends}
        ticket, key = secrets.token_urlsafe(), secrets.token_urlsafe()
        self._tickets[ticket] = _Login(user, key, time.time() + LOGIN_SECONDS)
        response = RedirectResponse(f"/?key={key}", 303)
        response.set_cookie(self._cookie, ticket, httponly=True, samesite="lax", secure=self._scheme == "https")
        return response

    async def _check_form(self, request: Request) -> User:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MAX_FORM_BYTES:
                raise LoginError("The user name or password is too long.")
        form = parse_qs(body.decode(errors="replace"))
        name, password = (form.get(field, [""])[0] for field in ("user", "password"))
        return await run_in_threadpool(
            self._logins.log_in, name, password, request.client.host if request.client else ""
        )


def _wants_page(connection: HTTPConnection) -> bool:
    return connection.scope["method"] == "GET" and "text/html" in connection.headers.get("accept", "")
