"""`dagengine studio`."""

import gc
import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing
from importlib.util import find_spec

from dagengine.interfaces.cli.listening import add_listening_options, port_number, prepare_listening
from dagengine.interfaces.cli.options import config_directory, open_session
from formats.errors import HiveError


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=port_number, default=30800, help="0 takes a free one (default: %(default)s)")
    add("--server-port", type=port_number, metavar="PORT", help="also be `dagengine server`, on this port")
    add("--allow-host", action="append", default=[], metavar="NAME", help="another name by which browsers reach it")
    add_listening_options(parser)


def run(options: Namespace) -> None:
    if not find_spec("nicegui"):
        raise HiveError("The studio needs: pip install 'dagengine[studio]'")
    from dagengine.interfaces.studio import Gate, SavedSettings, Studio, listen, serve

    logins, tls = prepare_listening(options)
    with open_session(options) as session:  # a wrong setting or database fails here, not on a page
        database = session.database
    saved = SavedSettings(config_directory(options), dict(options.hiveconf))
    with ExitStack() as running:
        studio = running.enter_context(closing(Studio(logins, saved, dict(options.hivevar), database)))
        listener = running.enter_context(listen(options.host, options.port))
        if options.server_port is not None:
            from dagengine.interfaces.server import Service, listening, serve_thrift

            service = Service(logins, saved.values, studio.variables, database)
            port = running.enter_context(listening(serve_thrift, service, options.host, options.server_port, tls))
            print(f"HiveServer2 clients can connect to port {port}.", file=sys.stderr)
        gate = Gate(studio, [options.host, *options.allow_host], listener.getsockname()[1], secure=bool(tls))
        print("The studio is running; Ctrl-C stops it. This link logs you in, so keep it to yourself:", file=sys.stderr)
        print(gate.owner_link(), flush=True)
        gc.freeze()
        gc.set_threshold(10_000, 10, 10)  # unlike one command, a server must collect its garbage as it goes
        serve(gate, listener, options.tls_cert, options.tls_key)
