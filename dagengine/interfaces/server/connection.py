"""One Thrift client's conversation, from its login to its end."""

import socket
import time

from thriftpy2.protocol import binary
from thriftpy2.thrift import TApplicationException, TException, TMessageType, TType

from dagengine.access import LoginError
from dagengine.interfaces.server import protocol
from dagengine.interfaces.server.calls import Calls
from dagengine.interfaces.server.protocol import idl
from dagengine.interfaces.server.sessions import Service
from dagengine.interfaces.server.transport import Transport, TransportError, encode

_RESULT_FIELD = bytes([TType.STRUCT, 0, 0])


def serve_thrift(service: Service, connection: socket.socket, address: str) -> None:
    limits, transport = service.limits, Transport(connection)
    calls = Calls(service, transport, address)
    login_deadline = time.monotonic() + limits.login_seconds
    try:
        transport.allow(limits.login_bytes, limits.login_seconds)
        if transport.peek() == protocol.SASL_START:  # a bare message starts with 0x80, so one port serves both
            _log_in(transport, calls)
        while True:
            if calls.users:
                transport.allow(0, limits.idle_seconds)
                transport.peek()
                transport.allow(limits.request_bytes, limits.transfer_seconds)
            else:
                transport.allow(limits.login_bytes, login_deadline - time.monotonic())
            name, kind, sequence, body = _answer(transport, calls)
            transport.allow(0, limits.transfer_seconds)
            transport.send(name, kind, sequence, body)
    finally:
        calls.close()


def _log_in(transport: Transport, calls: Calls) -> None:
    try:
        if transport.read_sasl()[1] != b"PLAIN":
            raise LoginError("The only SASL mechanism here is PLAIN: give a user name and a password.")
        name, _, password = transport.read_sasl()[1].decode(errors="replace").partition("\0")[2].partition("\0")
        calls.log_in(name, password)
    except LoginError as error:
        transport.send_sasl(protocol.SASL_BAD, str(error).encode())
        raise TransportError(str(error)) from None
    transport.send_sasl(protocol.SASL_COMPLETE)
    transport.framed = True


def _answer(transport: Transport, calls: Calls) -> tuple[str, int, int, bytes]:
    try:
        name, _, sequence = binary.read_message_begin(transport)
        if name not in idl.HiveServer2.thrift_services:
            binary.skip(transport, TType.STRUCT)
            unknown = TApplicationException(TApplicationException.UNKNOWN_METHOD, f"Invalid method name: '{name[:80]}'")
            return name, TMessageType.EXCEPTION, sequence, encode(unknown)
        arguments = getattr(idl.HiveServer2, f"{name}_args")()
        binary.read_struct(transport, arguments, strict_decode=True)
    except (TException, UnicodeDecodeError, RecursionError) as error:
        raise TransportError(f"a message is malformed: {error}") from None
    if arguments.request is None:
        raise TransportError(f"a call of {name} has no request")
    return name, TMessageType.REPLY, sequence, _RESULT_FIELD + calls.answer(name, arguments.request) + b"\0"
