"""Where a program with a login may listen."""

import ipaddress
import ssl

from formats.errors import FileError, HiveError


def is_loopback(host: str) -> bool:
    """Looks no name up, since a name's address can change."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def tls_context(host: str, passwords: bool, certificate: str | None, key: str | None) -> ssl.SSLContext | None:
    """Return what a listener on `host` wraps its connections in. Beyond loopback, passwords and TLS are needed."""
    if not is_loopback(host) and not passwords:
        raise HiveError(f"--auth none is allowed on loopback only, and {host or 'every address'} is not.")
    if not certificate:
        if key or not is_loopback(host):
            raise HiveError(
                f"Listening on {host or 'every address'} like this needs TLS. Give --tls-cert and --tls-key."
            )
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key)
    except OSError as error:
        raise FileError(f"Cannot load the PEM certificate {certificate} and its key: {error.strerror}.") from None
    return context
