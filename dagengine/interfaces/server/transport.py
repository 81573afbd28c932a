"""Messages on a socket: in SASL's frames or bare, and never larger or slower than the limits allow."""

import select
import socket
import struct
import time
from collections.abc import Callable
from io import BytesIO
from typing import Any

from thriftpy2.protocol import binary

_CHUNK = 1 << 20
_HUNG_UP = select.POLLHUP | getattr(select, "POLLRDHUP", 0)


class TransportError(ConnectionError):
    """The peer has gone, or broke the protocol. Nothing more can be said on this connection."""


class Transport:
    def __init__(self, connection: socket.socket) -> None:
        self.framed = False
        self._socket = connection
        self._received = bytearray()
        self._frame_left = 0
        self._bytes_left = 0
        self._deadline: float | None = None

    def allow(self, size: int, seconds: float | None) -> None:
        """Set the limits of what is read and sent next."""
        self._bytes_left = size
        self._deadline = None if seconds is None else time.monotonic() + seconds

    def peek(self) -> int:
        self._receive(1)
        return self._received[0]

    def read(self, size: int) -> bytes:
        """Thrift's protocol reads through this. A message may span frames."""
        self._check_size(size)
        if not self.framed:
            return self._take(size)
        parts = []
        while size > self._frame_left:
            parts.append(self._take(self._frame_left))
            size -= self._frame_left
            (self._frame_left,) = struct.unpack(">i", self._take(4))
            self._check_size(self._frame_left)
        self._frame_left -= size
        return b"".join([*parts, self._take(size)])

    def read_sasl(self) -> tuple[int, bytes]:
        status, size = struct.unpack(">Bi", self._take(5))
        return status, self._take(size)

    def send_sasl(self, status: int, payload: bytes = b"") -> None:
        self._send(struct.pack(">Bi", status, len(payload)) + payload)

    def send(self, name: str, kind: int, sequence: int, body: bytes) -> None:
        header = BytesIO()
        binary.write_message_begin(header, name, kind, sequence)
        length = struct.pack(">i", header.tell() + len(body)) if self.framed else b""
        self._send(b"".join([length, header.getvalue(), body]))

    def wait_until(self, ready: Callable[[float], bool], seconds: float = float("inf")) -> bool:
        """Call `ready` with a time to wait until it says yes. Give up at once if the peer goes."""
        deadline = time.monotonic() + seconds
        while not ready(min(0.1, seconds)):
            watcher = select.poll()
            watcher.register(self._socket, _HUNG_UP)
            if watcher.poll(0):
                raise TransportError("the connection was closed")
            if time.monotonic() >= deadline:
                return False
        return True

    def _check_size(self, size: int) -> None:
        if not 0 <= size <= self._bytes_left:
            raise TransportError(f"a message claims {size} more bytes, which is past the limit")

    def _take(self, size: int) -> bytes:
        self._check_size(size)
        self._bytes_left -= size
        self._receive(size)
        data = bytes(self._received[:size])
        del self._received[:size]
        return data

    def _receive(self, size: int) -> None:
        while len(self._received) < size:
            self._set_timeout()
            if not (data := self._socket.recv(min(_CHUNK, max(size, 1 << 16)))):
                raise TransportError("the connection was closed")
            self._received += data

    def _send(self, data: bytes) -> None:
        self._set_timeout()
        self._socket.sendall(data)

    def _set_timeout(self) -> None:
        if self._deadline is not None and self._deadline <= time.monotonic():
            raise TimeoutError("timed out")
        self._socket.settimeout(self._deadline and max(self._deadline - time.monotonic(), 0.001))


def encode(message: Any) -> bytes:
    buffer = BytesIO()
    binary.TBinaryProtocol(buffer).write_struct(message)
    return buffer.getvalue()
