"""Accepts connections, gives each a thread, and ends them all on the way out."""

import logging
import socket
import socketserver
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from dagengine.interfaces.server.sessions import Service
from formats.errors import HiveError

Conversation = Callable[[Service, socket.socket, str], None]  # the last is the client's host


class _Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    request_queue_size = 256

    def __init__(self, talk: Conversation, service: Service, host: str, port: int, tls: ssl.SSLContext | None) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.connections: set[socket.socket] = set()
        self._talk, self._service, self._tls = talk, service, tls
        super().__init__((host, port), socketserver.BaseRequestHandler)

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = self.socket.accept()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        connection.settimeout(self._service.limits.login_seconds)
        if self._tls:  # the handshake comes with the first read, on the connection's own thread
            connection = self._tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        self.connections.add(connection)
        return connection, address

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return len(self.connections) <= self._service.limits.connections

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            self._talk(self._service, request, client_address[0])
        except OSError as error:
            logging.getLogger(__name__).info("The connection from %s ended: %s", client_address[0], error)

    def close_request(self, request: Any) -> None:
        self.connections.discard(request)
        request.close()


@contextmanager
def listening(talk: Conversation, service: Service, host: str, port: int, tls: ssl.SSLContext | None) -> Iterator[int]:
    """Serve on other threads, and yield the port. Leaving cancels what is running and waits for its clean-up."""
    try:
        listener = _Listener(talk, service, host, port, tls)
    except OSError as error:
        raise HiveError(f"Cannot listen on {host} port {port}: {error.strerror}. Choose another.") from None
    with listener:
        threading.Thread(target=listener.serve_forever, args=[0.05], name="listener").start()
        try:
            yield listener.server_address[1]
        finally:
            listener.shutdown()
            for connection in list(listener.connections):
                with suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)  # beneath TLS, which its thread still uses
