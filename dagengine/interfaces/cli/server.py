"""`dagengine server`."""

import gc
import logging
import os
import shlex
import signal
import threading
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack

from dagengine.access import Accounts
from dagengine.access.limits import Limits
from dagengine.interfaces.cli.listening import add_listening_options, port_number, prepare_listening
from dagengine.interfaces.cli.options import open_session, positive, session_settings

_PORT, _WEBHCAT_PORT = 10000, 50111
_STOP_SECONDS = 20


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=port_number, default=_PORT, help="0 takes a free one (default: %(default)s)")
    add(
        "--webhcat-port",
        type=port_number,
        metavar="PORT",
        help=f"(default: {_WEBHCAT_PORT}, or a free one with --port)",
    )
    add("--no-webhcat", action="store_true", help="serve no HTTP")
    add_listening_options(parser)
    add("--max-sessions", type=positive, default=Limits.sessions, metavar="N", help="(default: %(default)s)")
    idle_help = "close a connection that makes no call for this long (default: %(default)d)"
    add("--idle-timeout", type=positive, default=Limits.idle_seconds, metavar="SECONDS", help=idle_help)
    add("--verbose", action="store_true", help="say why each connection ended")


def run(options: Namespace) -> None:
    from dagengine.interfaces.server import Service, listening, serve_thrift, serve_webhcat

    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO if options.verbose else logging.WARNING)
    logins, tls = prepare_listening(options)
    with open_session(options) as session:  # a bad setting or warehouse fails here, not in each client
        session.warehouse.databases()
    limits = Limits(options.max_sessions, min(options.idle_timeout, 10**9))
    service = Service(logins, session_settings(options), dict(options.hivevar), options.database, limits)
    gc.freeze()
    gc.set_threshold(10_000, 10, 10)  # unlike one command, a server must collect its garbage as it goes
    stopped = threading.Event()
    # Not Ctrl-C's KeyboardInterrupt, nor an exit from wherever the main thread is: the listeners close in order.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopped.set())
    host = f"[{options.host}]" if ":" in options.host else options.host
    with ExitStack() as listeners:
        port = listeners.enter_context(listening(serve_thrift, service, options.host, options.port, tls))
        url = f"jdbc:hive2://{host}:{port}/{options.database or 'default'}" + ";ssl=true" * bool(tls)
        lines = [f"HiveServer2: {url}"]
        if not options.no_webhcat:
            port = _WEBHCAT_PORT * (options.port == _PORT) if options.webhcat_port is None else options.webhcat_port
            port = listeners.enter_context(listening(serve_webhcat, service, options.host, port, tls))
            lines.append(f"WebHCat: {'https' if tls else 'http'}://{host}:{port}/templeton/v1")
        command = shlex.join(["dagengine", "-u", url, *_login_options(logins.accounts)])
        print(*lines, f"Connect with this, or with the same options to beeline:\n  {command}", sep="\n", flush=True)
        while not stopped.wait(0.2):  # a signal that reaches another thread does not wake this one
            pass
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # another Ctrl-C does not wait for statements to stop
        deadline = threading.Timer(_STOP_SECONDS, _abandon)
        deadline.daemon = True
        deadline.start()


def _abandon() -> None:
    """A function can be stuck inside one value. The next start undoes a cut-off commit and removes what was left."""
    logging.error("A statement did not stop within %g seconds. Exiting without it.", _STOP_SECONDS)
    os._exit(1)


def _login_options(accounts: Accounts | None) -> list[str]:
    """The password stays in its file, since this line ends up in logs and shell histories."""
    if accounts is None:
        return []
    return ["-n", accounts.owner, *(["-w", str(accounts.password_file)] if accounts.owner_password() else [])]
