"""Puts the pages and routes behind the gate, and serves them."""

import socket
from collections.abc import Callable
from functools import partial

import uvicorn
from fastapi import FastAPI
from nicegui import ui

from dagengine.interfaces.studio import routes
from dagengine.interfaces.studio.gate import Gate
from dagengine.interfaces.studio.login import ICON, KEY_SCRIPT, STYLE
from dagengine.interfaces.studio.pages import compose, database, queries, query, reports, settings, upload
from dagengine.interfaces.studio.parts.picture import load_graphviz
from formats.errors import HiveError

_PAGES: dict[str, Callable[..., object]] = {
    "/": compose.page,
    "/queries": queries.page,
    "/queries/{statement_id}": query.page,
    "/queries/{first_id}/{second_id}": query.side_by_side,
    "/database": database.page,
    "/database/upload": upload.page,
    "/reports": reports.page,
    "/settings": settings.page,
}


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise HiveError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Choose another with --port."
        ) from None


def serve(gate: Gate, listener: socket.socket, certificate: str | None, key: str | None) -> None:
    """Return when the process is interrupted."""
    load_graphviz()
    for path, page in _PAGES.items():
        ui.page(path, response_timeout=300)(page)
    ui.add_css(STYLE, shared=True)
    ui.add_head_html(f"<script>{KEY_SCRIPT}keepKey()</script>", shared=True)
    ui.button.default_props("no-caps unelevated")
    for field in (ui.input, ui.select, ui.number):
        field.default_props("dense outlined")
    ui.select.default_props("options-dense")
    app = FastAPI(openapi_url=None, telemetry={"auto_configure": False})
    app.include_router(routes.router)
    ui.run_with(
        app,
        favicon=ICON,
        dark=None,
        language="en-US",
        reconnect_timeout=30,
        tailwind=False,
        gzip_middleware_factory=None,
    )
    config = uvicorn.Config(
        partial(gate.admit, app),
        interface="asgi3",
        log_level="warning",
        access_log=False,  # the owner's link would be in it
        proxy_headers=False,
        timeout_graceful_shutdown=2,
        ssl_certfile=certificate,
        ssl_keyfile=key,
    )
    uvicorn.Server(config).run([listener])
