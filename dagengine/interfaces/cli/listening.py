"""The options of a subcommand that listens on a port and has a login."""

import ssl
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from dagengine.access import Accounts, Logins, tls_context
from dagengine.interfaces.cli.options import config_directory


def add_listening_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--host",
        default="127.0.0.1",
        help="the address to listen on; beyond loopback it needs TLS (default: %(default)s)",
    )
    add(
        "--auth",
        choices=("password", "none"),
        default="password",
        help="none makes everyone on this machine an administrator",
    )
    add("--tls-cert", metavar="FILE", help="a certificate chain, as PEM")
    add("--tls-key", metavar="FILE", help="its private key, unless the same file holds it")


def prepare_listening(options: Namespace) -> tuple[Logins, ssl.SSLContext | None]:
    passwords = options.auth == "password"
    tls = tls_context(options.host, passwords, options.tls_cert, options.tls_key)
    if not passwords:
        return Logins(None), tls
    accounts = Accounts(config_directory(options))
    accounts.ensure_owner()
    return Logins(accounts), tls


def port_number(argument: str) -> int:
    if not argument.isdecimal() or int(argument) > 65535:
        raise ArgumentTypeError(f"expected a port from 0 to 65535, not '{argument}'")
    return int(argument)
